//! Group commit. A writer takes every bid that is waiting and commits them together, so a lone bid waits for no
//! timer and a crowd shares its round trips and its flush to disk.

mod batch;
mod writer;

use std::{sync::Arc, time::Duration};

pub use batch::{BidRequest, Verdict};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::{Instant, timeout},
};
use writer::Writer;

use super::Error;
use crate::{
    rules::retry::Answer,
    store::{BID_WRITERS, Store},
};

/// A bid that no batch has begun on by now is not placed.
const QUEUE_DEADLINE: Duration = Duration::from_secs(2);

/// The caller is answered by now even if the database has gone silent in the middle of their batch.
const ANSWER_DEADLINE: Duration = Duration::from_secs(5);

/// Makes the answer that is stored under a bid's key.
pub type Render = fn(Verdict) -> Answer;

struct Waiting {
    request: BidRequest,
    since: Instant,
    reply: oneshot::Sender<Result<Answer, Error>>,
    _place: OwnedSemaphorePermit,
}

pub struct BidQueue {
    /// Bounded by `places`, which also counts the bids that the writers hold.
    queues: [mpsc::UnboundedSender<Waiting>; BID_WRITERS],
    places: Arc<Semaphore>,
    capacity: usize,
}

impl BidQueue {
    /// The writers run until the queue is dropped, so that requests in flight at a stop are still answered.
    pub fn start(store: Arc<Store>, capacity: usize, render: Render) -> Self {
        let queues = std::array::from_fn(|_| {
            let (queue, waiting) = mpsc::unbounded_channel();
            tokio::spawn(Writer::new(store.clone(), render).run(waiting));
            queue
        });
        Self { queues, places: Arc::new(Semaphore::new(capacity)), capacity }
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
        let place = (self.places.clone().try_acquire_owned())
            .map_err(|_| Error::Overloaded("too many bids are waiting; this one was not placed"))?;
        let (reply, answer) = oneshot::channel();
        // A lot always has the same writer, so its bids stay in order and no writer meets the other's lock.
        let writer = request.auction.as_str().bytes().map(usize::from).sum::<usize>() % BID_WRITERS;
        _ = self.queues[writer].send(Waiting { request, since: Instant::now(), reply, _place: place });
        match timeout(ANSWER_DEADLINE, answer).await {
            Ok(Ok(answer)) => answer,
            _ => Err(Error::Overloaded("the bid's outcome is not known yet: send it again with the same key")),
        }
    }
}
