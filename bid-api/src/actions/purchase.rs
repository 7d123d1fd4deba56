//! Buying in a flash sale: reserved in Redis, then committed in Postgres, which checks everything again.
//! While the gate in Redis is being built or is full, a read of Postgres stands in for it.
//!
//! Only an order is ever stored under its key. Stock comes back and queues drain, so a refusal may pass.

use std::sync::Arc;

use outcry_shared::{
    service::{
        redis::{Session, is_out_of_memory},
        tokens::Claims,
    },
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

    if (known.was_refused(&order.buyer) || app.prover.is_closing_held())
        && let Some(first) = ask_postgres(app, &known, &order, retry).await?
    {
        return Ok(first);
    }

    let (session, admission) = admit(app, &known, &order).await?.unzip();
    let first = match admission {
        None => ask_postgres(app, &known, &order, retry).await?,
        Some(Admission::Reserved) => None,
        Some(Admission::Known) => replay(app, retry).await?,
        Some(Admission::Missing) => return Err(Error::RedisDown),
        Some(Admission::NotLive) => return Err(refuse(&known, &order, "sale_not_live")),
        Some(Admission::BuyerLimit) => return Err(refuse(&known, &order, "buyer_limit")),
        Some(Admission::SoldOut) => return Err(refuse(&known, &order, "sold_out")),
        Some(Admission::QueueFull) => return Err(refuse(&known, &order, "queue_full")),
    };
    if let Some(first) = first {
        return Ok(first);
    }
    // On a task of its own, so that a buyer who hangs up does not leave the reservation to its deadline.
    let app = app.clone();
    let commit = tokio::spawn(async move { commit(&app, session, &known, &order, retry, render).await });
    commit.await.unwrap_or_else(|_| Err(StoreError::Failed("a purchase was cut short".to_owned()).into()))
}

/// `None` if the gate cannot say.
async fn admit(app: &Arc<App>, known: &Arc<KnownSale>, order: &Order) -> Result<Option<(Session, Admission)>, Error> {
    let sale = &known.sale;
    let is_open = sale.terms.status_at(order.created_at) == SaleStatus::Open;
    for _ in 0..2 {
        let Some((session, build)) = known.ready(app).await? else { break };
        match Gate::new(&session, &sale.id).reserve(sale, order, is_open, app.options.max_queued_orders).await {
            Ok(Admission::Missing) => known.lost(build),
            Err(error) if is_out_of_memory(&error) => break,
            admission => return Ok(Some((session, admission?))),
        }
    }
    Ok(None)
}

/// Refuses what a commit would, without a lock or a write. What looks like an obstacle may be a retry's own order,
/// and then this gives its first answer.
async fn ask_postgres(app: &App, known: &KnownSale, order: &Order, retry: Retryable) -> Result<Option<Answer>, Error> {
    let obstacle = app.store.reads.get().await?.purchase_obstacle(order, app.options.max_queued_orders).await?;
    let Some(cause) = obstacle else { return Ok(None) };
    replay(app, retry).await?.map(Some).ok_or_else(|| refuse(known, order, &cause))
}

/// `cause` is the gate's, or the schema's `purchase_obstacle`'s.
fn refuse(known: &KnownSale, order: &Order, cause: &str) -> Error {
    let (outcome, error) = match cause {
        "blocked" => ("blocked", Refusal::BLOCKED.into()),
        "held" => ("held", Refusal::SalesHeld.into()),
        "no_payment_method" => ("no_payment_method", Refusal::NoPaymentMethod.into()),
        "buyer_limit" => ("buyer_limit", Refusal::BuyerLimit(known.sale.terms.per_buyer).into()),
        "sold_out" => ("sold_out", Refusal::SoldOut.into()),
        "queue_full" => ("queue_full", Error::Overloaded("too many orders wait for their charge")),
        _ => ("sale_not_live", Refusal::SaleNotLive.into()),
    };
    if matches!(outcome, "blocked" | "no_payment_method") {
        known.note_refusal(&order.buyer);
    }
    metrics::counter!("outcry_purchases_total", "outcome" => outcome).increment(1);
    error
}

/// `session` holds the order's reservation, if it has one.
async fn commit(
    app: &App,
    session: Option<Session>,
    known: &KnownSale,
    order: &Order,
    retry: Retryable,
    render: fn(&Order) -> Answer,
) -> Result<Answer, Error> {
    let (sale, answer) = (&known.sale.id, render(order));
    let committed = app.store.purchases.with_row(sale, |connection| {
        let mut changes = Changes::default();
        let first = Remembered { fingerprint: retry.fingerprint, answer: answer.clone() };
        changes.remember(retry.key, first, Some(sale.clone()));
        changes.take_units(sale, order);
        changes.add_order(order.clone());
        connection.commit_at_once(changes)
    });
    let error = match committed.await {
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
        Err(StoreError::Refused(cause)) => refuse(known, order, &cause),
        Err(error) => error.into(),
    };
    if let Some(session) = session {
        // If this fails too, the reservation's deadline gives the units back.
        _ = Gate::new(&session, sale).drop_reservation(&order.id).await;
    }
    Err(error)
}

async fn replay(app: &App, retry: Retryable) -> Result<Option<Answer>, Error> {
    let first = app.store.reads.get().await?.remembered(retry.key).await?;
    Ok(first.map(|first| retry.replay(&first)).transpose()?)
}
