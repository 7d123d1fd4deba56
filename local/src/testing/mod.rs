//! What tests need around real servers. Everything here panics instead of returning an error.

mod database;
mod fault_proxy;

use std::time::{Duration, Instant};

pub use database::Database;
pub use fault_proxy::FaultProxy;

use crate::{Port, Redis};

/// Long enough for a loaded two-core machine. Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A Redis of this test's own.
pub async fn redis() -> Redis {
    Redis::start().await.expect("a throwaway Redis")
}

/// A free loopback port, reserved until this process ends.
pub fn free_port() -> u16 {
    Box::leak(Box::new(Port::reserve().expect("a free port"))).number()
}

/// What a condition answers: `bool`, or an `Option` or `Result` whose value [`eventually`] returns.
pub trait Outcome {
    type Value;
    fn into_result(self) -> Result<Self::Value, String>;
}

impl Outcome for bool {
    type Value = ();
    fn into_result(self) -> Result<(), String> {
        self.then_some(()).ok_or_else(|| "false".to_owned())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    fn into_result(self) -> Result<T, String> {
        self.ok_or_else(|| "None".to_owned())
    }
}

impl<T, E: std::fmt::Debug> Outcome for Result<T, E> {
    type Value = T;
    fn into_result(self) -> Result<T, String> {
        self.map_err(|error| format!("{error:?}"))
    }
}

/// Asks `condition` again and again until it holds, and panics with `what` after [`DEADLINE`].
pub async fn eventually<O: Outcome>(what: &str, mut condition: impl AsyncFnMut() -> O) -> O::Value {
    let deadline = Instant::now() + DEADLINE;
    let mut last = "no answer".to_owned();
    while Instant::now() < deadline {
        match tokio::time::timeout_at(deadline.into(), condition()).await.map(O::into_result) {
            Ok(Ok(value)) => return value,
            Ok(Err(answer)) => last = answer,
            Err(_) => break,
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    panic!("waited {DEADLINE:?} for: {what} (last: {last})");
}
