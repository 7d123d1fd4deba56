//! Sends requests at planned instants, whether or not earlier ones have been answered.
//!
//! Each is timed from when it was due, so a server that stalls is charged for every request that it kept waiting.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::crowd::{CauseLog, Change, Share};
use crate::measure::clock::{self, MILLISECOND, Micros};
use crate::measure::{Latency, Outcome, Requests, Timeline};

/// How soon a pacer that has long to wait notices Ctrl-C.
const LONGEST_SLEEP: Micros = 50 * MILLISECOND;

#[derive(Clone, Debug)]
pub struct Schedule {
    pub start: Micros,
    pub per_second: f64,
    pub seconds: f64,
    /// The requests that are to be sent from here.
    pub share: Share,
    /// A request that is due while this many are unanswered is never sent.
    pub max_in_flight: u32,
}

impl Schedule {
    fn total(&self) -> u64 {
        (self.per_second * self.seconds).round() as u64
    }

    pub fn end(&self) -> Micros {
        self.start + clock::from_seconds(self.seconds)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Driven {
    pub requests: Requests,
    /// From due to answered, for every request that was sent: a failure took its time too.
    pub answer: Latency,
    /// From due to sent: the generator's own lateness.
    pub send_lag: Latency,
    pub timeline: Timeline,
}

impl Driven {
    /// Records a request that was due at `due` and has just ended, in a run that began at `start`.
    pub(crate) fn note<T>(&mut self, outcome: &Outcome<T>, start: Micros, due: Micros) {
        let now = clock::now();
        self.requests.count(outcome);
        self.answer.record(now - due);
        let second = self.timeline.at(now - start);
        second.accepted += u64::from(matches!(outcome, Outcome::Accepted(_)));
        second.errors += u64::from(matches!(outcome, Outcome::Failed(_)));
        second.slowest_answer_us = second.slowest_answer_us.max(now - due);
    }
}

/// The results so far are there to be read while it runs.
#[derive(Clone, Default)]
pub struct OpenLoop(Arc<Mutex<Driven>>);

impl OpenLoop {
    pub fn requests(&self) -> Requests {
        self.0.lock().requests.clone()
    }

    /// Calls `send` with each request's number, in order, and returns once all have ended.
    /// `send` is whatever makes a new version, and has a deadline of its own.
    pub async fn run<F>(
        &self,
        schedule: Schedule,
        causes: Arc<CauseLog>,
        stop: CancellationToken,
        mut send: impl FnMut(u64) -> F + Send + 'static,
    ) -> Driven
    where
        F: Future<Output = Outcome<Change>> + Send + 'static,
    {
        self.0.lock().requests.planned = schedule.share.of(schedule.total());
        let (max_in_flight, start, end) = (schedule.max_in_flight, schedule.start, schedule.end());
        let in_flight = Arc::new(Semaphore::new(max_in_flight as usize));
        let (results, slots, stopped) = (self.0.clone(), in_flight.clone(), stop.clone());
        // A thread's sleep is good to about 0.1 ms. The runtime's timer would add up to 1 ms to every answer.
        let pacer = tokio::task::spawn_blocking(move || {
            for number in (0..schedule.total()).filter(|number| schedule.share.has(*number)) {
                let due = start + clock::from_seconds(number as f64 / schedule.per_second);
                while clock::now() < due && !stopped.is_cancelled() {
                    std::thread::sleep(clock::until(due.min(clock::now() + LONGEST_SLEEP)));
                }
                if stopped.is_cancelled() {
                    let left = schedule.share.of(schedule.total()) - schedule.share.of(number);
                    return results.lock().requests.never_sent.add(Requests::INTERRUPTED, left);
                }
                match slots.clone().try_acquire_owned() {
                    Err(_) => {
                        let mut results = results.lock();
                        results.requests.never_sent.add("too many unanswered", 1);
                        results.timeline.at(due - start).errors += 1;
                    }
                    Ok(slot) => {
                        let request = time(send(number), start, due, causes.clone(), results.clone());
                        tokio::spawn(async move {
                            request.await;
                            drop(slot);
                        });
                    }
                }
            }
        });
        stop.run_until_cancelled(clock::sleep_until(end)).await;
        self.0.lock().requests.seconds = clock::to_seconds(clock::now().clamp(start, end) - start);
        pacer.await.expect("the pacer does not panic");
        drop(in_flight.acquire_many(max_in_flight).await);
        self.0.lock().clone()
    }
}

async fn time(
    request: impl Future<Output = Outcome<Change>>,
    start: Micros,
    due: Micros,
    causes: Arc<CauseLog>,
    results: Arc<Mutex<Driven>>,
) {
    let (ticket, lag) = (causes.sending(due), clock::now() - due);
    let outcome = request.await;
    causes.answered(ticket, if let Outcome::Accepted(change) = outcome { Some(change) } else { None });
    let mut results = results.lock();
    results.send_lag.record(lag);
    results.note(&outcome, start, due);
}
