//! One function for each thing that can be done: it locks and reads, asks the rules, and commits what they say.

pub mod bid;
pub mod close;
pub mod create;
pub mod republish;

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
}
