//! The auditor: evidence in, findings out. Nothing in this directory uses any of Outcry's code.

mod auctions;
mod bids;
mod delivery;
pub mod evidence;
mod model;
mod money;
pub mod planted;
mod stalls;

use std::{collections::BTreeMap, fmt};

use evidence::{Evidence, SentBid, Stall};
use model::Outcome;

const EXAMPLES_SHOWN: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    BidLost,
    BidDoubled,
    BidNotAcknowledged,
    BidLate,
    BidAgainstTheRules,
    WrongAnswer,
    WrongOutcome,
    WrongExtension,
    ClosedEarly,
    SoldOverFailedBid,
    WrongHold,
    WorkPutOff,
    StallDidNotBite,
    WrongOrders,
    OrderUnsettled,
    WrongCharges,
    StockUnbalanced,
    WebhookMissing,
    VersionFell,
    WrongPriceShown,
    WatcherBehind,
}

#[derive(Debug, Default)]
pub struct Findings(pub BTreeMap<Kind, Vec<String>>);

impl Findings {
    fn require(&mut self, holds: bool, kind: Kind, otherwise: impl FnOnce() -> String) {
        if !holds {
            self.0.entry(kind).or_default().push(otherwise());
        }
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.0.get(&kind).map_or(0, Vec::len)
    }

    /// Whether any finding could be work that the fleet has yet to finish.
    pub fn may_pass_with_time(&self) -> bool {
        use Kind::*;
        [WrongOutcome, WrongOrders, OrderUnsettled, WrongCharges, StockUnbalanced, WebhookMissing, WatcherBehind]
            .iter()
            .any(|kind| self.0.contains_key(kind))
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, cases) in &self.0 {
            writeln!(f, "{kind:?}: {}", cases.len())?;
            cases.iter().take(EXAMPLES_SHOWN).try_for_each(|case| writeln!(f, "    {case}"))?;
        }
        Ok(())
    }
}

type Outcomes<'a> = BTreeMap<&'a str, Outcome<'a>>;

pub fn audit(evidence: &Evidence) -> Findings {
    let outcomes = outcomes(evidence);
    let mut findings = Findings::default();
    bids::check(evidence, &outcomes, &mut findings);
    auctions::check(evidence, &outcomes, &mut findings);
    auctions::check_outages(evidence, &mut findings);
    stalls::check(evidence, &outcomes, &mut findings);
    stalls::check_leaps(evidence, &mut findings);
    money::check_charges(evidence, &mut findings);
    money::check_sales(evidence, &mut findings);
    delivery::check_webhooks(evidence, &outcomes, &mut findings);
    delivery::check_watchers(evidence, &outcomes, &mut findings);
    findings
}

/// The higher bids that `stall` failed in a soft close.
pub fn bids_at_stake<'a>(evidence: &'a Evidence, stall: &Stall) -> Vec<&'a SentBid> {
    stalls::bids_at_stake(evidence, &outcomes(evidence), stall)
}

fn outcomes(Evidence { clients, books, .. }: &Evidence) -> Outcomes<'_> {
    let bids = Groups::of(&books.bids, |bid| bid.auction.as_str());
    let outages = Groups::of(&books.outage_extensions, |extension| extension.auction.as_str());
    let lots = clients.lots.iter().map(|(id, lot)| (id.as_str(), lot));
    lots.map(|(id, lot)| (id, model::replay(lot, bids.get(&id), outages.get(&id)))).collect()
}

/// Rows by some key, each group in its first order.
struct Groups<'a, K, T>(BTreeMap<K, Vec<&'a T>>);

impl<'a, K: Ord, T> Groups<'a, K, T> {
    fn of(rows: impl IntoIterator<Item = &'a T>, key: impl Fn(&'a T) -> K) -> Self {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in rows {
            groups.entry(key(row)).or_default().push(row);
        }
        Self(groups)
    }

    fn get(&self, key: &K) -> &[&'a T] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }
}
