//! How long one source has lacked a version that the other has given.

use std::time::{Duration, Instant};

/// The oldest version that a source still lacks, and when that was first seen.
#[derive(Clone, Copy, Default)]
pub struct Lag(Option<(u64, Instant)>);

impl Lag {
    pub fn lacks(&mut self, version: u64, now: Instant) {
        self.0.get_or_insert((version, now));
    }

    pub fn has(&mut self, version: u64) {
        self.0.take_if(|(lacked, _)| version >= *lacked);
    }

    pub fn has_lasted(self, span: Duration, now: Instant) -> bool {
        self.0.is_some_and(|(_, since)| now >= since + span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_that_is_always_a_little_behind_never_lags_for_long() {
        let (start, span) = (Instant::now(), Duration::from_secs(5));
        let (mut trailing, mut stuck) = (Lag::default(), Lag::default());
        for second in 1..20 {
            let now = start + Duration::from_secs(second);
            for (lag, version) in [(&mut trailing, second), (&mut stuck, 1)] {
                lag.has(version);
                lag.lacks(second + 2, now);
            }
            assert_eq!((trailing.has_lasted(span, now), stuck.has_lasted(span, now)), (false, second >= 6));
        }
    }
}
