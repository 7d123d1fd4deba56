//! HDR histograms that survive JSON, so that reports merge without averaging percentiles.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use super::clock::{MILLISECOND, Micros, SECOND};

const LONGEST: Micros = 86_400 * SECOND;
/// Values are kept to within 1%.
const SIGNIFICANT_DIGITS: u8 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Stored", from = "Stored")]
pub struct Latency(Histogram<u64>);

/// Only `buckets_us` is read back; the rest is for people and scripts.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    count: u64,
    p50_ms: f64,
    p95_ms: f64,
    p99_ms: f64,
    max_ms: f64,
    buckets_us: Vec<(Micros, u64)>,
}

impl Default for Latency {
    fn default() -> Self {
        Self(Histogram::new_with_max(2 * LONGEST, SIGNIFICANT_DIGITS).expect("the bounds are valid"))
    }
}

impl Latency {
    pub fn record(&mut self, span: Micros) {
        self.record_many(span, 1);
    }

    pub fn record_many(&mut self, span: Micros, count: u64) {
        self.0.saturating_record_n(span.min(LONGEST), count);
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.add(&other.0).expect("every histogram has the same bounds");
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The time that `percentile` percent of the samples do not exceed. 100 gives the slowest.
    pub fn ms_at(&self, percentile: f64) -> f64 {
        self.0.value_at_percentile(percentile) as f64 / MILLISECOND as f64
    }
}

impl From<Latency> for Stored {
    fn from(latency: Latency) -> Self {
        let [p50_ms, p95_ms, p99_ms, max_ms] = [50.0, 95.0, 99.0, 100.0].map(|percentile| latency.ms_at(percentile));
        let buckets_us = latency.0.iter_recorded().map(|at| (at.value_iterated_to(), at.count_at_value())).collect();
        Self { count: latency.count(), p50_ms, p95_ms, p99_ms, max_ms, buckets_us }
    }
}

impl From<Stored> for Latency {
    fn from(stored: Stored) -> Self {
        let mut latency = Self::default();
        for (span, count) in stored.buckets_us {
            latency.record_many(span, count);
        }
        latency
    }
}

/// Histograms by name. One with no samples is not kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latencies(BTreeMap<String, Latency>);

impl Latencies {
    pub fn add(&mut self, name: &str, latency: &Latency) {
        if latency.count() > 0 {
            self.0.entry(name.to_owned()).or_default().merge(latency);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(name, latency)| self.add(name, latency));
    }

    pub fn get(&self, name: &str) -> Option<&Latency> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Latency)> {
        self.0.iter().map(|(name, latency)| (name.as_str(), latency))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_through_json_weighs_every_sample() {
        let (mut fast, mut slow) = (Latency::default(), Latency::default());
        fast.record_many(100, 980);
        slow.record_many(2 * SECOND, 20);
        fast.merge(&serde_json::from_str(&serde_json::to_string(&slow).unwrap()).unwrap());
        assert_eq!((fast.count(), fast.ms_at(95.0)), (1000, 0.1));
        assert!((2000.0..2020.0).contains(&fast.ms_at(99.0)));
    }
}
