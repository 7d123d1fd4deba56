//! Changing an order's status. Every change is made under the order's lock, so its units are released once.

use outcry_shared::wire::{Id, Timestamp};
use serde::Serialize;

use super::{Error, charge::stop_charging};
use crate::{
    app::App,
    rules::{
        caller::Subject,
        event::{Event, EventType},
        order::{Order, OrderStatus},
        refusal::Refusal,
        settlement::Finding,
        spelling::json_name,
    },
    store::{Changes, LEASE, Pool},
};

/// An admin who is changing an order, and why.
#[derive(Clone, Copy)]
pub struct Intervention<'a> {
    pub admin: &'a Subject,
    pub note: Option<&'a str>,
}

/// Records what a worker found.
pub async fn conclude(app: &App, leased: &Order, finding: Finding) -> Result<(), Error> {
    change(&app.store.charges, &leased.id, None, concluding(leased, finding)).await.map(drop)
}

fn concluding(leased: &Order, finding: Finding) -> impl FnOnce(&mut Order, Timestamp) -> Result<(), Refusal> {
    move |order, now| {
        order.conclude(leased, finding, now);
        Ok(())
    }
}

pub async fn retry(app: &App, id: &Id, by: Intervention<'_>) -> Result<Order, Error> {
    change(&app.store.writes, id, Some(by), Order::retry).await
}

/// Settles an order on an admin's word, once Stripe can no longer charge it. Repeating it changes nothing.
pub async fn resolve(app: &App, id: &Id, status: OrderStatus, by: Intervention<'_>) -> Result<Order, Error> {
    // Audited here too, since a worker may be the one to finish it.
    let leased = change(&app.store.writes, id, Some(by), |order, now| order.resolve(status, now, LEASE)).await?;
    if leased.status == status {
        return Ok(leased);
    }
    let finding = stop_charging(app, &leased, Finding::resolved(status)).await;
    let order = change(&app.store.writes, id, Some(by), concluding(&leased, finding)).await?;
    if order.status != status {
        order.require_open()?;
        return Err(Error::Overloaded(
            "Stripe has not said that the order's charge is canceled; the order is resolved once it does",
        ));
    }
    Ok(order)
}

async fn change(
    pool: &Pool,
    id: &Id,
    by: Option<Intervention<'_>>,
    change: impl FnOnce(&mut Order, Timestamp) -> Result<(), Refusal>,
) -> Result<Order, Error> {
    let (transaction, before) = pool.get().await?.lock_order(id).await?;
    let before = before.ok_or_else(|| Refusal::not_found("order", id))?;
    let mut order = before.clone();
    change(&mut order, transaction.now)?;
    if order == before {
        return Ok(order);
    }

    let mut changes = Changes::default();
    changes.update_order(&order, before.version);
    let is_news = order.version != before.version;
    match by {
        Some(by) => changes.record(intervened(&order, by, transaction.now)),
        None if is_news => changes.record(Event::of_order(&order, transaction.now)),
        None => {}
    }
    if let Some(sale) = order.sale.as_ref().filter(|_| order.status.is_released() && !before.status.is_released()) {
        changes.release_units(sale, order.quantity);
    }
    transaction.commit(changes).await?;
    if is_news {
        metrics::counter!("outcry_order_changes_total", "status" => json_name(&order.status)).increment(1);
    }
    Ok(order)
}

fn intervened(order: &Order, Intervention { admin, note }: Intervention<'_>, now: Timestamp) -> Event {
    #[derive(Serialize)]
    struct Noted<'a> {
        #[serde(flatten)]
        order: &'a Order,
        note: Option<&'a str>,
    }
    Event::new(EventType::OrderUpdated, now, Noted { order, note }).about(order.item()).by(admin)
}
