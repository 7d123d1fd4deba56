//! The workers that charge orders and expire holds.

use std::{sync::Arc, time::Duration};

use outcry_shared::wire::Id;
use tokio::{sync::Notify, time::sleep};

use super::slots::Slots;
use crate::{
    Options,
    actions::{Error, charge::charge, orders::conclude},
    app::App,
    rules::order::Order,
    store::{LEASE, PaymentMethod, Queue},
};

const POLL_EVERY: Duration = Duration::from_millis(250);
const MAX_IN_FLIGHT: usize = 1024;
const ORDERS_A_LEASE: usize = 100;

#[derive(Clone)]
pub struct Charger {
    queue: Queue,
    slots: Slots,
    freed: Arc<Notify>,
}

impl Charger {
    /// Under a rate limit, it leases about four seconds' worth of charges, and leaves the rest to other processes.
    pub fn new(queue: Queue, options: &Options) -> Self {
        let count = match (options.stripe_rate_limit as usize, queue) {
            (0, Queue::Sales) => MAX_IN_FLIGHT,
            (0, Queue::Auctions) => MAX_IN_FLIGHT / 8,
            (limit, _) => limit.min(MAX_IN_FLIGHT),
        };
        let freed = Arc::new(Notify::new());
        Self { queue, slots: Slots::new(count, freed.clone()), freed }
    }

    pub async fn round(self, app: Arc<App>) -> anyhow::Result<()> {
        let wanted = self.slots.free().min(ORDERS_A_LEASE);
        if wanted == 0 {
            self.freed.notified().await;
            return Ok(());
        }
        let leased = app.store.charges.get().await?.lease_orders(self.queue, wanted, app.clock.now()).await?;
        let is_drained = leased.len() < wanted;
        for (order, method) in leased {
            self.slots.spawn(&app, work(app.clone(), order, method));
        }
        if is_drained {
            tokio::select! {
                () = sleep(POLL_EVERY) => {}
                () = app.store.mailbox.order_due.notified(), if self.queue == Queue::Sales => {}
            }
        }
        Ok(())
    }
}

async fn work(app: Arc<App>, mut order: Order, method: Option<PaymentMethod>) {
    let (id, attempt) = (order.id.clone(), order.attempt);
    let settle = async {
        let finding = tokio::select! {
            finding = charge(&app, &mut order, method) => finding?,
            never = keep_lease(&app, &id, attempt) => match never {},
        };
        conclude(&app, &order, finding).await
    };
    let result: Result<(), Error> = settle.await;
    if let Err(error) = result {
        tracing::warn!(order = %id, %error, "an order will be taken up again when its lease ends");
    }
}

/// A lost lease costs only repeated work, so a failure to renew is passed over.
async fn keep_lease(app: &App, order: &Id, attempt: u32) -> std::convert::Infallible {
    loop {
        sleep(LEASE / 3).await;
        if let Ok(connection) = app.store.charges.get().await {
            _ = connection.renew_lease(order, attempt).await;
        }
    }
}
