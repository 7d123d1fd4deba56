//! The sockets. Each shard is one task that owns its share of them, polls them itself and writes what `flow` decides.
//! An idle watcher has no task, timer, channel or buffer of its own.

mod allowance;
mod closing;
#[cfg(test)]
mod echo;
mod following;
mod identities;
mod inbound;
#[cfg_attr(not(target_os = "linux"), path = "not_linux.rs")]
mod linux;
mod poller;
mod reading;
mod socket;
mod worker;
mod writing;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use outcry_shared::service::{http::BareSocket, tokens::Verifier};
use tokio::task::JoinSet;
use worker::Shard;

use crate::{
    admission::Seat,
    flow::Timing,
    frames::Transport,
    hub::{Hub, Inbox, Lease},
};

/// Room for 200 ids of full length, or a large token.
pub const MAX_MESSAGE_BYTES: usize = 32 * 1024;

#[derive(Clone)]
pub struct Settings {
    pub timing: Timing,
    pub verifier: Option<Verifier>,
    pub max_message_bytes: usize,
    pub io_uring: bool,
    /// Sends every message straight back, for protocol test suites.
    #[cfg(test)]
    pub echo: bool,
}

/// A client that has been admitted and has not yet been sent a byte.
pub struct Arrival {
    pub socket: BareSocket,
    pub transport: Transport,
    pub seat: Seat,
    pub topics: Vec<Lease>,
    pub token: Option<String>,
}

enum Order {
    /// The limit on connections bounds these.
    Adopt(Box<Arrival>),
    /// Tell every client to move before then.
    Drain(Instant),
    Stop,
}

/// The way to the shards.
pub struct Shards {
    orders: Vec<Arc<Inbox<Order>>>,
    next: AtomicUsize,
}

impl Shards {
    /// Also gives the shards' tasks, which end after [`Shards::stop`].
    pub fn start(
        hub: &Arc<Hub>,
        count: usize,
        capacity: usize,
        settings: &Settings,
    ) -> std::io::Result<(Self, JoinSet<()>)> {
        let orders: Vec<_> = (0..count).map(|_| Arc::new(Inbox::default())).collect();
        let mut tasks = JoinSet::new();
        for (index, orders) in orders.iter().enumerate() {
            tasks.spawn(Shard::new(index, hub.clone(), settings.clone(), capacity / count)?.run(orders.clone()));
        }
        Ok((Self { orders, next: AtomicUsize::new(0) }, tasks))
    }

    pub fn adopt(&self, arrival: Arrival) {
        let shard = self.next.fetch_add(1, Ordering::Relaxed) % self.orders.len();
        self.orders[shard].push(Order::Adopt(Box::new(arrival)));
    }

    /// Spreads the clients' moves over most of `span`, leaving the last ones time to finish.
    pub fn drain(&self, span: Duration) {
        let until = Instant::now() + span.mul_f64(0.8);
        self.orders.iter().for_each(|orders| orders.push(Order::Drain(until)));
    }

    pub fn stop(&self) {
        self.orders.iter().for_each(|orders| orders.push(Order::Stop));
    }
}
