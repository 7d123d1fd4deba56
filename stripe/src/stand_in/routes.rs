//! Stripe's four routes, and the stand-in's own under `/stand-in`.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    http::{HeaderMap, StatusCode, header},
    routing::{get, post},
};
use outcry_shared::service::http::Problem;
use tokio::time::sleep;

use super::{Behaviour, Fault, Shared, Step, account::Request, answer::Answer};
use crate::Call;

const MAX_BODY_BYTES: usize = 4096;
const MAX_KEY_BYTES: usize = 255;

/// Longer than any caller waits.
const SILENCE: Duration = Duration::from_secs(3600);

type App = State<Arc<Shared>>;

pub(super) fn router(shared: Arc<Shared>) -> Router {
    let stripe = |call| {
        async move |State(shared): App, intent: Option<Path<String>>, headers: HeaderMap, body: Bytes| {
            let request = read(call, intent.map(|path| path.0).unwrap_or_default(), &headers, &body)?;
            respond(shared, request).await
        }
    };
    Router::new()
        .route("/v1/payment_intents", post(stripe(Call::Create)))
        .route("/v1/payment_intents/{id}", get(stripe(Call::Retrieve)))
        .route("/v1/payment_intents/{id}/confirm", post(stripe(Call::Confirm)))
        .route("/v1/payment_intents/{id}/cancel", post(stripe(Call::Cancel)))
        .route("/stand-in/ledger", get(async |app: App| Json(app.account.lock().intents.ledger.clone())))
        .route("/stand-in/behaviour", get(async |app: App| Json(app.account.lock().behaviour)).put(set_behaviour))
        .route("/stand-in/forget-keys", post(async |app: App| app.account.lock().forget_keys()))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(shared)
}

fn read(call: Call, intent: String, headers: &HeaderMap, body: &[u8]) -> Result<Request, Answer> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let secret = text(header::AUTHORIZATION.as_str()).and_then(|value| value.strip_prefix("Bearer ")).unwrap_or("");
    if !secret.starts_with("sk_") && !secret.starts_with("rk_") {
        let message = format!("Invalid API key: {secret:.8}***");
        return Err(Answer::plain_error(StatusCode::UNAUTHORIZED, "invalid_request_error", None, &message));
    }
    let key = text("idempotency-key").filter(|_| call != Call::Retrieve).map(str::to_owned);
    if key.as_ref().is_some_and(|key| key.len() > MAX_KEY_BYTES) {
        let message = "The idempotency key is too long.";
        return Err(Answer::plain_error(StatusCode::BAD_REQUEST, "invalid_request_error", None, message));
    }
    Ok(Request { call, intent, key, form: url::form_urlencoded::parse(body).into_owned().collect() })
}

async fn respond(shared: Arc<Shared>, request: Request) -> Result<Answer, Answer> {
    let plan = shared.account.lock().admit(&request)?;
    // A task of its own, because Stripe carries on when its caller hangs up.
    let work = tokio::spawn(async move {
        shared.holds.pass(request.call, Step::Before).await;
        if !plan.latency.is_zero() {
            sleep(plan.latency).await;
        }
        let answer = shared.account.lock().execute(&request, plan.fault);
        shared.holds.pass(request.call, Step::After).await;
        answer
    });
    if plan.fault == Some(Fault::Silence) {
        sleep(SILENCE).await;
    }
    work.await.map_err(|_| Answer::plain_error(StatusCode::SERVICE_UNAVAILABLE, "api_error", None, "Stopping."))
}

async fn set_behaviour(app: App, Json(behaviour): Json<Behaviour>) -> Result<Json<Behaviour>, Problem> {
    if !behaviour.has_valid_rates() {
        return Err(Problem::invalid_request("a rate is a chance from 0 to 1, such as 0.09 for 9%"));
    }
    app.account.lock().set_behaviour(behaviour);
    Ok(Json(behaviour))
}
