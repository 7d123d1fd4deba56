//! A bound on leased work that is in flight.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, Semaphore},
    time::sleep,
};

use crate::app::App;

/// How long work in flight may go on after the stop. What is cut short is leased again by another process.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Slots {
    free: Arc<Semaphore>,
    freed: Arc<Notify>,
}

impl Slots {
    /// `freed` is notified whenever a piece of work ends.
    pub fn new(count: usize, freed: Arc<Notify>) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), freed }
    }

    pub fn free(&self) -> usize {
        self.free.available_permits()
    }

    /// Only one task fills the slots, and it leases no more than [`Self::free`].
    pub fn spawn(&self, app: &App, work: impl Future<Output = ()> + Send + 'static) {
        let slot = self.free.clone().try_acquire_owned();
        let (freed, stop) = (self.freed.clone(), app.stop.clone());
        app.tasks.spawn(async move {
            tokio::select! {
                () = work => {}
                () = async { stop.cancelled().await; sleep(GRACE).await } => {}
            }
            drop(slot);
            freed.notify_one();
        });
    }
}
