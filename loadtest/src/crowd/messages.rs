//! What a crowd's workers are told, and what they answer.

use serde::{Deserialize, Serialize};

use crate::measure::clock::Micros;
use crate::measure::sightings::Cause;
use crate::measure::{Counts, Latencies, Timeline};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Order {
    /// Updates count towards the rates between these instants.
    Measure {
        from: Micros,
        until: Micros,
    },
    Causes {
        causes: Vec<Cause>,
        settled_before: Micros,
    },
    /// Every watcher is about to lose its connection once, by its own hand if `hang_up`.
    Storm {
        at: Micros,
        hang_up: bool,
    },
    /// What each lot came to. Slow readers now catch up.
    Expect(Vec<Final>),
    Finish,
}

/// A lot's last state, according to the source of truth.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Final {
    pub version: u64,
    /// When it was due to close, if that version closed it.
    pub closed_at: Option<Micros>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Update {
    Progress(Progress),
    Finished(Box<CrowdResult>),
    Failed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub watching: u64,
    pub updates: u64,
    /// Once the final versions are known: whether every watcher is connected and holds them.
    pub caught_up: bool,
    pub last_error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CrowdResult {
    pub counts: CrowdCounts,
    /// `bid_to_screen`, `extension_to_screen` and `close_to_screen` over the prompt groups;
    /// `bid_to_screen_<group>`; `join`, `recovery`, `poll_answer`; and `generator_read_lag`.
    pub latencies: Latencies,
    pub timeline: Timeline,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CrowdCounts {
    pub watchers: u64,
    /// Connected at the end.
    pub watching: u64,
    /// States received while measuring, and the bytes that brought them.
    pub updates: u64,
    pub bytes: u64,
    pub polls: u64,
    /// Polls that were refused, cut off or unanswered, other than in a storm. The poller then joins again.
    pub failed_polls: Counts,
    /// Connections lost other than in a storm, by a gateway's request or by a slow reader.
    pub dropped: Counts,
    pub slow_readers_dropped: u64,
    /// Attempts to connect that the server or the network failed. Each is tried again.
    pub failed_joins: Counts,
    /// Those of them that were not in a storm.
    pub failed_calm_joins: u64,
    /// Attempts that this machine could not make.
    pub local_errors: Counts,
    /// Watchers whose stream repeated or lowered a version, or carried a lot that they did not follow.
    pub out_of_order: u64,
    /// Watchers that did not end on the last version of each of their lots.
    pub behind: u64,
    /// The largest share of the measured time that any worker spent working and not waiting.
    pub busiest_worker: f64,
}

impl CrowdCounts {
    pub fn merge(&mut self, other: &Self) {
        self.watchers += other.watchers;
        self.watching += other.watching;
        self.updates += other.updates;
        self.bytes += other.bytes;
        self.polls += other.polls;
        self.dropped.merge(&other.dropped);
        self.slow_readers_dropped += other.slow_readers_dropped;
        self.failed_joins.merge(&other.failed_joins);
        self.failed_calm_joins += other.failed_calm_joins;
        self.failed_polls.merge(&other.failed_polls);
        self.local_errors.merge(&other.local_errors);
        self.out_of_order += other.out_of_order;
        self.behind += other.behind;
        self.busiest_worker = self.busiest_worker.max(other.busiest_worker);
    }
}
