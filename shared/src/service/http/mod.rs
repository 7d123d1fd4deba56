//! HTTP serving: TLS, limits, errors, CORS, and handing a socket to its handler.

mod accept;
mod client;
mod client_address;
mod connection;
mod cors;
mod etag;
mod eviction;
mod listener;
mod opening;
mod problem;
mod proxy_header;
mod stream;
mod take_over;

pub use accept::serve;
pub(super) use accept::serve_reserved;
pub use client::client;
pub use client_address::ClientAddress;
pub use cors::CorsOptions;
pub use etag::with_etag;
pub use listener::{Listener, ListenerOptions, bind};
pub use problem::Problem;
pub use take_over::{BareSocket, TakeOver};
