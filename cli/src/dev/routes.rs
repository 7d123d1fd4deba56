//! `/demo/…`: identities, their tokens and the gateway's figures.
//!
//! Anyone who can call these is an admin, so they answer only pages that this server itself sent.

use std::time::Duration;

use axum::extract::rejection::JsonRejection;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, header, uri::Authority};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use outcry_shared::service::http::Problem;
use outcry_shared::service::tokens::{Claims, TokenOptions};
use outcry_shared::wire::excerpt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{gateway_status::GatewayStatus, identities::IDENTITIES};

const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone)]
struct Demo {
    keys: TokenOptions,
    gateways: GatewayStatus,
    stocked: CancellationToken,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    subject: String,
}

/// Identities are held back until `stocked`, so a script can wait on them for the demo to be ready.
pub fn router(keys: TokenOptions, admin_urls: &[String], stocked: CancellationToken) -> anyhow::Result<Router> {
    Ok(Router::new()
        .route("/demo/identities", get(identities))
        .route("/demo/tokens", post(token))
        .route("/demo/status", get(status))
        .method_not_allowed_fallback(Problem::wrong_method)
        .route_layer(from_fn(only_for_own_pages))
        .with_state(Demo { keys, gateways: GatewayStatus::new(admin_urls)?, stocked }))
}

async fn identities(State(demo): State<Demo>) -> Json<Value> {
    demo.stocked.cancelled().await;
    Json(json!({ "items": IDENTITIES }))
}

async fn token(
    State(demo): State<Demo>,
    body: Result<Json<TokenRequest>, JsonRejection>,
) -> Result<Json<Value>, Problem> {
    let Json(TokenRequest { subject }) = body.map_err(|rejection| Problem::invalid_request(rejection.body_text()))?;
    let identity = IDENTITIES.iter().find(|identity| identity.subject == subject);
    let identity =
        identity.ok_or_else(|| Problem::not_found(format!("{} is not a demo identity", excerpt(&subject))))?;
    let token = demo.keys.sign(&Claims::new(identity.subject, identity.roles, TOKEN_LIFETIME));
    Ok(Json(json!({ "token": token.expect("the key was checked at the start") })))
}

async fn status(State(demo): State<Demo>) -> Result<Json<Value>, Problem> {
    demo.gateways.read().await.map(Json).ok_or_else(|| Problem::overloaded("no gateway's admin port answered", 1))
}

async fn only_for_own_pages(request: Request, next: Next) -> Result<Response, Problem> {
    if !is_from_own_page(request.headers()) {
        return Err(Problem::forbidden("demo routes answer only this server's own pages, at localhost or 127.0.0.1"));
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// A site that points its own name at 127.0.0.1 shares an origin with us, but its name is still in `Host`.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        let is_loopback = ["localhost", "127.0.0.1", "[::1]"].iter().any(|name| host.host().eq_ignore_ascii_case(name));
        let is_own = |origin: &HeaderValue| ["http", "https"].iter().any(|it| *origin == *format!("{it}://{host}"));
        is_loopback && headers.get(header::ORIGIN).is_none_or(is_own)
    })
}
