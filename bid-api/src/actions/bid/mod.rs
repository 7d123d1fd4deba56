//! Group commit. A writer takes every bid that is waiting and commits them together, so a lone bid waits for no
//! timer and a crowd shares its round trips and its flush to disk.

mod batch;
mod probe;
mod unsettled;
mod writer;

use std::{sync::Arc, time::Duration};

pub use batch::{BidRequest, Verdict};
use futures::future::join_all;
use outcry_shared::service::tokens::Role;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::{Instant, timeout},
};
use unsettled::{BusyLot, Unsettled};
use writer::Writer;

use super::Error;
use crate::{
    database_clock::DatabaseClock,
    rules::retry::Answer,
    store::{BID_WRITERS, Store, StoreError},
};

/// A bid that no batch has begun on by now is not placed.
const QUEUE_DEADLINE: Duration = Duration::from_secs(2);

/// The caller is answered by now even if the database has gone silent in the middle of their batch.
pub const ANSWER_DEADLINE: Duration = Duration::from_secs(5);

/// Makes the answer that is stored under a bid's key.
pub type Render = fn(Verdict) -> Answer;

struct Waiting {
    request: BidRequest,
    since: Instant,
    reply: oneshot::Sender<Result<Answer, Error>>,
    /// Set once it waits for its lot's lock, where a probe can overtake it.
    busy: Option<BusyLot>,
    _place: OwnedSemaphorePermit,
}

/// A writer takes these in order.
enum Work {
    Bid(Waiting),
    Probe(oneshot::Sender<Result<(), StoreError>>),
}

pub struct BidQueue {
    /// Bounded by `places`, which also counts the bids that the writers hold.
    queues: [mpsc::UnboundedSender<Work>; BID_WRITERS],
    places: Arc<Semaphore>,
    capacity: usize,
    pub unsettled: Arc<Unsettled>,
}

impl BidQueue {
    /// The writers run until the queue is dropped, so that requests in flight at a stop are still answered.
    pub fn start(store: Arc<Store>, clock: Arc<DatabaseClock>, capacity: usize, render: Render) -> Self {
        let unsettled = Unsettled::new(clock);
        let queues = std::array::from_fn(|_| {
            let (queue, waiting) = mpsc::unbounded_channel();
            tokio::spawn(Writer::new(store.clone(), unsettled.clone(), render).run(waiting));
            queue
        });
        Self { queues, places: Arc::new(Semaphore::new(capacity)), capacity, unsettled }
    }

    pub fn waiting(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    /// Whether other work should give way.
    pub fn is_strained(&self) -> bool {
        self.waiting() > self.capacity / 2
    }

    /// Answers once the bid's transaction is committed.
    pub async fn place(&self, request: BidRequest) -> Result<Answer, Error> {
        let (since, buyers_lot) = (Instant::now(), request.caller.has(Role::Buyer).then(|| request.auction.clone()));
        let fail = |cause| {
            buyers_lot.iter().for_each(|lot| self.unsettled.note_failure(lot, since.elapsed()));
            Error::Overloaded(cause)
        };
        let place = (self.places.clone().try_acquire_owned())
            .map_err(|_| fail("too many bids are waiting; this one was not placed"))?;
        let (reply, answer) = oneshot::channel();
        // A lot always has the same writer, so its bids stay in order and no writer meets the other's lock.
        let writer = request.auction.as_str().bytes().map(usize::from).sum::<usize>() % BID_WRITERS;
        _ = self.queues[writer].send(Work::Bid(Waiting { request, since, reply, busy: None, _place: place }));
        match timeout(ANSWER_DEADLINE, answer).await {
            Ok(Ok(answer)) => answer,
            _ => Err(fail("the bid's outcome is not known yet: send it again with the same key")),
        }
    }

    /// Has every writer rehearse a bid. By the time that this returns, each bid that was placed before it has been
    /// answered or has marked its lot busy.
    pub async fn probe(&self) -> Result<(), StoreError> {
        let probes = self.queues.iter().map(async |queue| {
            let (reply, answer) = oneshot::channel();
            _ = queue.send(Work::Probe(reply));
            answer.await.unwrap_or_else(|_| Err(StoreError::Failed("a writer of bids has ended".to_owned())))
        });
        join_all(probes).await.into_iter().collect()
    }
}
