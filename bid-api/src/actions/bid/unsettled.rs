//! What this process knows about bids, and the closers must learn before they close those lots.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use outcry_shared::wire::{Id, Timestamp};
use parking_lot::Mutex;

use crate::{database_clock::DatabaseClock, rules::outage::FailedBids};

/// They are reported every second, so this is reached only while nothing reaches the database.
const MAX_FAILED_LOTS: usize = 100_000;

pub struct Unsettled {
    clock: Arc<DatabaseClock>,
    failed: Mutex<HashMap<Id, FailedBids>>,
    busy: Mutex<HashMap<u64, (Id, Timestamp)>>,
    next_mark: AtomicU64,
}

/// Until it is dropped, no closer closes the lot, unless that had ended before the work began.
pub struct BusyLot(Arc<Unsettled>, u64);

impl Drop for BusyLot {
    fn drop(&mut self) {
        self.0.busy.lock().remove(&self.1);
    }
}

impl Unsettled {
    pub fn new(clock: Arc<DatabaseClock>) -> Arc<Self> {
        Arc::new(Self { clock, failed: Mutex::default(), busy: Mutex::default(), next_mark: AtomicU64::new(0) })
    }

    /// For a bid or a void that was received `waited` ago.
    pub fn mark_busy(self: &Arc<Self>, lot: &Id, waited: Duration) -> BusyLot {
        let mark = self.next_mark.fetch_add(1, Ordering::Relaxed);
        self.busy.lock().insert(mark, (lot.clone(), self.clock.now() - waited));
        BusyLot(self.clone(), mark)
    }

    /// Each once, with the time of its oldest work.
    pub fn busy_lots(&self) -> Vec<(Id, Timestamp)> {
        let mut lots: Vec<_> = self.busy.lock().values().cloned().collect();
        lots.sort_unstable();
        lots.dedup_by(|later, first| later.0 == first.0);
        lots
    }

    pub fn note_failure(&self, lot: &Id, waited: Duration) {
        let now = self.clock.now();
        self.add_failure(lot, FailedBids { first_received: now - waited, last_failed: now });
    }

    pub fn add_failure(&self, lot: &Id, failure: FailedBids) {
        let mut failed = self.failed.lock();
        if failed.len() < MAX_FAILED_LOTS || failed.contains_key(lot) {
            failed.entry(lot.clone()).and_modify(|held| *held = held.and(failure)).or_insert(failure);
        }
    }

    pub fn failed_bids(&self) -> HashMap<Id, FailedBids> {
        self.failed.lock().clone()
    }

    pub fn failed_bids_on(&self, lot: &Id) -> Option<FailedBids> {
        self.failed.lock().get(lot).copied()
    }

    /// Keeps the lots on which another bid has failed since.
    pub fn forget_reported(&self, reported: &HashMap<Id, FailedBids>) {
        let is_reported = |lot: &Id, held: &FailedBids| reported.get(lot).is_some_and(|it| it == held);
        self.failed.lock().retain(|lot, held| !is_reported(lot, held));
    }
}
