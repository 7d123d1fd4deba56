//! The fleet of `compose.yaml` as local processes, behind the HAProxy or nginx configuration that is shipped.

mod fleet;
mod haproxy;
mod nginx;
mod prometheus;
mod proxy;
mod server;
mod topology;

pub use fleet::{Fleet, Settings};
pub use nginx::Pages;
pub use prometheus::Prometheus;
pub use proxy::{Front, GATEWAY_HOST, Proxy};
pub use server::Server;
pub use topology::{BID_APIS, GATEWAYS, Link, Node};
