//! One function for each thing that can be done: it locks and reads, asks the rules, and commits what they say.

pub mod bid;
pub mod buyers;
pub mod charge;
pub mod close;
pub mod closing_hold;
pub mod create;
pub mod gates;
pub mod groups;
pub mod orders;
pub mod prove;
pub mod purchase;
pub mod republish;
pub mod sales;
pub mod staff;
pub mod void;
pub mod waiting;
pub mod webhooks;

use crate::{rules::refusal::Refusal, store::StoreError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A passing condition: the same request may succeed soon.
    #[error("{0}")]
    Overloaded(&'static str),
    #[error("flash sales are paused while Redis is unavailable")]
    RedisDown,
}

impl From<redis::RedisError> for Error {
    fn from(error: redis::RedisError) -> Self {
        tracing::debug!(%error, "a command to Redis failed");
        Self::RedisDown
    }
}
