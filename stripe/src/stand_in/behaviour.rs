//! How the stand-in misbehaves, by chance.

use std::time::Duration;

use rand::{RngExt, rngs::StdRng};
use serde::{Deserialize, Serialize};

use crate::Call;

/// The default answers at once and never fails. Rates are chances from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Behaviour {
    /// The same seed gives the same faults to the same sequence of calls.
    pub seed: u64,
    /// How long a confirmation takes.
    pub latency_ms: u64,
    /// A confirmation takes up to this much more or less.
    pub jitter_ms: u64,
    /// How long each other call takes.
    pub other_latency_ms: u64,
    /// Of confirmations.
    pub decline_rate: f64,
    /// Of all calls: 429.
    pub rate_limit_rate: f64,
    /// Of all calls: 500, half of them after the call has taken effect.
    pub error_rate: f64,
    /// Of confirmations: charged, and never answered.
    pub silent_charge_rate: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    RateLimited,
    /// A 500, with nothing done.
    ErrorBefore,
    /// A 500, though the call took effect.
    ErrorAfter,
    /// The call takes effect and is never answered.
    Silence,
    Decline,
}

impl Behaviour {
    pub(super) fn has_valid_rates(&self) -> bool {
        let rates = [self.decline_rate, self.rate_limit_rate, self.error_rate, self.silent_charge_rate];
        rates.iter().all(|rate| (0.0..=1.0).contains(rate))
    }

    pub(super) fn draw_fault(&self, call: Call, dice: &mut StdRng) -> Option<Fault> {
        let of_confirmations = |rate| if call == Call::Confirm { rate } else { 0.0 };
        let chances = [
            (Fault::RateLimited, self.rate_limit_rate),
            (Fault::ErrorBefore, self.error_rate / 2.0),
            (Fault::ErrorAfter, self.error_rate / 2.0),
            (Fault::Decline, of_confirmations(self.decline_rate)),
            (Fault::Silence, of_confirmations(self.silent_charge_rate)),
        ];
        let mut roll: f64 = dice.random();
        chances.into_iter().find_map(|(fault, chance)| {
            roll -= chance;
            (roll < 0.0).then_some(fault)
        })
    }

    pub(super) fn draw_latency(&self, call: Call, dice: &mut StdRng) -> Duration {
        let range = self.latency_ms.saturating_sub(self.jitter_ms)..=self.latency_ms.saturating_add(self.jitter_ms);
        Duration::from_millis(if call == Call::Confirm { dice.random_range(range) } else { self.other_latency_ms })
    }
}
