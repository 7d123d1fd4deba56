//! One clock for all the processes of a run on one machine. `Instant` cannot cross a pipe.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Microseconds: a span, or an instant of the machine's monotonic clock.
pub type Micros = u64;

pub const MILLISECOND: Micros = 1_000;
pub const SECOND: Micros = 1_000_000;

pub fn now() -> Micros {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as Micros * SECOND + time.tv_nsec as Micros / 1_000
}

pub fn from_seconds(seconds: f64) -> Micros {
    (seconds * SECOND as f64) as Micros
}

pub fn to_seconds(span: Micros) -> f64 {
    span as f64 / SECOND as f64
}

/// Zero if `instant` has passed.
pub fn until(instant: Micros) -> Duration {
    Duration::from_micros(instant.saturating_sub(now()))
}

pub async fn sleep_until(instant: Micros) {
    tokio::time::sleep(until(instant)).await;
}
