//! The limit on what a client may send.

use crate::flow::Millis;

pub const FRAMES_PER_SECOND: u32 = 20;

/// A page may subscribe to each of 200 ids, and unsubscribe again, in frames of their own.
pub const BURST_FRAMES: u32 = 500;

const FRAME_COST_MS: u32 = 1000 / FRAMES_PER_SECOND;

/// A leaky bucket in four bytes: the low bits of the time at which it will be empty.
pub struct Allowance(u32);

impl Allowance {
    pub fn new(now: Millis) -> Self {
        Self(now as u32)
    }

    /// Says whether the client is still within its rate.
    pub fn spend(&mut self, frames: u32, now: Millis) -> bool {
        const CAPACITY_MS: u32 = BURST_FRAMES * FRAME_COST_MS;
        // A time in the past wraps round to a level that the bucket can never have.
        let level = Some(self.0.wrapping_sub(now as u32)).filter(|level| *level <= CAPACITY_MS).unwrap_or(0);
        let level = level + frames * FRAME_COST_MS;
        self.0 = (now as u32).wrapping_add(level.min(CAPACITY_MS));
        level <= CAPACITY_MS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_the_burst_and_then_the_rate_at_any_age() {
        for (opened, start) in [(0, 0), (0, 30 * 86_400_000), (1 << 31, u64::from(u32::MAX) - 100)] {
            let mut allowance = Allowance::new(opened);
            assert!(allowance.spend(BURST_FRAMES, start));
            assert!((1..=100).all(|second| allowance.spend(FRAMES_PER_SECOND, start + second * 1000)));
            assert!(!allowance.spend(1, start + 100_000));
        }
    }
}
