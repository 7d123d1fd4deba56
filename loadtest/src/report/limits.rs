//! The thresholds that a run is held to. They travel in its report.

use serde::{Deserialize, Serialize};

use crate::options::{AuctionOptions, SaleOptions, Storm};

/// A poll's answer may be cached for this long.
const POLL_CACHE_MS: f64 = 1000.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// One whose histogram has no samples does not apply.
    pub latencies: Vec<LatencyLimit>,
    pub max_error_percent: f64,
    /// A sale has none: being sold out is no fault.
    pub max_refused_percent: Option<f64>,
    pub max_dropped: u64,
    pub min_accepted_per_second: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatencyLimit {
    pub name: String,
    pub percentile: f64,
    pub max_ms: f64,
}

impl LatencyLimit {
    /// Such as `bid answer p99`.
    pub(super) fn label(&self) -> String {
        let point = if self.percentile < 100.0 { format!("p{}", self.percentile) } else { "max".to_owned() };
        format!("{} {point}", super::table::label(&self.name))
    }
}

impl Limits {
    pub fn with_latency(mut self, name: &str, percentile: f64, max_ms: f64) -> Self {
        self.latencies.push(LatencyLimit { name: name.to_owned(), percentile, max_ms });
        self
    }

    pub(crate) fn of_auctions(options: &AuctionOptions) -> Self {
        // Bids made while a watcher was away are timed like any other, so a storm's allowance is added.
        let away_ms = if options.workload.storm == Storm::None { 0.0 } else { options.max_recovery_ms };
        let screen_ms = options.max_screen_p99_ms + away_ms;
        let poller_ms = screen_ms + options.workload.poll_seconds * 1000.0 + POLL_CACHE_MS;
        let counts = Self {
            max_error_percent: options.run.max_error_percent,
            max_refused_percent: Some(options.max_refused_percent),
            max_dropped: options.max_dropped,
            ..Self::default()
        };
        counts
            .with_latency("join", 99.0, options.max_join_p99_ms)
            .with_latency("bid_answer", 99.0, options.run.max_answer_p99_ms)
            .with_latency("bid_to_screen", 99.0, screen_ms)
            .with_latency("close_to_screen", 100.0, options.max_close_ms + away_ms)
            .with_latency("recovery", 100.0, options.max_recovery_ms)
            .with_latency("bid_to_screen_poll", 99.0, poller_ms)
            .with_latency("poll_answer", 99.0, options.run.max_answer_p99_ms)
    }

    /// A synchronous answer is the fulfilment, and is held to that limit.
    pub(crate) fn of_sale(options: &SaleOptions) -> Self {
        let (max_error_percent, min_accepted_per_second) =
            (options.run.max_error_percent, options.min_orders_per_second);
        Self { max_error_percent, min_accepted_per_second, ..Self::default() }
            .with_latency("queued_answer", 99.0, options.run.max_answer_p99_ms)
            .with_latency("queued_fulfilment", 95.0, options.max_fulfilment_p95_ms)
            .with_latency("synchronous_fulfilment", 95.0, options.max_fulfilment_p95_ms)
    }
}
