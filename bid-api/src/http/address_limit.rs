//! How often one address may call without a valid token.

use std::{
    net::IpAddr,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use governor::{DefaultKeyedRateLimiter, Quota};
use outcry_shared::service::{
    http::{ClientAddress, Problem},
    tokens::Verifier,
};

use crate::app::App;

/// Room for a carrier's phones behind one address, or 50 gateways reading at their full budget.
const DEFAULT_PER_SECOND: u32 = 500;

/// Addresses that have gone quiet are forgotten after this many requests.
const FORGET_EVERY: u32 = 1 << 16;

pub struct AddressLimit {
    limiter: Option<(NonZeroU32, DefaultKeyedRateLimiter<IpAddr>)>,
    limits_private_addresses: bool,
    verifier: Verifier,
    requests: AtomicU32,
}

impl AddressLimit {
    pub fn new(app: &App) -> Arc<Self> {
        let chosen = app.options.address_rate_limit;
        let limiter = NonZeroU32::new(chosen.unwrap_or(DEFAULT_PER_SECOND)).map(|rate| {
            (rate, DefaultKeyedRateLimiter::keyed(Quota::per_second(rate).allow_burst(rate.saturating_add(rate.get()))))
        });
        let (verifier, requests) = (app.verifier.clone(), AtomicU32::new(0));
        Arc::new(Self { limiter, limits_private_addresses: chosen.is_some(), verifier, requests })
    }
}

pub async fn check(State(limit): State<Arc<AddressLimit>>, request: Request, next: Next) -> Result<Response, Problem> {
    // A gateway in this process has no address.
    let client = request.extensions().get::<ClientAddress>().copied();
    if let Some(client) = client.filter(|client| limit.limits_private_addresses || client.is_public())
        && let Some((rate, limiter)) = &limit.limiter
        && limit.verifier.verify_request(request.headers()).await.is_err()
    {
        if limit.requests.fetch_add(1, Ordering::Relaxed) % FORGET_EVERY == 0 {
            limiter.retain_recent();
        }
        if limiter.check_key(&client.subscriber()).is_err() {
            metrics::counter!("outcry_refusals_total", "reason" => "address").increment(1);
            let detail = format!("one address may send {rate} requests a second without a valid token");
            return Err(Problem::rate_limited(detail, 1));
        }
    }
    Ok(next.run(request).await)
}
