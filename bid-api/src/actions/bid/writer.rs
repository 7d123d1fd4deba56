//! Forms batches, and decides what happens to the bids of one that could not be committed.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use futures::FutureExt;
use outcry_shared::{service::tokens::Role, wire::Id};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{QUEUE_DEADLINE, Render, Unsettled, Waiting, Work, batch, probe::rehearse_bid};
use crate::{
    actions::Error,
    store::{Lock, Store, StoreError},
};

const MAX_BATCH: usize = 512;

/// A batch that lost a race for a key succeeds when it is run again, because it then sees the key.
const TRIES: u32 = 3;

pub(super) struct Writer {
    store: Arc<Store>,
    unsettled: Arc<Unsettled>,
    render: Render,
    /// Auctions that were found locked, with their bids in order of arrival. A task of its own waits for each.
    apart: Mutex<HashMap<Id, Vec<Waiting>>>,
    batches: metrics::Counter,
    answer_seconds: metrics::Histogram,
}

impl Writer {
    pub fn new(store: Arc<Store>, unsettled: Arc<Unsettled>, render: Render) -> Arc<Self> {
        let batches = metrics::counter!("outcry_bid_batches_total");
        let answer_seconds = metrics::histogram!("outcry_bid_seconds");
        Arc::new(Self { store, unsettled, render, apart: Mutex::default(), batches, answer_seconds })
    }

    pub async fn run(self: Arc<Self>, mut queue: mpsc::UnboundedReceiver<Work>) {
        let mut arrived = Vec::new();
        while queue.recv_many(&mut arrived, MAX_BATCH).await > 0 {
            let (mut bids, mut probes) = (Vec::with_capacity(arrived.len()), Vec::new());
            for work in arrived.drain(..) {
                match work {
                    Work::Bid(waiting) => bids.push(waiting),
                    Work::Probe(reply) => probes.push(reply),
                }
            }
            for skipped in self.commit(self.without_those_apart(bids), Lock::Skip).await {
                self.set_apart(skipped);
            }
            for reply in probes.into_iter().filter(|reply| !reply.is_closed()) {
                let rehearsal = async { rehearse_bid(self.store.bids.get().await?, self.render).await };
                _ = reply.send(without_panic(rehearsal).await);
            }
        }
    }

    fn without_those_apart(&self, mut bids: Vec<Waiting>) -> Vec<Waiting> {
        let mut apart = self.apart.lock();
        let joining: Vec<_> = bids.extract_if(.., |waiting| apart.contains_key(&waiting.request.auction)).collect();
        for waiting in joining {
            apart.entry(waiting.request.auction.clone()).or_default().push(self.marked_busy(waiting));
        }
        bids
    }

    fn marked_busy(&self, waiting: Waiting) -> Waiting {
        Waiting { busy: Some(self.unsettled.mark_busy(&waiting.request.auction, waiting.since.elapsed())), ..waiting }
    }

    fn set_apart(self: &Arc<Self>, waiting: Waiting) {
        let waiting = self.marked_busy(waiting);
        match self.apart.lock().entry(waiting.request.auction.clone()) {
            Entry::Occupied(mut line) => line.get_mut().push(waiting),
            Entry::Vacant(line) => {
                tokio::spawn(self.clone().wait_for(line.key().clone()));
                line.insert(vec![waiting]);
            }
        }
    }

    async fn wait_for(self: Arc<Self>, auction: Id) {
        while let Some(batch) = self.next_apart(&auction) {
            self.commit(batch, Lock::Briefly).await;
        }
    }

    fn next_apart(&self, auction: &Id) -> Option<Vec<Waiting>> {
        let mut apart = self.apart.lock();
        let line = apart.get_mut(auction)?;
        if line.is_empty() {
            apart.remove(auction);
            return None;
        }
        Some(line.drain(..line.len().min(MAX_BATCH)).collect())
    }

    /// Answers every bid except those whose auction was skipped, which it gives back.
    async fn commit(&self, batch: Vec<Waiting>, lock: Lock) -> Vec<Waiting> {
        let mut skipped = Vec::new();
        let mut batches = VecDeque::from([(batch, 1)]);
        while let Some((mut batch, tries)) = batches.pop_front() {
            for late in batch.extract_if(.., |waiting| waiting.since.elapsed() > QUEUE_DEADLINE) {
                self.fail(late, Error::Overloaded("the bid waited too long, and was not placed"));
            }
            if batch.is_empty() {
                continue;
            }
            match self.try_commit(&batch, lock).await {
                Ok(answers) => {
                    for (waiting, answer) in batch.into_iter().zip(answers) {
                        let Some(answer) = answer else {
                            skipped.push(waiting);
                            continue;
                        };
                        self.answer_seconds.record(waiting.since.elapsed());
                        _ = waiting.reply.send(Ok(answer));
                    }
                }
                // Waiting in short turns shares the connections with other locked lots. The queue's deadline ends it.
                Err(StoreError::Contended) if lock == Lock::Briefly => batches.push_front((batch, tries)),
                Err(StoreError::Duplicate | StoreError::Contended) if tries < TRIES => {
                    batches.push_front((batch, tries + 1));
                }
                Err(StoreError::Duplicate | StoreError::Failed(_) | StoreError::Refused(_)) if batch.len() > 1 => {
                    batches.extend(batch.into_iter().map(|alone| (vec![alone], 1)));
                }
                Err(error) => batch.into_iter().for_each(|waiting| self.fail(waiting, error.clone().into())),
            }
        }
        skipped
    }

    fn fail(&self, Waiting { request, since, reply, busy, .. }: Waiting, error: Error) {
        if request.caller.has(Role::Buyer) {
            self.unsettled.note_failure(&request.auction, since.elapsed());
        }
        drop(busy);
        _ = reply.send(Err(error));
    }

    async fn try_commit(&self, batch: &[Waiting], lock: Lock) -> batch::Answers {
        let pool = if lock == Lock::Skip { &self.store.bids } else { &self.store.contended_bids };
        let requests: Vec<_> = batch.iter().map(|waiting| &waiting.request).collect();
        self.batches.increment(1);
        without_panic(batch::commit(pool.get().await?, &requests, lock, &self.unsettled, self.render)).await
    }
}

/// One unreadable row must not end the writer.
async fn without_panic<T>(work: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(StoreError::Failed("a batch of bids panicked".to_owned())))
}
