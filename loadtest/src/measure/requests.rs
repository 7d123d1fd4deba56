//! Accounts for every planned request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Causes come from the server, which must not be able to grow a report without end.
const MAX_CAUSES: usize = 32;

/// How a request ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<T> {
    Accepted(T),
    /// Turned down by the rules, with its code. The system worked.
    Refused(String),
    /// Shed, broken or unanswered, with the cause.
    Failed(String),
}

/// How often each cause was met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts(BTreeMap<String, u64>);

impl Counts {
    pub fn add(&mut self, cause: &str, count: u64) {
        let known = self.0.len() < MAX_CAUSES || self.0.contains_key(cause);
        *self.0.entry(if known { cause } else { "other" }.to_owned()).or_default() += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(cause, count)| self.add(cause, *count));
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn of(&self, cause: &str) -> u64 {
        self.0.get(cause).copied().unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(cause, count)| (cause.as_str(), *count))
    }
}

/// `planned = accepted + refused + failed + never_sent`. Each term is counted apart, and the sum is checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Requests {
    /// How long requests were being sent.
    pub seconds: f64,
    pub planned: u64,
    pub accepted: u64,
    pub refused: Counts,
    pub failed: Counts,
    pub never_sent: Counts,
    /// Of the accepted purchases, those that were neither confirmed nor declined in time.
    pub unsettled: u64,
}

impl Requests {
    /// The cause of requests that were due after Ctrl-C.
    pub const INTERRUPTED: &str = "interrupted";

    pub fn count<T>(&mut self, outcome: &Outcome<T>) {
        match outcome {
            Outcome::Accepted(_) => self.accepted += 1,
            Outcome::Refused(code) => self.refused.add(code, 1),
            Outcome::Failed(cause) => self.failed.add(cause, 1),
        }
    }

    pub fn accounted_for(&self) -> u64 {
        self.accepted + self.refused.total() + self.failed.total() + self.never_sent.total()
    }

    pub fn accepted_per_second(&self) -> f64 {
        self.accepted as f64 / self.seconds.max(f64::EPSILON)
    }

    /// Failed, never sent and unsettled, out of those that were due before any interruption.
    pub fn error_percent(&self) -> f64 {
        let not_due = self.never_sent.of(Self::INTERRUPTED);
        let errors = self.failed.total() + self.never_sent.total() + self.unsettled - not_due;
        100.0 * errors as f64 / self.planned.saturating_sub(not_due).max(1) as f64
    }

    /// Adds requests that were sent over the same time.
    pub fn merge(&mut self, other: &Self) {
        self.seconds = self.seconds.max(other.seconds);
        self.planned += other.planned;
        self.accepted += other.accepted;
        self.unsettled += other.unsettled;
        self.refused.merge(&other.refused);
        self.failed.merge(&other.failed);
        self.never_sent.merge(&other.never_sent);
    }
}
