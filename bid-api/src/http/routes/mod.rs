//! One module for each group of routes. A handler's doc comment and attribute are its part of the OpenAPI description.

mod auctions;
mod audit;
pub mod bids;
mod buyers;
mod closing;
mod groups;
mod large_answers;
mod orders;
mod purchases;
mod sales;
mod staff;
mod webhooks;

use std::sync::Arc;

use axum::{
    http::{HeaderMap, StatusCode},
    middleware::map_response_with_state,
    response::Response,
};
use outcry_shared::service::http::with_etag;
use serde::Serialize;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{app::App, rules::retry::Answer};

pub fn all() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(auctions::time))
        .routes(routes!(auctions::create_auctions, auctions::list_auctions))
        .routes(routes!(auctions::read_auction, staff::edit_auction))
        .routes(routes!(bids::place_bid, bids::read_history))
        .routes(routes!(bids::my_auctions))
        .routes(routes!(staff::cancel_auction))
        .routes(routes!(staff::extend_auction))
        .routes(routes!(groups::read_group, groups::put_group, groups::edit_group))
        .routes(routes!(staff::cancel_group))
        .routes(routes!(staff::extend_group))
        .routes(routes!(staff::void_bid))
        .routes(routes!(buyers::list_bidders))
        .routes(routes!(buyers::list_raises))
        .routes(routes!(buyers::block_buyer, buyers::unblock_buyer))
        .routes(routes!(buyers::list_blocks))
        .routes(routes!(buyers::store_payment_method, buyers::read_payment_method, buyers::remove_payment_method))
        .routes(routes!(orders::list_orders))
        .routes(routes!(orders::read_order))
        .routes(routes!(orders::resolve_order))
        .routes(routes!(orders::retry_order))
        .routes(routes!(sales::create_sale, sales::list_sales))
        .routes(routes!(sales::read_sale))
        .routes(routes!(sales::cancel_sale))
        .routes(routes!(sales::read_stock))
        .routes(routes!(purchases::buy))
        .routes(routes!(webhooks::create_webhook, webhooks::list_webhooks))
        .routes(routes!(webhooks::delete_webhook))
        .routes(routes!(webhooks::list_deliveries))
        .routes(routes!(webhooks::redeliver))
        .routes(routes!(closing::read_closing, closing::set_closing))
        .routes(routes!(audit::read_audit_log))
        .layer(map_response_with_state(Arc::default(), large_answers::bound))
}

/// A public read, which a cache may keep only if it asks again each time.
fn public(request: &HeaderMap, body: &impl Serialize) -> Response {
    with_etag(request, "application/json", "no-cache", serde_json::to_vec(body).expect("an answer is plain data"))
}

fn creation_status(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}

/// An answer that can be stored under an idempotency key.
fn answer(status: StatusCode, body: &impl Serialize) -> Answer {
    let body = serde_json::to_string(body).expect("an answer is plain data");
    Answer { status: status.as_u16(), body, replayed: false }
}
