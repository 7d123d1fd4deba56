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

    /// Whether whole steps, each from its own tier, lead from `start` to `target`. It jumps a tier at a time.
    pub fn reaches(&self, start: Money, target: Money) -> bool {
        let (mut at, target) = (start.get(), target.get());
        while at < target {
            let tier = self.tier_of(at);
            let bound = self.0.get(tier + 1).map_or(target, |next| next.from.min(target));
            let step = self.0[tier].step.get();
            at += (bound - at + step - 1) / step * step;
        }
        at == target
    }

    fn tier_of(&self, amount: i64) -> usize {
        self.0.partition_point(|tier| tier.from <= amount) - 1
    }
}
