//! What a run found. The verdict is worked out from it, so merged reports are judged as a whole.

mod chart;
mod files;
mod html;
mod limits;
mod merge;
mod summary;
mod table;
mod verdict;

use std::collections::BTreeMap;

use outcry_shared::wire::Timestamp;
use serde::{Deserialize, Serialize};

pub use files::read_reports;
pub use limits::Limits;
pub use merge::merge;
pub use table::{Table, bytes, grouped, rounded};
pub use verdict::{Check, Judgement, Verdict};

use crate::crowd::{CrowdCounts, CrowdResult};
use crate::drive::Driven;
use crate::measure::{Latencies, Latency, Requests, Timeline, machine};
use crate::site::Server;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub scenario: String,
    pub run_id: String,
    pub started_at: Timestamp,
    pub target: String,
    /// The machine that made the load.
    pub machine: String,
    /// The program was built without optimisation, so its figures say little.
    pub debug_build: bool,
    pub settings: serde_json::Map<String, serde_json::Value>,
    pub limits: Limits,
    /// Which of the run's `shard_count` shards this covers.
    pub shards: Vec<u32>,
    pub shard_count: u32,
    pub interrupted: bool,
    /// `bids`, or `queued` and `synchronous` purchases.
    pub requests: BTreeMap<String, Requests>,
    pub latencies: Latencies,
    pub crowd: CrowdCounts,
    pub audits: Vec<Audit>,
    /// Reasons to distrust the run that its figures do not show.
    pub doubts: Vec<String>,
    /// Known only for a private stack on Linux.
    pub costs: BTreeMap<Server, Cost>,
    pub figures: BTreeMap<String, i64>,
    pub timeline: Timeline,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub processes: usize,
    pub cpu_seconds: f64,
    /// CPU time per second.
    pub cores: f64,
    pub memory_bytes: u64,
    /// Before any watcher or buyer came.
    pub idle_memory_bytes: u64,
}

/// A claim about correctness, tried on `checked` things.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    pub claim: String,
    pub checked: u64,
    pub wrong: u64,
    pub example: Option<String>,
    /// A system that is only overloaded fails it, and is then not at rest for the other audits either.
    pub is_of_keeping_up: bool,
}

impl Audit {
    pub fn new(claim: &str) -> Self {
        Self { claim: claim.to_owned(), checked: 0, wrong: 0, example: None, is_of_keeping_up: false }
    }

    pub fn of_keeping_up(claim: &str) -> Self {
        Self { is_of_keeping_up: true, ..Self::new(claim) }
    }

    pub fn check(&mut self, holds: bool, describe: impl FnOnce() -> String) {
        self.checked += 1;
        if !holds {
            self.wrong += 1;
            self.example.get_or_insert_with(describe);
        }
    }

    /// Counts an error as a finding, so that a server that has died still gets its report.
    pub fn value_of<T>(&mut self, result: anyhow::Result<T>) -> Option<T> {
        let cause = result.as_ref().err().map(|error| format!("{error:#}"));
        self.check(cause.is_none(), || cause.unwrap_or_default());
        result.ok()
    }
}

impl Report {
    pub const BIDS: &str = "bids";
    pub const DATABASE_GROWTH: &str = "database_growth_bytes";

    pub fn new(scenario: &str, run_id: &str, target: String, settings: &impl Serialize, limits: Limits) -> Self {
        let settings = serde_json::to_value(settings).ok().and_then(|value| value.as_object().cloned());
        Self {
            scenario: scenario.to_owned(),
            run_id: run_id.to_owned(),
            started_at: Timestamp::now(),
            target,
            machine: machine::describe(),
            debug_build: cfg!(debug_assertions),
            settings: settings.unwrap_or_default(),
            limits,
            shards: vec![0],
            shard_count: 1,
            interrupted: false,
            requests: BTreeMap::new(),
            latencies: Latencies::default(),
            crowd: CrowdCounts::default(),
            audits: Vec::new(),
            doubts: Vec::new(),
            costs: BTreeMap::new(),
            figures: BTreeMap::new(),
            timeline: Timeline::default(),
        }
    }

    pub fn add_bids(&mut self, bids: Driven) {
        self.timeline.merge(&bids.timeline);
        self.add_requests(Self::BIDS, "bid_answer", &bids);
    }

    /// Rounds follow each other, and so do their timelines.
    pub fn add_purchases(&mut self, mode: &str, purchases: Driven, fulfilment: &Latency) {
        self.latencies.add(&format!("{mode}_fulfilment"), fulfilment);
        self.add_requests(mode, &format!("{mode}_answer"), &purchases);
        self.timeline.0.extend(purchases.timeline.0);
    }

    fn add_requests(&mut self, name: &str, latency_name: &str, driven: &Driven) {
        self.requests.entry(name.to_owned()).or_default().merge(&driven.requests);
        self.latencies.add(latency_name, &driven.answer);
        self.latencies.add("generator_send_lag", &driven.send_lag);
    }

    pub fn add_crowd(&mut self, crowd: CrowdResult) {
        self.crowd.merge(&crowd.counts);
        self.latencies.merge(&crowd.latencies);
        self.timeline.merge(&crowd.timeline);
    }

    /// A rate over the time that bids were sent.
    pub fn per_second(&self, count: u64) -> f64 {
        self.requests.get(Self::BIDS).filter(|bids| bids.seconds > 0.0).map_or(0.0, |bids| count as f64 / bids.seconds)
    }

    /// How much the gateways' own memory grew for each watcher.
    pub fn bytes_per_watcher(&self) -> Option<f64> {
        let cost = self.costs.get(&Server::Gateway).filter(|_| self.crowd.watchers > 0)?;
        Some(cost.memory_bytes.saturating_sub(cost.idle_memory_bytes) as f64 / self.crowd.watchers as f64)
    }
}
