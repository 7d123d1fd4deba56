//! HTTP serving: limits, errors, CORS, and handing a socket to its handler.

mod accept;
mod client;
mod connection;
mod cors;
mod etag;
mod problem;
mod take_over;

pub(super) use accept::serve_reserved;
pub use accept::{bind, serve};
pub use client::client;
pub use connection::Peer;
pub use cors::CorsOptions;
pub use etag::with_etag;
pub use problem::Problem;
pub use take_over::{BareSocket, TakeOver};
