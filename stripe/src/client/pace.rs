//! Spaces calls evenly, first come first served, so that no second holds more than its share.

use std::time::{Duration, Instant};

#[derive(Debug)]
pub(super) struct Pace {
    gap: Duration,
    next_turn: Instant,
}

impl Pace {
    pub(super) fn new(calls_per_second: u32, now: Instant) -> Self {
        Self { gap: Duration::from_secs(1) / calls_per_second, next_turn: now }
    }

    /// Books the next turn, unless it would come after `latest`.
    pub(super) fn book(&mut self, now: Instant, latest: Instant) -> Option<Instant> {
        let turn = Some(self.next_turn.max(now)).filter(|turn| *turn <= latest)?;
        self.next_turn = turn + self.gap;
        Some(turn)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_is_spaced_and_its_tail_refused_and_idle_time_is_not_saved_up() {
        let start = Instant::now();
        let mut pace = Pace::new(25, start);
        for now in [start, start + Duration::from_secs(60)] {
            let turns: Vec<_> = (0..100).filter_map(|_| pace.book(now, now + Duration::from_millis(999))).collect();
            assert_eq!(turns, (0..25).map(|n| now + Duration::from_millis(40) * n).collect::<Vec<_>>());
        }
    }
}
