//! What a round did, and its verdict.

use std::{collections::BTreeMap, fmt, time::Duration};

use crate::{
    audit::{
        Findings, audit, bids_at_stake,
        evidence::{Evidence, Stall},
        planted,
    },
    faults::Record,
    memory::Trend,
};

pub struct Report {
    seed: u64,
    faults: Record,
    stalls: Vec<String>,
    work: [String; 5],
    findings: Findings,
    trials: Vec<(&'static str, Option<bool>)>,
    memory: Vec<Trend>,
    rested_after: Duration,
}

impl Report {
    pub(crate) fn new(
        seed: u64,
        faults: Record,
        evidence: &Evidence,
        memory: Vec<Trend>,
        rested_after: Duration,
    ) -> Self {
        let Evidence { clients, books, .. } = evidence;
        let bids = clients.bids.iter().map(|bid| bid.answer.as_ref().err().map_or("accepted", String::as_str));
        let purchases =
            clients.purchases.iter().map(|buy| buy.answer.as_ref().err().map_or("accepted", String::as_str));
        let work = [
            format!("Bids: {}", tally(bids)),
            format!(
                "Auctions: {}; {} extensions for an outage, a hold or a failed bid",
                tally(books.auctions.values().map(|auction| auction.status.as_str())),
                books.outage_extensions.len()
            ),
            format!("Purchases in {} sales: {}", clients.sales.len(), tally(purchases)),
            format!(
                "Orders: {}; {} charges",
                tally(books.orders.iter().map(|order| order.status.as_str())),
                books.charges.len()
            ),
            format!("Watchers: {}. Distinct webhooks: {}", clients.screens.len(), clients.webhooks.len()),
        ];
        let stalls = evidence.stalls.iter().map(|stall| describe(stall, evidence)).collect();
        Self {
            seed,
            faults,
            stalls,
            work,
            findings: audit(evidence),
            trials: planted::trials(evidence),
            memory,
            rested_after,
        }
    }

    /// A fault that could not be planted fails the round too: a fleet that did nothing has proved nothing.
    pub fn passed(&self) -> bool {
        self.findings.0.is_empty()
            && self.faults.failures.is_empty()
            && self.trials.iter().all(|(_, caught)| *caught == Some(true))
            && self.memory.iter().all(Trend::is_flat)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Faults: {}", self.faults.done.values().sum::<u64>())?;
        for kind in ["kill", "freeze", "partition", "restart"] {
            let done = self.faults.done.iter().filter(|((done, _), _)| *done == kind);
            let counts: Vec<_> = done.map(|((_, node), count)| format!("{node} {count}")).collect();
            writeln!(f, "    {kind}: {}", counts.join(", "))?;
        }
        writeln!(f, "Stalls: {}", self.stalls.len())?;
        self.stalls.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        self.work.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "Audited {} s after the last answer", self.rested_after.as_secs())?;
        if self.memory.is_empty() {
            writeln!(f, "Memory: not judged, as no server lived for five minutes")?;
        }
        self.memory.iter().try_for_each(|trend| writeln!(f, "Memory of {trend}"))?;

        let missed: Vec<_> = self.trials.iter().filter(|(_, caught)| *caught != Some(true)).collect();
        writeln!(f, "Planted faults caught: {} of {}", self.trials.len() - missed.len(), self.trials.len())?;
        for (name, caught) in missed {
            writeln!(f, "    {}: {name}", if caught.is_some() { "MISSED" } else { "nothing to plant it in" })?;
        }
        self.faults.failures.iter().try_for_each(|failure| writeln!(f, "Failure: {failure}"))?;
        write!(f, "{}Seed {} {}", self.findings, self.seed, if self.passed() { "passed" } else { "FAILED" })
    }
}

fn describe(stall: &Stall, evidence: &Evidence) -> String {
    let Stall { kind, during, bites, .. } = stall;
    let failed = bids_at_stake(evidence, stall);
    let under_cap = failed.iter().filter(|bid| evidence.closed_before_its_cap(&bid.auction)).count();
    format!(
        "{}, {:.1} s: {bites} {}; {} higher bids failed in a soft close, {under_cap} on lots that no cap excuses",
        kind.name(),
        (during.end - during.start) as f64 / 1000.0,
        kind.bite(),
        failed.len()
    )
}

fn tally<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::new();
    for word in words {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts.iter().map(|(word, count)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
}
