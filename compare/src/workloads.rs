//! The push workloads: who runs each, and which figures it is about.

use outcry_loadtest::crowd::{CrowdResult, Transport};

use crate::{
    push::{Measured, Timed, Workload},
    server::Contender::{self, *},
};

pub struct Column {
    pub name: &'static str,
    pub read: fn(&Measured) -> Option<f64>,
}

fn percentile(crowd: &CrowdResult, percentile: f64) -> Option<f64> {
    Some(crowd.latencies.get("bid_to_screen")?.ms_at(percentile))
}

fn states(run: &Measured) -> f64 {
    (run.crowd.counts.updates + run.side.counts.updates) as f64
}

fn joins(run: &Measured) -> f64 {
    run.crowd.counts.watching as f64
}

pub const CORES: Column = Column { name: "Cores", read: |run| Some(run.cores) };
pub const MEMORY: Column = Column { name: "Bytes a watcher", read: |run| Some(run.bytes_per_watcher) };
pub const EXTENSION: Column = Column { name: "Extension p99, ms", read: |run| percentile(&run.side, 99.0) };
const REDIS: Column = Column { name: "Redis's cores", read: |run| run.redis_cores };
const STATES: Column = Column { name: "States/s", read: |run| Some(states(run) / run.seconds) };
const SCREEN: Column = Column { name: "Publish to screen p50, ms", read: |run| percentile(&run.crowd, 50.0) };
const WRITE: Column = Column { name: "µs a write", read: |run| Some(run.cores * run.seconds * 1e6 / states(run)) };
const JOIN: Column = Column { name: "µs a join", read: |run| Some(run.cores * run.seconds * 1e6 / joins(run)) };
const JOINS: Column = Column { name: "Joins/s", read: |run| Some(joins(run) / run.seconds) };
const BEHIND: Column =
    Column { name: "Left behind", read: |run| Some((run.crowd.counts.behind + run.side.counts.behind) as f64) };

pub struct Contest {
    pub name: &'static str,
    pub title: &'static str,
    pub workload: Workload,
    pub contenders: &'static [Contender],
    pub columns: &'static [Column],
}

const HOT: Workload = Workload {
    watchers: 4_000,
    lots: 1,
    lots_each: 1,
    bids_per_second: 30.0,
    in_turn: true,
    transport: Transport::WebSocket,
    timed: Timed::Bids,
};

pub const CONTESTS: [Contest; 10] = [
    Contest {
        name: "hot",
        title: "**Hot.** 4,000 watchers of one lot, 30 bids a second.",
        workload: HOT,
        contenders: &[Outcry, OutcrySend, OutcryPlain, Bun, BunTick, Nchan, Nats, Sockudo],
        columns: &[CORES, REDIS, STATES, SCREEN, BEHIND],
    },
    Contest {
        name: "catalogue",
        title: "**Catalogue.** 4,000 watchers, each on 10 of 200 lots, 400 bids a second.",
        workload: Workload { lots: 200, lots_each: 10, bids_per_second: 400.0, in_turn: false, ..HOT },
        contenders: &[Outcry, OutcryPlain, Bun, BunTick, Nchan, Nats, Sockudo],
        columns: &[CORES, REDIS, STATES, SCREEN, BEHIND],
    },
    Contest {
        name: "quiet",
        title: "**Quiet.** 10 lots with 100 watchers each, and a bid on each about every 0.8 seconds.",
        workload: Workload { watchers: 1_000, lots: 10, bids_per_second: 13.0, ..HOT },
        contenders: &[Outcry, Bun, BunTick, Nchan, Nats, Sockudo],
        columns: &[SCREEN, BEHIND],
    },
    Contest {
        name: "crowd",
        title: "**Crowd.** 19,000 watchers of one lot, 30 bids a second.",
        workload: Workload { watchers: 19_000, ..HOT },
        contenders: &[Outcry, Bun, BunTick, Nchan, Nats, Sockudo],
        columns: &[CORES, STATES, SCREEN, EXTENSION, BEHIND],
    },
    Contest {
        name: "write",
        title: "**One write.** 19,000 watchers of one lot, one bid a second, so nothing to coalesce.",
        workload: Workload { watchers: 19_000, bids_per_second: 1.0, ..HOT },
        contenders: &[Outcry, OutcrySend, OutcryPlain, Bare, Bun, BunTick, Nchan, Nats, Sockudo],
        columns: &[WRITE, MEMORY, EXTENSION, BEHIND],
    },
    Contest {
        name: "sse",
        title: "**One write, over SSE.** The same, for the servers that have it built in.",
        workload: Workload { watchers: 19_000, bids_per_second: 1.0, transport: Transport::Sse, ..HOT },
        contenders: &[Outcry, Nchan],
        columns: &[WRITE, MEMORY, BEHIND],
    },
    Contest {
        name: "joins",
        title: "**Joins.** 19,000 watchers join one lot as fast as they can, each with a full X25519 handshake.",
        workload: Workload { watchers: 19_000, timed: Timed::Joins, ..HOT },
        contenders: &[Outcry, OutcryPlain, Bun, Nchan, Nats, Sockudo],
        columns: &[JOIN, JOINS, EXTENSION, BEHIND],
    },
    Contest {
        name: "mlkem",
        title: "**Joins with X25519MLKEM768,** which browsers offer, for the servers that take it.",
        workload: Workload { watchers: 19_000, timed: Timed::PostQuantumJoins, ..HOT },
        contenders: &[Outcry, Bun, Nchan, Nats, Sockudo],
        columns: &[JOIN, JOINS, EXTENSION, BEHIND],
    },
    Contest {
        name: "wide",
        title: "**Wide.** 4,000 watchers, each on 200 of 2,000 lots, 400 bids a second.",
        workload: Workload { lots: 2_000, lots_each: 200, bids_per_second: 400.0, in_turn: false, ..HOT },
        contenders: &[Outcry],
        columns: &[CORES, REDIS, STATES, SCREEN, EXTENSION, MEMORY, BEHIND],
    },
    Contest {
        name: "lots",
        title: "**Many lots.** 10,000 watchers, each on their own 10 of 100,000 lots, 700 bids a second.",
        workload: Workload {
            watchers: 10_000,
            lots: 100_000,
            lots_each: 10,
            bids_per_second: 700.0,
            in_turn: false,
            ..HOT
        },
        contenders: &[Outcry],
        columns: &[CORES, REDIS, STATES, SCREEN, EXTENSION, MEMORY, BEHIND],
    },
];
