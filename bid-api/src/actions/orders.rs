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
    store::{Changes, Connection, LEASE, Pool, StoreError},
};

/// An admin who is changing an order, and why.
#[derive(Clone, Copy)]
pub struct Intervention<'a> {
    pub admin: &'a Subject,
    pub note: Option<&'a str>,
}

/// It is run again if the order or its sale was locked.
trait Change: Fn(&mut Order, Timestamp) -> Result<(), Refusal> {}

impl<F: Fn(&mut Order, Timestamp) -> Result<(), Refusal>> Change for F {}

/// Records what a worker found.
pub async fn conclude(app: &App, leased: &Order, finding: Finding) -> Result<(), Error> {
    // Giving units back locks the sale, and one that stays locked must not take every connection.
    let releases = matches!(finding, Finding::NotCharged(status, _) if status.is_released());
    let row = leased.sale.as_ref().filter(|_| releases).unwrap_or(&leased.id);
    let change = concluding(leased, finding);
    app.store.charges.with_row(row, |connection| try_change(connection, &leased.id, None, &change)).await??;
    Ok(())
}

fn concluding(leased: &Order, finding: Finding) -> impl Change {
    move |order: &mut Order, now| {
        order.conclude(leased, finding.clone(), now);
        Ok(())
    }
}

pub async fn retry(app: &App, id: &Id, by: Intervention<'_>) -> Result<Order, Error> {
    change(&app.store.writes, id, Some(by), Order::retry).await
}

/// Settles an order on an admin's word, once Stripe can no longer charge it. Repeating it changes nothing.
pub async fn resolve(app: &App, id: &Id, status: OrderStatus, by: Intervention<'_>) -> Result<Order, Error> {
    // Audited here too, since a worker may be the one to finish it.
    let leased =
        change(&app.store.writes, id, Some(by), |order: &mut Order, now| order.resolve(status, now, LEASE)).await?;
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

async fn change(pool: &Pool, id: &Id, by: Option<Intervention<'_>>, change: impl Change) -> Result<Order, Error> {
    Ok(pool.with_row(id, |connection| try_change(connection, id, by, &change)).await??)
}

async fn try_change(
    connection: Connection,
    id: &Id,
    by: Option<Intervention<'_>>,
    change: &impl Change,
) -> Result<Result<Order, Refusal>, StoreError> {
    let (transaction, before) = connection.lock_order(id).await?;
    let Some(before) = before else { return Ok(Err(Refusal::not_found("order", id))) };
    let mut order = before.clone();
    if let Err(refusal) = change(&mut order, transaction.now) {
        return Ok(Err(refusal));
    }
    if order == before {
        return Ok(Ok(order));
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
    Ok(Ok(order))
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
