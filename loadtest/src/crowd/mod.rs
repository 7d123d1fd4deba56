//! A crowd of watchers that costs one read for each message and has no task or buffer for each socket.
//!
//! It knows a server only through a [`Dialect`], and the load only through a [`CauseLog`].

mod causes;
mod decode;
mod dial;
mod dialect;
mod engine;
mod link;
mod messages;
mod plan;
mod roster;
mod screen;
mod tally;
mod watcher;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::bail;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

pub use crate::measure::sightings::Change;
pub use causes::{CauseLog, Ticket};
pub use dialect::Dialect;
pub use messages::{CrowdCounts, CrowdResult, Final, Progress};
pub use plan::{CrowdPlan, Group, Share, Transport};
pub use worker::{Workers, serve_as_worker};

use crate::measure::clock::{self, Micros};
use messages::{Order, Update};

const TELL_CAUSES_EVERY: Duration = Duration::from_millis(50);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// Joining is given up when nobody has joined for this long.
const JOIN_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
struct WorkerState {
    progress: Progress,
    outcome: Option<Result<Box<CrowdResult>, String>>,
}

/// Dropping it disconnects every watcher.
pub struct Crowd {
    size: u64,
    orders: Vec<Sender<Order>>,
    states: Vec<Arc<Mutex<WorkerState>>>,
    causes: Arc<CauseLog>,
    teller: AbortOnDropHandle<()>,
}

impl Crowd {
    /// Watchers begin to connect at once.
    pub fn start(plan: &CrowdPlan, workers: &Workers) -> anyhow::Result<Self> {
        let (mut orders, mut states) = (Vec::new(), Vec::new());
        for index in 0..workers.count() {
            let state = Arc::<Mutex<WorkerState>>::default();
            states.push(state.clone());
            let part = CrowdPlan { share: plan.share.part(index, workers.count()), ..plan.clone() };
            orders.push(workers.start(part, move |update| match update {
                Update::Progress(progress) => state.lock().progress = progress,
                Update::Finished(result) => state.lock().outcome = Some(Ok(result)),
                Update::Failed(cause) => _ = state.lock().outcome.get_or_insert(Err(cause)),
            })?);
        }
        let causes = Arc::<CauseLog>::default();
        let (log, listeners) = (causes.clone(), orders.clone());
        let teller = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                sleep(TELL_CAUSES_EVERY).await;
                broadcast(&listeners, &log.take());
            }
        }));
        Ok(Self { size: plan.members().count() as u64, orders, states, causes, teller })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn causes(&self) -> Arc<CauseLog> {
        self.causes.clone()
    }

    pub fn progress(&self) -> Progress {
        let mut total = Progress { caught_up: true, ..Progress::default() };
        for state in &self.states {
            let part = &state.lock().progress;
            total.watching += part.watching;
            total.updates += part.updates;
            total.caught_up &= part.caught_up;
            total.last_error = total.last_error.or_else(|| part.last_error.clone());
        }
        total
    }

    /// Waits until everyone has joined, or no more can. It is an error if nobody could.
    pub async fn joined(&self) -> anyhow::Result<()> {
        let (mut most, mut last_gain) = (0, Instant::now());
        while most < self.size && last_gain.elapsed() < JOIN_PATIENCE {
            sleep(LOOK_EVERY).await;
            self.check_workers()?;
            let watching = self.progress().watching;
            if watching > most {
                (most, last_gain) = (watching, Instant::now());
            }
        }
        if most == 0 && self.size > 0 {
            bail!("no watcher could join: {}", self.progress().last_error.as_deref().unwrap_or("no answer"));
        }
        Ok(())
    }

    /// Sets the span that rates are taken over. Call it again, with the same start, to end early.
    pub fn measure(&self, window: Range<Micros>) {
        broadcast(&self.orders, &Order::Measure { from: window.start, until: window.end });
    }

    /// Starts the `recovery` clock, and excuses one lost connection for each watcher.
    /// With `hang_up` they all disconnect and come straight back; otherwise the caller breaks their connections.
    pub fn storm(&self, hang_up: bool) {
        broadcast(&self.orders, &Order::Storm { at: clock::now(), hang_up });
    }

    /// Gives the watchers up to `patience` to reach `finals`, which is indexed by lot, and collects the results.
    pub async fn finish(self, finals: Vec<Final>, patience: Duration) -> anyhow::Result<CrowdResult> {
        self.teller.abort();
        broadcast(&self.orders, &self.causes.take());
        broadcast(&self.orders, &Order::Expect(finals));
        let began = Instant::now();
        while !self.progress().caught_up && began.elapsed() < patience {
            self.check_workers()?;
            sleep(LOOK_EVERY).await;
        }
        broadcast(&self.orders, &Order::Finish);
        while self.states.iter().any(|state| state.lock().outcome.is_none()) {
            sleep(LOOK_EVERY).await;
        }
        self.check_workers()?;
        let mut total = CrowdResult::default();
        for part in self.states.iter().filter_map(|state| state.lock().outcome.take()?.ok()) {
            total.counts.merge(&part.counts);
            total.latencies.merge(&part.latencies);
            total.timeline.merge(&part.timeline);
        }
        Ok(total)
    }

    fn check_workers(&self) -> anyhow::Result<()> {
        match self.states.iter().find_map(|state| state.lock().outcome.as_ref()?.as_ref().err().cloned()) {
            Some(cause) => bail!(cause),
            None => Ok(()),
        }
    }
}

/// A worker that has gone says so through its outcome.
fn broadcast(workers: &[Sender<Order>], order: &Order) {
    workers.iter().for_each(|worker| _ = worker.send(order.clone()));
}
