//! The fleet of `compose.yaml` as local processes, behind the nginx configuration that is shipped.

mod fleet;
mod prometheus;
mod proxy;
mod server;
mod topology;

pub use fleet::{Fleet, Settings};
pub use prometheus::Prometheus;
pub use proxy::Proxy;
pub use server::Server;
pub use topology::{BID_APIS, GATEWAYS, Link, Node};
