//! Adds up the reports of a run's shards.

use anyhow::{Context, ensure};

use super::Report;

const MISSING: &str = "there is no report from shards";

/// A missing shard makes the whole inconclusive.
pub fn merge(reports: Vec<Report>) -> anyhow::Result<Report> {
    let mut reports = reports.into_iter();
    let mut whole = reports.next().context("there is no report to merge")?;
    for part in reports {
        ensure!(part.run_id == whole.run_id, "{:?} and {:?} are different runs", whole.run_id, part.run_id);
        let alike =
            (&part.settings, &part.limits, part.shard_count) == (&whole.settings, &whole.limits, whole.shard_count);
        ensure!(alike, "shards {:?} and {:?} ran with different settings", whole.shards, part.shards);
        let repeated = part.shards.iter().any(|shard| whole.shards.contains(shard));
        ensure!(!repeated, "shard {:?} is given twice", part.shards);
        add(&mut whole, part);
    }
    whole.shards.sort_unstable();
    whole.doubts.retain(|doubt| !doubt.starts_with(MISSING));
    let missing: Vec<_> = (0..whole.shard_count).filter(|shard| !whole.shards.contains(shard)).collect();
    if !missing.is_empty() {
        whole.doubts.push(format!("{MISSING} {missing:?}"));
    }
    Ok(whole)
}

fn add(whole: &mut Report, part: Report) {
    whole.shards.extend(part.shards);
    whole.started_at = whole.started_at.min(part.started_at);
    whole.interrupted |= part.interrupted;
    whole.debug_build |= part.debug_build;
    whole.doubts.extend(part.doubts);
    whole.doubts.dedup();
    whole.latencies.merge(&part.latencies);
    whole.crowd.merge(&part.crowd);
    whole.timeline.merge(&part.timeline);
    for (name, requests) in part.requests {
        whole.requests.entry(name).or_default().merge(&requests);
    }
    // Every shard audits every lot, each against its own bids.
    for audit in part.audits {
        match whole.audits.iter_mut().find(|known| known.claim == audit.claim) {
            Some(known) if audit.wrong > known.wrong => *known = audit,
            Some(_) => {}
            None => whole.audits.push(audit),
        }
    }
}
