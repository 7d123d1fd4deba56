//! How far one bid must be above the last.

use outcry_shared::wire::Money;
use serde::{Deserialize, Serialize};

const MAX_TIERS: usize = 100;

/// The step for prices from `from` up to the next tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    #[schema(minimum = 0, maximum = 9007199254740991_i64)]
    pub from: i64,
    pub step: Money,
}

/// Tiers in rising order, the first from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Increment(Vec<Tier>);

impl Increment {
    pub fn fixed(step: Money) -> Self {
        Self(vec![Tier { from: 0, step }])
    }

    /// Tiers may come in any order.
    pub fn tiered(mut tiers: Vec<Tier>) -> Result<Self, String> {
        tiers.sort_by_key(|tier| tier.from);
        if tiers.len() > MAX_TIERS {
            Err(format!("there may be at most {MAX_TIERS} tiers"))
        } else if tiers.first().is_none_or(|lowest| lowest.from != 0) {
            Err("the lowest tier must have a `from` of 0".to_owned())
        } else if let Some(pair) = tiers.windows(2).find(|pair| pair[0].from == pair[1].from) {
            Err(format!("two tiers have a `from` of {}", pair[0].from))
        } else if tiers.iter().any(|tier| tier.from > Money::MAX.get()) {
            Err("a tier's `from` is too large".to_owned())
        } else {
            Ok(Self(tiers))
        }
    }

    pub fn tiers(&self) -> &[Tier] {
        &self.0
    }

    /// `amount` plus the step of the tier that holds it.
    pub fn above(&self, amount: Money) -> Money {
        amount.saturating_add(self.0[self.tier_of(amount.get())].step)
    }

    /// The first rung above `amount`. Rungs run from `start` by its tier's step, and start again at each higher
    /// tier's `from`.
    pub fn rung_above(&self, start: Money, amount: Money) -> Money {
        if amount < start {
            return start;
        }
        let (tier, base, step) = self.rungs_around(start, amount);
        let rung = amount.get() + step - (amount.get() - base) % step;
        Money::new(self.0.get(tier + 1).map_or(rung, |next| next.from.min(rung))).unwrap_or(Money::MAX)
    }

    pub fn is_rung(&self, start: Money, amount: Money) -> bool {
        let (_, base, step) = self.rungs_around(start, amount);
        amount >= start && (amount.get() - base) % step == 0
    }

    /// The tier that holds `amount`, with its lowest rung and its step.
    fn rungs_around(&self, start: Money, amount: Money) -> (usize, i64, i64) {
        let tier = self.tier_of(amount.get());
        (tier, self.0[tier].from.max(start.get()), self.0[tier].step.get())
    }

    fn tier_of(&self, amount: i64) -> usize {
        self.0.partition_point(|tier| tier.from <= amount) - 1
    }
}
