//! The gateway's routes. A stream is checked and admitted here, and then handed to a shard.

pub mod admin;
mod poll;
mod query;
mod streams;

use std::sync::Arc;

use axum::{Json, Router, http::header, response::IntoResponse, routing::get};
use ipnet::IpNet;
use outcry_shared::{
    service::http::{CorsOptions, Problem},
    wire::{Item, Timestamp},
};
use tokio_util::sync::CancellationToken;

use crate::{
    admission::Gate,
    hub::{Hub, Lease},
    shard::Shards,
};

/// What the routes share.
pub struct Gateway {
    pub hub: Arc<Hub>,
    pub gate: Arc<Gate>,
    pub shards: Shards,
    pub cors: CorsOptions,
    pub trusted_proxies: Vec<IpNet>,
    pub draining: CancellationToken,
}

impl Gateway {
    fn lease(&self, items: Vec<Item>) -> Result<Vec<Lease>, Problem> {
        let leases = items.into_iter().map(|item| self.hub.lease_item(item));
        leases.collect::<Result<_, _>>().map_err(|full| Problem::overloaded(full.to_string(), retry_after_seconds()))
    }
}

/// Spread, so that a refused crowd does not return as one.
fn retry_after_seconds() -> u32 {
    rand::random_range(1..=5)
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
