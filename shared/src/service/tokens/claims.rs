use std::{sync::Arc, time::Duration};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::TokenError;
use crate::wire::Timestamp;

const MAX_SUBJECT_BYTES: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Buyer,
    Seller,
    Admin,
}

/// What a valid token says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claims {
    pub subject: Arc<str>,
    pub roles: Vec<Role>,
    pub expires_at: Timestamp,
}

/// Loosely typed, so that each fault gets a message of its own.
#[derive(Deserialize)]
pub(super) struct Payload {
    sub: Option<Value>,
    exp: Option<Value>,
    roles: Option<Value>,
}

impl Claims {
    pub fn new(subject: &str, roles: &[Role], lifetime: Duration) -> Self {
        Self { subject: subject.into(), roles: roles.to_vec(), expires_at: Timestamp::now() + lifetime }
    }

    pub fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// Whether `text` can name a person. Postgres cannot store a NUL.
    pub fn is_subject(text: &str) -> bool {
        (1..=MAX_SUBJECT_BYTES).contains(&text.len()) && !text.contains('\0')
    }

    pub(super) fn to_payload(&self, issuer: Option<&str>, audience: Option<&str>) -> anyhow::Result<Value> {
        anyhow::ensure!(Self::is_subject(&self.subject), "a subject is text of 1 to {MAX_SUBJECT_BYTES} bytes");
        let mut payload = json!({ "sub": self.subject, "roles": self.roles, "exp": self.expires_at.unix_ms() / 1000 });
        for (claim, value) in [("iss", issuer), ("aud", audience)] {
            if let Some(value) = value {
                payload[claim] = value.into();
            }
        }
        Ok(payload)
    }

    pub(super) fn from_payload(payload: Payload, now: Timestamp) -> Result<Self, TokenError> {
        let invalid = |claim, rule: &str| TokenError::Invalid(format!("the token's `{claim}` must be {rule}"));
        let subject = (payload.sub.as_ref().and_then(Value::as_str).filter(|text| Self::is_subject(text)))
            .ok_or_else(|| invalid("sub", &format!("text of 1 to {MAX_SUBJECT_BYTES} bytes")))?;
        let seconds = payload.exp.and_then(|exp| exp.as_f64()).ok_or_else(|| invalid("exp", "seconds since 1970"))?;
        let expires_at = Timestamp::from_unix_ms((seconds * 1000.0) as i64);
        if expires_at <= now {
            return Err(TokenError::Expired);
        }
        // An identity provider's list also holds the roles of other applications.
        let roles = match payload.roles {
            None => Vec::new(),
            Some(Value::Array(names)) => {
                names.iter().filter_map(|name| Role::from_str(name.as_str()?, false).ok()).collect()
            }
            Some(_) => return Err(invalid("roles", "a list")),
        };
        Ok(Self { subject: subject.into(), roles, expires_at })
    }
}
