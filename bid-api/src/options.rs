use std::{net::SocketAddr, time::Duration};

use outcry_shared::service::{
    http::{CorsOptions, ListenerOptions},
    redis::RedisOptions,
    tokens::TokenOptions,
};
use outcry_stripe::{RateLimit, Settings, Stripe};

use crate::store::DatabaseOptions;

/// Decide bids, close auctions, run flash sales and settle orders
#[derive(Clone, clap::Parser)]
pub struct Options {
    /// Address for the API
    #[arg(long, env = "OUTCRY_LISTEN", default_value = "127.0.0.1:8081", value_name = "ADDRESS")]
    pub listen: SocketAddr,

    #[command(flatten)]
    pub listener: ListenerOptions,

    /// Address for /healthz, /readyz and /metrics
    #[arg(long, env = "OUTCRY_ADMIN_LISTEN", default_value = "127.0.0.1:9091", value_name = "ADDRESS")]
    pub admin_listen: SocketAddr,

    #[command(flatten)]
    pub database: DatabaseOptions,

    #[command(flatten)]
    pub redis: RedisOptions,

    #[command(flatten)]
    pub tokens: TokenOptions,

    #[command(flatten)]
    pub cors: CorsOptions,

    /// Requests a second that one person may send to this process, in bursts of twice as many. 0 lifts the limit.
    /// Admins are exempt
    #[arg(long, env = "OUTCRY_USER_RATE_LIMIT", default_value_t = 100, value_name = "N")]
    pub user_rate_limit: u32,

    /// Requests a second without a valid token from one address or IPv6 /64, in bursts of twice as many. 0 lifts the
    /// limit [default: 500 from a public address, any from a private one]
    #[arg(long, env = "OUTCRY_ADDRESS_RATE_LIMIT", value_name = "N")]
    pub address_rate_limit: Option<u32>,

    /// Bids that may wait for the database. Others get 503 at once, and reads do from half as many
    #[arg(long, env = "OUTCRY_MAX_WAITING_BIDS", default_value_t = 2048, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_waiting_bids: u32,

    /// Orders of one flash sale that may wait for their charge. Further buyers get 503
    #[arg(long, env = "OUTCRY_MAX_QUEUED_ORDERS", default_value_t = 5000, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_queued_orders: u32,

    /// Stripe's secret key. Without one, orders wait for the site to collect. Prefer the variable: other users can
    /// see a command line
    #[arg(long, env = "OUTCRY_STRIPE_KEY", hide_env_values = true, value_name = "KEY")]
    pub stripe_key: Option<String>,

    /// Address of Stripe's API
    #[arg(long, env = "OUTCRY_STRIPE_URL", default_value = outcry_stripe::DEFAULT_URL, value_name = "URL")]
    pub stripe_url: String,

    /// Calls a second that this process may make to Stripe, a quarter of them to any one endpoint. Divide the
    /// account's limit between the bid APIs. 0 lifts the limit
    #[arg(long, env = "OUTCRY_STRIPE_RATE_LIMIT", default_value_t = 100, value_name = "N")]
    pub stripe_rate_limit: u32,

    /// Seconds to wait for Stripe's answer before a call's outcome counts as unknown
    #[arg(long, env = "OUTCRY_STRIPE_TIMEOUT_SECONDS", default_value_t = 30, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=600))]
    pub stripe_timeout_seconds: u64,

    /// Let webhooks go to loopback, private and link-local addresses
    #[arg(long, env = "OUTCRY_ALLOW_PRIVATE_WEBHOOKS", value_parser = clap::builder::BoolishValueParser::new())]
    pub allow_private_webhooks: bool,
}

impl Options {
    /// An empty key, as an unset variable in a template gives, means no provider.
    pub(crate) fn stripe(&self) -> anyhow::Result<Option<Stripe>> {
        let Some(key) = self.stripe_key.as_deref().map(str::trim).filter(|key| !key.is_empty()) else {
            return Ok(None);
        };
        let total_per_second = self.stripe_rate_limit;
        let limit = RateLimit { total_per_second, endpoint_per_second: total_per_second.div_ceil(4) };
        let settings = Settings {
            deadline: Duration::from_secs(self.stripe_timeout_seconds),
            limit: (total_per_second > 0).then_some(limit),
            ..Settings::new(&self.stripe_url, key)
        };
        Stripe::new(settings).map(Some)
    }
}
