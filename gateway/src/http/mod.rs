//! The gateway's routes. A stream is checked and admitted here, and then handed to a shard.

pub mod admin;
mod poll;
mod query;
mod streams;

use std::{net::IpAddr, sync::Arc};

use axum::{
    Json, Router,
    http::{header, request::Parts},
    response::IntoResponse,
    routing::get,
};
use outcry_shared::{
    service::http::{ClientAddress, CorsOptions, Problem},
    wire::Timestamp,
};
use tokio_util::sync::CancellationToken;

use crate::{
    admission::{Gate, Refusal},
    hub::{Hub, Lease},
    shard::Shards,
};

/// What the routes share.
pub struct Gateway {
    pub hub: Arc<Hub>,
    pub gate: Arc<Gate>,
    pub shards: Shards,
    pub cors: CorsOptions,
    pub draining: CancellationToken,
}

impl Gateway {
    /// Follows the items that the request's query names.
    async fn lease(&self, request: &Parts) -> Result<Vec<Lease>, Problem> {
        Ok(self.hub.lease_items(query::items(&request.uri)?, client(request)).await?)
    }
}

fn client(request: &Parts) -> IpAddr {
    request.extensions.get::<ClientAddress>().expect("the server names the client of every request").0
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        // Spread, so that a refused crowd does not return as one.
        let retry_after_seconds = rand::random_range(1..=5);
        match refusal {
            Refusal::Full(..) => Self::overloaded(refusal.to_string(), retry_after_seconds),
            Refusal::AddressFull(..) => Self::rate_limited(refusal.to_string(), retry_after_seconds),
        }
    }
}

pub fn router(gateway: Arc<Gateway>, fallback: Option<Router>) -> Router {
    let cors = gateway.cors.layer();
    Router::new()
        .route("/v1/ws", get(streams::websocket))
        .route("/v1/sse", get(streams::sse))
        .route("/v1/poll", get(poll::poll))
        .route("/v1/time", get(time))
        .with_state(gateway)
        .merge(outcry_web::client_router())
        .method_not_allowed_fallback(Problem::wrong_method)
        .layer(cors.clone())
        // The fallback has its own rules on who may read it.
        .fallback_service(fallback.unwrap_or_else(|| Router::new().fallback(Problem::no_route).layer(cors)))
}

async fn time() -> impl IntoResponse {
    ([(header::CACHE_CONTROL, "no-store")], Json(serde_json::json!({ "now": Timestamp::now() })))
}
