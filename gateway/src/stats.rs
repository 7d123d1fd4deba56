//! The gateway's metrics. No label comes from a client or names an item.

use std::sync::atomic::{AtomicU64, Ordering};

use metrics::{Counter, Gauge, Histogram, counter, gauge, histogram};
use outcry_shared::service::admin;

use crate::frames::Transport;

pub struct Stats {
    pub coalesced: Counter,
    pub written_bytes: Counter,
    pub price_lag: Histogram,
    pub extension_lag: Histogram,
    pub slow_readers: Gauge,
    pub topics: Gauge,
    pub live: Gauge,
    connections: [Gauge; 2],
    events: Tally,
    writes: Tally,
}

/// A counter that `/status` can read back.
struct Tally(AtomicU64, Counter);

impl Tally {
    fn add(&self, count: u64) {
        self.0.fetch_add(count, Ordering::Relaxed);
        self.1.increment(count);
    }
}

impl Default for Stats {
    fn default() -> Self {
        admin::install_metrics();
        // Prometheus sees a counter's first increase only if it has seen the 0 before it.
        for reason in ["malformed", "oversized", "backlog"] {
            counter!("outcry_gateway_events_dropped_total", "reason" => reason).increment(0);
        }
        counter!("outcry_idle_connections_evicted_total").increment(0);
        gauge!("outcry_gateway_version_conflict").set(0);
        let lag = |change| histogram!("outcry_gateway_delivery_lag_seconds", "change" => change);
        Self {
            coalesced: counter!("outcry_gateway_events_coalesced_total"),
            written_bytes: counter!("outcry_gateway_written_bytes_total"),
            price_lag: lag("price"),
            extension_lag: lag("extension"),
            slow_readers: gauge!("outcry_gateway_slow_readers"),
            topics: gauge!("outcry_gateway_topics"),
            live: gauge!("outcry_gateway_live"),
            connections: Transport::ALL.map(|each| gauge!("outcry_gateway_connections", "transport" => each.label())),
            events: Tally(AtomicU64::new(0), counter!("outcry_gateway_events_total")),
            writes: Tally(AtomicU64::new(0), counter!("outcry_gateway_writes_total")),
        }
    }
}

impl Stats {
    pub fn connections(&self, transport: Transport) -> &Gauge {
        &self.connections[transport as usize]
    }

    pub fn count_event(&self) {
        self.events.add(1);
    }

    pub fn count_writes(&self, writes: usize) {
        self.writes.add(writes as u64);
    }

    pub fn events(&self) -> u64 {
        self.events.0.load(Ordering::Relaxed)
    }

    pub fn writes(&self) -> u64 {
        self.writes.0.load(Ordering::Relaxed)
    }

    pub fn dropped_event(&self, reason: &'static str) {
        counter!("outcry_gateway_events_dropped_total", "reason" => reason).increment(1);
    }

    pub fn closed(&self, reason: &'static str) {
        counter!("outcry_gateway_closes_total", "reason" => reason).increment(1);
    }

    pub fn read(&self, source: &'static str, items: usize) {
        counter!("outcry_gateway_reads_total", "source" => source).increment(items as u64);
    }

    pub fn version_conflict(&self, in_conflict: bool) {
        gauge!("outcry_gateway_version_conflict").set(u8::from(in_conflict));
    }

    pub fn source_up(&self, source: &'static str, up: bool) {
        gauge!("outcry_gateway_source_up", "source" => source).set(u8::from(up));
    }
}

pub fn refusal(reason: &'static str) {
    counter!("outcry_refusals_total", "reason" => reason).increment(1);
}
