//! How often one person may call, and one address without a valid token.

use std::{hash::Hash, net::IpAddr, num::NonZeroU32};

use axum::{extract::Request, middleware::Next, response::Response};
use governor::{DefaultKeyedRateLimiter, Quota};
use outcry_shared::service::{
    http::{ClientAddress, Problem},
    tokens::{Claims, Role},
};

use super::extract::Api;
use crate::{Options, rules::caller::Subject};

/// Room for a carrier's phones behind one address, or 50 gateways reading at their full budget.
const DEFAULT_PER_ADDRESS: u32 = 500;

pub struct RateLimit {
    people: Limiter<Subject>,
    addresses: Limiter<IpAddr>,
    limits_private_addresses: bool,
}

/// `None` is no limit.
struct Limiter<K: Hash + Eq + Clone>(Option<(NonZeroU32, DefaultKeyedRateLimiter<K>)>);

impl<K: Hash + Eq + Clone> Limiter<K> {
    fn new(per_second: u32) -> Self {
        Self(NonZeroU32::new(per_second).map(|rate| {
            let quota = Quota::per_second(rate).allow_burst(rate.saturating_add(rate.get()));
            (rate, DefaultKeyedRateLimiter::keyed(quota))
        }))
    }

    fn check(&self, key: &K, who: &str) -> Result<(), Problem> {
        match &self.0 {
            Some((rate, limiter)) if limiter.check_key(key).is_err() => {
                metrics::counter!("outcry_refusals_total", "reason" => "rate_limited").increment(1);
                Err(Problem::rate_limited(format!("{who} may send {rate} requests a second"), 1))
            }
            _ => Ok(()),
        }
    }

    fn forget_idle(&self) {
        if let Some((_, limiter)) = &self.0 {
            limiter.retain_recent();
            limiter.shrink_to_fit();
        }
    }
}

impl RateLimit {
    pub fn new(options: &Options) -> Self {
        Self {
            people: Limiter::new(options.user_rate_limit),
            addresses: Limiter::new(options.address_rate_limit.unwrap_or(DEFAULT_PER_ADDRESS)),
            limits_private_addresses: options.address_rate_limit.is_some(),
        }
    }

    /// An admin's token is the site's own back end, which speaks for everyone.
    pub fn check(&self, caller: &Claims) -> Result<(), Problem> {
        if caller.has(Role::Admin) { Ok(()) } else { self.people.check(&caller.subject, "one person") }
    }

    /// Frees the memory of people and addresses that have gone quiet.
    pub fn forget_idle(&self) {
        self.people.forget_idle();
        self.addresses.forget_idle();
    }
}

/// Charges every request, public reads too, to its person or else to its address. A person's `Claims` go with it.
pub async fn limit(app: Api, mut request: Request, next: Next) -> Result<Response, Problem> {
    // A gateway in this process has no address.
    let client = request.extensions().get::<ClientAddress>().copied();
    if let Some(claims) = app.verifier.verify_with_held_keys(request.headers()).await {
        app.rate_limit.check(&claims)?;
        request.extensions_mut().insert(claims);
    } else if let Some(client) = client.filter(|it| app.rate_limit.limits_private_addresses || it.is_public()) {
        app.rate_limit.addresses.check(&client.subscriber(), "without a valid token, one address")?;
    }
    Ok(next.run(request).await)
}
