//! Webhooks. Each endpoint has its own slots, so a dead one delays no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use outcry_shared::wire::Id;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

use super::slots::Slots;
use crate::{
    app::App,
    outbound::webhook::Sender,
    rules::{
        spelling::json_name,
        webhook::{DeliveryStatus, Endpoint, pause_after},
    },
    store::{Attempted, Delivery, StoreError},
};

const POLL_EVERY: Duration = Duration::from_millis(250);

/// An endpoint that answers in 40 ms then keeps up with two events for each of 800 bids a second.
const IN_FLIGHT_TO_AN_ENDPOINT: usize = 64;

const EVENTS_A_FAN_OUT: u64 = 2000;

pub async fn fan_out(app: Arc<App>) -> anyhow::Result<()> {
    while app.store.webhooks.get().await?.fan_out(EVENTS_A_FAN_OUT).await? {}
    Ok(())
}

pub struct Courier {
    sender: Sender,
    slots: Mutex<HashMap<Id, Slots>>,
    freed: Arc<Notify>,
    /// Attempts that have ended. Each keeps its slot until it is recorded, which bounds them.
    unrecorded: Mutex<Vec<Attempted>>,
    recording: tokio::sync::Mutex<()>,
}

impl Courier {
    pub fn new(allow_private: bool) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            sender: Sender::new(allow_private)?,
            slots: Mutex::default(),
            freed: Arc::default(),
            unrecorded: Mutex::default(),
            recording: tokio::sync::Mutex::default(),
        }))
    }

    pub async fn round(self: Arc<Self>, app: Arc<App>) -> anyhow::Result<()> {
        let connection = app.store.webhooks.get().await?;
        let endpoints = connection.endpoints().await?;
        self.slots.lock().retain(|id, _| endpoints.iter().any(|endpoint| endpoint.id == *id));
        for endpoint in endpoints.into_iter().map(Arc::new) {
            let new_slots = || Slots::new(IN_FLIGHT_TO_AN_ENDPOINT, self.freed.clone());
            let slots = self.slots.lock().entry(endpoint.id.clone()).or_insert_with(new_slots).clone();
            if slots.free() == 0 {
                continue;
            }
            for delivery in connection.lease_deliveries(&endpoint.id, slots.free()).await? {
                let (courier, shared, endpoint) = (self.clone(), app.clone(), endpoint.clone());
                slots.spawn(&app, async move {
                    if let Err(error) = courier.deliver(&shared, &endpoint, &delivery).await {
                        tracing::warn!(%error, "some webhooks will be sent again");
                    }
                });
            }
        }
        drop(connection);
        _ = timeout(POLL_EVERY, self.freed.notified()).await;
        Ok(())
    }

    async fn deliver(&self, app: &App, endpoint: &Endpoint, delivery: &Delivery) -> Result<(), StoreError> {
        let error = self.sender.send(endpoint, &delivery.payload).await.err().map(|error| format!("{error:#}"));
        let (status, pause) = match (&error, pause_after(delivery.attempts)) {
            (None, _) => (DeliveryStatus::Delivered, Duration::ZERO),
            (Some(_), Some(pause)) => (DeliveryStatus::Pending, pause.mul_f64(rand::random_range(0.8..1.2))),
            (Some(_), None) => (DeliveryStatus::Dead, Duration::ZERO),
        };
        metrics::counter!("outcry_webhook_attempts_total", "status" => json_name(&status)).increment(1);
        let attempted = Attempted { delivery: delivery.id, number: delivery.attempts, status, pause, error };
        self.record(app, attempted).await
    }

    /// Attempts that end during one commit share the next.
    async fn record(&self, app: &App, attempted: Attempted) -> Result<(), StoreError> {
        let delivery = attempted.delivery;
        self.unrecorded.lock().push(attempted);
        let _turn = self.recording.lock().await;
        if self.unrecorded.lock().iter().all(|attempted| attempted.delivery != delivery) {
            return Ok(());
        }
        let attempts = std::mem::take(&mut *self.unrecorded.lock());
        app.store.webhooks.get().await?.record_attempts(&attempts).await
    }
}
