use std::time::Duration;

pub const DEFAULT_URL: &str = "https://api.stripe.com";

/// Has no `Debug`, since it holds the key.
#[derive(Clone)]
pub struct Settings {
    pub url: String,
    pub secret_key: String,
    /// For one request, and apart from that for its wait under `limit`.
    pub deadline: Duration,
    /// For this client and its clones. Processes that share a Stripe account must share out its limit.
    pub limit: Option<RateLimit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub total_per_second: u32,
    pub endpoint_per_second: u32,
}

/// Stripe's limits in live mode: <https://docs.stripe.com/rate-limits>.
impl Default for RateLimit {
    fn default() -> Self {
        Self { total_per_second: 100, endpoint_per_second: 25 }
    }
}

impl Settings {
    pub fn new(url: &str, secret_key: &str) -> Self {
        Self {
            url: url.to_owned(),
            secret_key: secret_key.to_owned(),
            deadline: Duration::from_secs(30),
            limit: Some(RateLimit::default()),
        }
    }
}
