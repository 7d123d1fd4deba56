//! Telling a leap of the database's clock from a slow answer.

use std::time::Duration;

use outcry_shared::wire::Timestamp;

const LONGEST_DRIFT_MS: i64 = 60_000;

/// The database's clock, read at some moment between two readings of a clock that nobody can set.
#[derive(Clone, Copy)]
pub struct Reading {
    pub time: Timestamp,
    pub asked: Duration,
    pub answered: Duration,
}

impl Reading {
    /// By how many seconds the clock has leapt since `earlier`, if it has. Negative is backwards.
    pub fn leap_since(&self, earlier: &Self) -> Option<i64> {
        let ms = |span: Duration| span.as_millis() as i64;
        let (least, most) = (ms(self.asked) - ms(earlier.answered), ms(self.answered) - ms(earlier.asked));
        let moved = self.time.unix_ms() - earlier.time.unix_ms();
        let unexplained = moved - moved.max(least).min(most);
        (unexplained.abs() > LONGEST_DRIFT_MS).then_some(unexplained / 1000)
    }
}
