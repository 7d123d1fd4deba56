//! What a private stack spent over part of a run.

use std::collections::BTreeMap;

use crate::measure::clock::{self, Micros};
use crate::measure::usage::Usage;
use crate::report::Cost;
use crate::site::{Server, Site};

/// Empty for a target, whose processes cannot be seen.
pub struct Reading {
    at: Micros,
    usage: BTreeMap<Server, (Usage, usize)>,
}

impl Reading {
    pub fn take(site: &Site) -> Self {
        let stack = site.stack.as_ref();
        let read = |server| Some((server, (stack?.usage(server)?, stack?.pids(server).len())));
        Self { usage: Server::ALL.into_iter().filter_map(read).collect(), at: clock::now() }
    }

    /// CPU is counted from `start`. Memory growth is counted from `idle`, before any watcher or buyer came.
    pub fn costs_since(&self, idle: &Self, start: &Self) -> BTreeMap<Server, Cost> {
        let cost = |(server, (end, processes)): (&Server, &(Usage, usize))| {
            let cpu_seconds = end.cpu_seconds - start.usage.get(server)?.0.cpu_seconds;
            let cost = Cost {
                processes: *processes,
                cpu_seconds,
                cores: cpu_seconds / clock::to_seconds((self.at - start.at).max(1)),
                memory_bytes: end.memory_bytes,
                idle_memory_bytes: idle.usage.get(server)?.0.memory_bytes,
            };
            Some((*server, cost))
        };
        self.usage.iter().filter_map(cost).collect()
    }
}

/// The size of a private stack's database.
pub async fn database_bytes(site: &Site) -> Option<i64> {
    let session = site.stack.as_ref()?.postgres.connect().await.ok()?;
    session.query_one("SELECT pg_database_size(current_database())", &[]).await.ok()?.try_get(0).ok()
}
