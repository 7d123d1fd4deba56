//! The database's clock as of the last probe, for decisions that must not cost a query.

use std::time::Duration;

use outcry_shared::wire::Timestamp;
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use crate::{
    rules::clock::Reading,
    store::{Pool, StoreError},
};

/// It goes on while the machine sleeps, which `Instant` does not, so waking is not taken for a leap.
#[cfg(target_os = "linux")]
const ELAPSED: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const ELAPSED: ClockId = ClockId::Monotonic;

fn elapsed() -> Duration {
    clock_gettime(ELAPSED).try_into().expect("elapsed time is not negative")
}

pub async fn read_clock(pool: &Pool) -> Result<Reading, StoreError> {
    let connection = pool.get().await?;
    let asked = elapsed();
    Ok(Reading { asked, time: connection.now().await?, answered: elapsed() })
}

pub struct DatabaseClock(Mutex<Reading>);

impl DatabaseClock {
    pub fn new(reading: Reading) -> Self {
        Self(Mutex::new(reading))
    }

    pub fn set(&self, reading: Reading) {
        *self.0.lock() = reading;
    }

    pub fn last_reading(&self) -> Reading {
        *self.0.lock()
    }

    pub fn unheard_for(&self) -> Duration {
        elapsed().saturating_sub(self.last_reading().answered)
    }

    /// Never ahead of the database.
    pub fn now(&self) -> Timestamp {
        let Reading { time, answered, .. } = self.last_reading();
        time + elapsed().saturating_sub(answered)
    }
}
