//! Routes, and the shapes and status codes of their requests and answers.

mod body;
mod extract;
mod list;
mod lot_edit;
mod lot_shapes;
mod openapi;
mod problems;
mod rate_limit;
mod routes;

use std::sync::Arc;

use axum::{Router, middleware::from_fn_with_state};
use outcry_shared::service::http::Problem;
pub use rate_limit::RateLimit;
pub use routes::bids::answer_bid;

use crate::app::App;

pub fn router(app: Arc<App>) -> Router {
    let (routes, description) = routes::all().split_for_parts();
    let cors = app.options.cors.layer();
    let limit = from_fn_with_state(app.clone(), rate_limit::limit);
    routes
        .with_state(app)
        .merge(openapi::router(&description))
        .fallback(Problem::no_route)
        .method_not_allowed_fallback(Problem::wrong_method)
        .layer(limit)
        .layer(cors)
}
