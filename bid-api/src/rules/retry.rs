//! Idempotency keys: a request that is sent again gets its first answer.

use std::time::Duration;

use super::{digest::digest, refusal::Refusal};

pub const KEEP_KEYS_FOR: Duration = Duration::from_secs(24 * 3600);

/// A digest of a caller and their `Idempotency-Key`.
pub type Key = [u8; 16];

/// A request that may be sent more than once.
#[derive(Clone, Copy)]
pub struct Retryable {
    pub key: Key,
    /// Of the route and the parsed values, so spacing and field order do not matter.
    pub fingerprint: i64,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub body: String,
    pub replayed: bool,
}

/// What is stored under a key.
#[derive(Clone)]
pub struct Remembered {
    pub fingerprint: i64,
    pub answer: Answer,
}

impl Retryable {
    pub fn new(subject: &str, key: &[u8], request: &[&[u8]]) -> Self {
        let fingerprint = i64::from_le_bytes(*digest(request).first_chunk().expect("a digest has 16 bytes"));
        Self { key: digest(&[subject.as_bytes(), key]), fingerprint }
    }

    pub fn replay(&self, first: &Remembered) -> Result<Answer, Refusal> {
        if first.fingerprint == self.fingerprint {
            Ok(Answer { replayed: true, ..first.answer.clone() })
        } else {
            Err(Refusal::KeyReused)
        }
    }
}
