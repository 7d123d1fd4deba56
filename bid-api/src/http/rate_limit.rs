//! How often one person may call.

use std::num::NonZeroU32;

use governor::{DefaultKeyedRateLimiter, Quota};
use outcry_shared::service::{
    http::Problem,
    tokens::{Claims, Role},
};

use crate::rules::caller::Subject;

pub struct RateLimit(Option<(NonZeroU32, DefaultKeyedRateLimiter<Subject>)>);

impl RateLimit {
    pub fn new(per_second: u32) -> Self {
        Self(NonZeroU32::new(per_second).map(|rate| {
            let quota = Quota::per_second(rate).allow_burst(rate.saturating_add(rate.get()));
            (rate, DefaultKeyedRateLimiter::keyed(quota))
        }))
    }

    /// An admin's token is the site's own back end, which speaks for everyone.
    pub fn check(&self, caller: &Claims) -> Result<(), Problem> {
        match &self.0 {
            Some((rate, limiter)) if !caller.has(Role::Admin) && limiter.check_key(&caller.subject).is_err() => {
                metrics::counter!("outcry_refusals_total", "reason" => "rate_limited").increment(1);
                Err(Problem::rate_limited(format!("one person may send {rate} requests a second"), 1))
            }
            _ => Ok(()),
        }
    }

    /// Frees the memory of people who have gone quiet.
    pub fn forget_idle(&self) {
        if let Some((_, limiter)) = &self.0 {
            limiter.retain_recent();
            limiter.shrink_to_fit();
        }
    }
}
