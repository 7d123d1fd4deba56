//! Names that every bid API derives alike from the same facts.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use outcry_shared::wire::Id;
use sha2::{Digest, Sha256};

/// Each part is hashed with its length, so that moving a boundary between parts gives another digest.
pub fn digest(parts: &[&[u8]]) -> [u8; 16] {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u32).to_le_bytes());
        hash.update(part);
    }
    *hash.finalize().first_chunk().expect("SHA-256 has 32 bytes")
}

pub fn derived_id(prefix: &str, parts: &[&[u8]]) -> Id {
    format!("{prefix}_{}", URL_SAFE_NO_PAD.encode(digest(parts))).parse().expect("base64url is within an id's alphabet")
}
