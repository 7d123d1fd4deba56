//! Buying in a flash sale: reserved in Redis, then committed in Postgres, which checks everything again.
//!
//! Only an order is ever stored under its key. Stock comes back and queues drain, so a refusal may pass.

use std::sync::Arc;

use outcry_shared::{
    service::{redis::Session, tokens::Claims},
    wire::{Id, SaleStatus},
};

use super::{
    Error,
    gates::{KnownSale, known_sale},
};
use crate::{
    app::App,
    outbound::gate::{Admission, Gate},
    rules::{
        caller::may_buy,
        order::Order,
        refusal::Refusal,
        retry::{Answer, Remembered, Retryable},
        sale::Sale,
    },
    store::{Changes, StoreError},
};

pub struct Purchase {
    pub caller: Claims,
    pub sale: Id,
    pub quantity: u64,
    pub retry: Retryable,
    /// Makes the answer that is stored under the key.
    pub render: fn(&Order) -> Answer,
}

/// Gives the order's id, and an answer once the order is committed.
pub async fn purchase(app: &Arc<App>, request: Purchase) -> Result<(Id, Answer), Error> {
    let id = app.installation.sale_order_id(&request.sale, &request.retry.key);
    let retry = request.retry;
    let answer = match place(app, id.clone(), request).await {
        // These are decided before any look at the key, and a retry must still get its first answer.
        Err(error @ (Error::Refused(Refusal::Forbidden(_) | Refusal::NotFound(..)) | Error::RedisDown)) => {
            replay(app, retry).await?.ok_or(error)
        }
        answer => answer,
    };
    Ok((id, answer?))
}

async fn place(app: &Arc<App>, id: Id, request: Purchase) -> Result<Answer, Error> {
    let Purchase { caller, sale, quantity, retry, render } = request;
    let known = known_sale(app, &sale).await?;
    may_buy(&caller, &known.sale.terms.seller, false)?;
    let order = app.installation.purchase(id, &known.sale, caller.subject, quantity, app.clock.now())?;

    let (session, admission) = admit(app, &known, &order).await?;
    let refused = |code, error| {
        metrics::counter!("outcry_purchases_total", "outcome" => code).increment(1);
        Err(error)
    };
    match admission {
        Admission::Reserved => {}
        Admission::Known => {
            if let Some(first) = replay(app, retry).await? {
                return Ok(first);
            }
        }
        Admission::Missing => return Err(Error::RedisDown),
        Admission::NotLive => return refused("sale_not_live", Refusal::SaleNotLive.into()),
        Admission::BuyerLimit => return refused("buyer_limit", Refusal::BuyerLimit(known.sale.terms.per_buyer).into()),
        Admission::SoldOut => return refused("sold_out", Refusal::SoldOut.into()),
        Admission::QueueFull => {
            return refused("queue_full", Error::Overloaded("too many orders wait for their charge"));
        }
    }
    // On a task of its own, so that a buyer who hangs up does not leave the reservation to its deadline.
    let app = app.clone();
    let commit = tokio::spawn(async move { commit(&app, &session, &known.sale, order, retry, render).await });
    commit.await.unwrap_or_else(|_| Err(StoreError::Failed("a purchase was cut short".to_owned()).into()))
}

async fn admit(app: &Arc<App>, known: &Arc<KnownSale>, order: &Order) -> Result<(Session, Admission), Error> {
    let sale = &known.sale;
    let is_open = sale.terms.status_at(order.created_at) == SaleStatus::Open;
    for _ in 0..2 {
        let (session, build) = known.ready(app).await?;
        match Gate::new(&session, &sale.id).reserve(sale, order, is_open, app.options.max_queued_orders).await? {
            Admission::Missing => known.lost(build),
            admission => return Ok((session, admission)),
        }
    }
    Err(Error::RedisDown)
}

async fn commit(
    app: &App,
    session: &Session,
    sale: &Sale,
    order: Order,
    retry: Retryable,
    render: fn(&Order) -> Answer,
) -> Result<Answer, Error> {
    let (id, answer) = (order.id.clone(), render(&order));
    let mut changes = Changes::default();
    let first = Remembered { fingerprint: retry.fingerprint, answer: answer.clone() };
    changes.remember(retry.key, first, Some(sale.id.clone()));
    changes.take_units(&sale.id, &order);
    changes.add_order(order);

    let error = match app.store.purchases.get().await {
        Err(error) => error.into(),
        Ok(connection) => match connection.commit_at_once(changes).await {
            Ok(()) => {
                metrics::counter!("outcry_purchases_total", "outcome" => "ordered").increment(1);
                return Ok(answer);
            }
            // It may have been committed, so the reservation stays until it is checked against Postgres.
            Err(error @ StoreError::Unavailable(_)) => return Err(error.into()),
            Err(StoreError::Duplicate) => match replay(app, retry).await {
                Ok(Some(twins)) => return Ok(twins),
                // The order outlived its key, which happens only after the sale.
                Ok(None) => Refusal::SaleNotLive.into(),
                Err(error @ Error::Refused(_)) => error,
                Err(error) => return Err(error),
            },
            Err(StoreError::Refused(cause)) => match cause.as_str() {
                "blocked" => Refusal::BLOCKED.into(),
                "buyer_limit" => Refusal::BuyerLimit(sale.terms.per_buyer).into(),
                "sold_out" => Refusal::SoldOut.into(),
                _ => Refusal::SaleNotLive.into(),
            },
            Err(error) => error.into(),
        },
    };
    // If this fails too, the reservation's deadline gives the units back.
    _ = Gate::new(session, &sale.id).drop_reservation(&id).await;
    Err(error)
}

async fn replay(app: &App, retry: Retryable) -> Result<Option<Answer>, Error> {
    let first = app.store.reads.get().await?.remembered(retry.key).await?;
    Ok(first.map(|first| retry.replay(&first)).transpose()?)
}
