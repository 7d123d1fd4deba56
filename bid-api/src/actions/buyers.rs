//! Blocking a buyer, and storing how they pay.

use serde_json::json;

use super::Error;
use crate::{
    app::App,
    rules::{
        caller::{Staff, Subject},
        event::{Event, EventType},
    },
    store::{Block, Changes, PaymentMethod},
};

/// An admin's block holds everywhere, and a seller's on their own goods. Bids that were taken before it stand.
pub async fn block(app: &App, staff: &Staff, buyer: Subject, reason: Option<String>) -> Result<(), Error> {
    let block = Block { buyer, seller: staff.only_seller(), reason, at: app.clock.now() };
    let mut changes = Changes::default();
    changes.block(&block);
    let data = json!({ "buyer": block.buyer, "seller": block.seller, "reason": block.reason });
    commit(app, changes, EventType::BuyerBlocked, &staff.subject, data).await
}

/// An admin may name the seller whose block is to go.
pub async fn unblock(app: &App, staff: &Staff, buyer: Subject, seller: Option<Subject>) -> Result<(), Error> {
    seller.iter().try_for_each(|seller| staff.may_touch(seller))?;
    let seller = seller.or_else(|| staff.only_seller());
    let transaction = app.store.writes.get().await?.begin().await?;
    let mut changes = Changes::default();
    if transaction.unblock(&buyer, &seller).await? {
        let data = json!({ "buyer": buyer, "seller": seller });
        changes.record(Event::new(EventType::BuyerUnblocked, transaction.now, data).by(&staff.subject));
    }
    Ok(transaction.commit(changes).await?)
}

pub async fn set_payment_method(
    app: &App,
    admin: &Subject,
    buyer: &Subject,
    method: Option<&PaymentMethod>,
) -> Result<(), Error> {
    let mut changes = Changes::default();
    changes.set_payment_method(buyer, method);
    let kind = if method.is_some() { EventType::PaymentMethodStored } else { EventType::PaymentMethodRemoved };
    commit(app, changes, kind, admin, json!({ "buyer": buyer })).await
}

async fn commit(
    app: &App,
    mut changes: Changes,
    kind: EventType,
    actor: &Subject,
    data: serde_json::Value,
) -> Result<(), Error> {
    let transaction = app.store.writes.get().await?.begin().await?;
    changes.record(Event::new(kind, transaction.now, data).by(actor));
    Ok(transaction.commit(changes).await?)
}
