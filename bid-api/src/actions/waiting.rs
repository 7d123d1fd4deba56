//! `Prefer: wait`. Any process may settle the order, so one query asks Postgres about all that are waited for.

use std::{collections::HashMap, time::Duration};

use outcry_shared::wire::Id;
use parking_lot::Mutex;
use tokio::{sync::oneshot, time::timeout};

use crate::{app::App, rules::order::Order, store::StoreError};

/// Beyond this many orders, buyers get their 202 without a wait.
const MAX_AWAITED: usize = 10_000;

#[derive(Default)]
pub struct Waiting(Mutex<HashMap<Id, Vec<oneshot::Sender<Order>>>>);

impl Waiting {
    /// Gives the order once Outcry has done what it can to charge it.
    pub async fn outcome(&self, order: &Id, patience: Duration) -> Option<Order> {
        let (tell, told) = oneshot::channel();
        {
            let mut awaited = self.0.lock();
            if awaited.len() >= MAX_AWAITED {
                return None;
            }
            awaited.entry(order.clone()).or_default().push(tell);
        }
        timeout(patience, told).await.ok()?.ok()
    }

    fn awaited(&self) -> Vec<Id> {
        let mut awaited = self.0.lock();
        awaited.retain(|_, waiters| {
            waiters.retain(|waiter| !waiter.is_closed());
            !waiters.is_empty()
        });
        awaited.keys().cloned().collect()
    }
}

pub async fn answer_waiters(app: &App) -> Result<(), StoreError> {
    let awaited = app.waiting.awaited();
    if awaited.is_empty() {
        return Ok(());
    }
    for order in app.store.charges.get().await?.orders_past_charging(awaited).await? {
        let waiters = app.waiting.0.lock().remove(&order.id);
        waiters.into_iter().flatten().for_each(|waiter| _ = waiter.send(order.clone()));
    }
    Ok(())
}
