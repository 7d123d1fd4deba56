//! Buying in a flash sale.

use std::time::Duration;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use outcry_shared::{service::http::Problem, wire::Id};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    actions::purchase::{Purchase, purchase},
    http::{
        body::Body,
        extract::{Api, Caller, IdempotencyKey, Named},
    },
    rules::{
        order::Order,
        refusal::Refusal,
        retry::{Answer, Retryable},
    },
};

const MAX_WAIT_SECONDS: u64 = 30;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOrder {
    #[schema(minimum = 1, default = 1)]
    quantity: Option<u64>,
}

/// Buy
///
/// The answer is sent once the order is committed; it is charged afterwards. After a 503 or a lost answer, send the
/// same request with the same key: it makes at most one order. Needs the `buyer` role.
#[utoipa::path(
    post, path = "/v1/sales/{id}/orders", tag = "sales", security(("token" = [])),
    params(
        ("id" = Id, Path), IdempotencyKey,
        ("Prefer" = Option<String>, Header,
            description = "`wait=N` waits up to N seconds, 30 at most, for the order to settle"),
    ),
    request_body = Option<NewOrder>,
    responses(
        (status = 202, description = "The order, which is not settled yet", body = Order),
        (status = 200, description = "The order, settled within the wait: read its `status`", body = Order),
        (status = 409, description = "`sale_not_live`, `sold_out`, `buyer_limit`, `no_payment_method` or \
            `idempotency_key_reused`"),
    )
)]
pub async fn buy(
    State(app): Api,
    Caller(caller): Caller,
    IdempotencyKey(key): IdempotencyKey,
    Named(sale): Named<Id>,
    headers: HeaderMap,
    Body(NewOrder { quantity }): Body<NewOrder>,
) -> Result<Response, Problem> {
    let quantity = quantity.unwrap_or(1);
    Refusal::unless(quantity > 0, "quantity: it must be 1 or more")?;
    let retry = Retryable::new(&caller.subject, &key, &[b"order", sale.as_str().as_bytes(), &quantity.to_le_bytes()]);
    let (id, answer) = purchase(&app, Purchase { caller, sale, quantity, retry, render: accepted }).await?;

    let location = [(header::LOCATION, format!("/v1/orders/{id}"))];
    let Some(seconds) = wait_seconds(&headers) else { return Ok((location, answer).into_response()) };
    let applied = [("preference-applied", format!("wait={seconds}"))];
    Ok(match app.waiting.outcome(&id, Duration::from_secs(seconds)).await {
        Some(order) => {
            let status = if order.status.is_settled() { StatusCode::OK } else { StatusCode::ACCEPTED };
            let replayed = answer.replayed.then_some([("idempotent-replayed", "true")]);
            (status, location, applied, replayed, Json(order)).into_response()
        }
        None => (location, applied, answer).into_response(),
    })
}

fn accepted(order: &Order) -> Answer {
    super::answer(StatusCode::ACCEPTED, order)
}

/// RFC 7240: preferences come in lists, in any letter case, and one that is not understood is ignored.
fn wait_seconds(headers: &HeaderMap) -> Option<u64> {
    let preferences =
        headers.get_all("prefer").iter().filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    let (_, seconds) = (preferences.filter_map(|preference| preference.split(';').next()?.split_once('=')))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("wait"))?;
    Some(seconds.trim().trim_matches('"').parse::<u64>().ok()?.min(MAX_WAIT_SECONDS)).filter(|&seconds| seconds > 0)
}
