//! One module for each group of routes. A handler's doc comment and attribute are its part of the OpenAPI description.

mod auctions;
pub mod bids;

use std::sync::Arc;

use axum::{http::HeaderMap, response::Response};
use outcry_shared::service::http::json_with_etag;
use serde::Serialize;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::app::App;

pub fn all() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(auctions::time))
        .routes(routes!(auctions::create_auctions, auctions::list_auctions))
        .routes(routes!(auctions::read_auction))
        .routes(routes!(bids::place_bid, bids::read_history))
        .routes(routes!(bids::my_auctions))
}

/// A public read, which a cache may keep only if it asks again each time.
fn public(request: &HeaderMap, body: &impl Serialize) -> Response {
    json_with_etag(request, "no-cache", serde_json::to_vec(body).expect("an answer is plain data"))
}
