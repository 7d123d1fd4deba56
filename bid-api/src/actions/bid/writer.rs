//! Forms batches, and decides what happens to the bids of one that could not be committed.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use futures::FutureExt;
use outcry_shared::wire::Id;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{QUEUE_DEADLINE, Render, Waiting, batch};
use crate::{
    actions::Error,
    store::{Lock, Store, StoreError},
};

const MAX_BATCH: usize = 512;

/// A batch that lost a race for a key succeeds when it is run again, because it then sees the key.
const TRIES: u32 = 3;

pub(super) struct Writer {
    store: Arc<Store>,
    render: Render,
    /// Auctions that were found locked, with their bids in order of arrival. A task of its own waits for each.
    apart: Mutex<HashMap<Id, Vec<Waiting>>>,
    batches: metrics::Counter,
    answer_seconds: metrics::Histogram,
}

impl Writer {
    pub fn new(store: Arc<Store>, render: Render) -> Arc<Self> {
        let batches = metrics::counter!("outcry_bid_batches_total");
        let answer_seconds = metrics::histogram!("outcry_bid_seconds");
        Arc::new(Self { store, render, apart: Mutex::default(), batches, answer_seconds })
    }

    pub async fn run(self: Arc<Self>, mut queue: mpsc::UnboundedReceiver<Waiting>) {
        let mut arrived = Vec::new();
        while queue.recv_many(&mut arrived, MAX_BATCH).await > 0 {
            let batch = self.without_those_apart(&mut arrived);
            for skipped in self.commit(batch, Lock::Skip).await {
                self.set_apart(skipped);
            }
        }
    }

    fn without_those_apart(&self, arrived: &mut Vec<Waiting>) -> Vec<Waiting> {
        let mut apart = self.apart.lock();
        let mut batch = Vec::with_capacity(arrived.len());
        for waiting in arrived.drain(..) {
            apart.get_mut(&waiting.request.auction).unwrap_or(&mut batch).push(waiting);
        }
        batch
    }

    fn set_apart(self: &Arc<Self>, waiting: Waiting) {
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
            self.commit(batch, Lock::Wait).await;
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
                _ = late.reply.send(Err(Error::Overloaded("the bid waited too long, and was not placed")));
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
                Err(StoreError::Duplicate | StoreError::Contended) if tries < TRIES => {
                    batches.push_front((batch, tries + 1));
                }
                Err(StoreError::Duplicate | StoreError::Failed(_) | StoreError::Refused(_)) if batch.len() > 1 => {
                    batches.extend(batch.into_iter().map(|alone| (vec![alone], 1)));
                }
                Err(error) => batch.into_iter().for_each(|waiting| _ = waiting.reply.send(Err(error.clone().into()))),
            }
        }
        skipped
    }

    async fn try_commit(&self, batch: &[Waiting], lock: Lock) -> batch::Answers {
        let pool = if lock == Lock::Skip { &self.store.bids } else { &self.store.contended_bids };
        let requests: Vec<_> = batch.iter().map(|waiting| &waiting.request).collect();
        self.batches.increment(1);
        // One unreadable row must not end the writer.
        let commit = AssertUnwindSafe(batch::commit(pool.get().await?, &requests, lock, self.render)).catch_unwind();
        commit.await.unwrap_or_else(|_| Err(StoreError::Failed("a batch of bids panicked".to_owned())))
    }
}
