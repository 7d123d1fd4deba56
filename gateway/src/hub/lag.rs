//! How long one source has lacked a version that the other has given.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Default)]
pub struct Lag {
    /// The version that the source last gave.
    given: u64,
    /// The oldest version that it still lacks, and when that was first seen.
    lacked: Option<(u64, Instant)>,
}

impl Lag {
    /// The other source has this version.
    pub fn expect(&mut self, version: u64, now: Instant) {
        if version > self.given {
            self.lacked.get_or_insert((version, now));
        }
    }

    pub fn has(&mut self, version: u64) {
        self.given = version;
        self.lacked.take_if(|(lacked, _)| version >= *lacked);
    }

    pub fn has_lasted(self, span: Duration, now: Instant) -> bool {
        self.lacked.is_some_and(|(_, since)| now >= since + span)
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
                lag.expect(second + 2, now);
            }
            assert_eq!((trailing.has_lasted(span, now), stuck.has_lasted(span, now)), (false, second >= 6));
        }
    }
}
