//! Reading a JSON body. The `Content-Type` is not looked at, so a bare `curl -d` works.

use std::{fmt, marker::PhantomData, time::Duration};

use axum::{
    body::HttpBody,
    extract::{FromRequest, Request},
    http::StatusCode,
};
use bytes::Bytes;
use outcry_shared::service::http::Problem;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor, value::MapAccessDeserializer},
};
use tokio::time::timeout;

use crate::rules::{refusal::Refusal, terms::check_text};

const MAX_REASON_CHARS: usize = 500;
const MAX_BODY_BYTES: usize = 64 * 1024;
const DEADLINE: Duration = Duration::from_secs(30);

/// One JSON object. An empty body counts as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        parse(&read(request, MAX_BODY_BYTES).await?).map(|Object(value)| Self(value))
    }
}

/// Whether the body says that it is no longer than other routes allow.
pub fn is_small(request: &Request) -> bool {
    request.body().size_hint().upper().is_some_and(|bytes| bytes <= MAX_BODY_BYTES as u64)
}

/// The body without a byte-order mark or the space around it.
pub async fn read(request: Request, max_bytes: usize) -> Result<Bytes, Problem> {
    let bytes = match timeout(DEADLINE, axum::body::to_bytes(request.into_body(), max_bytes)).await {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(_)) => {
            let detail = format!("the body is cut short, or is over this route's limit of {max_bytes} bytes");
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "invalid_request", detail));
        }
        Err(_) => return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "invalid_request", "the body came too slowly")),
    };
    Ok(bytes.slice_ref(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii()))
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Problem> {
    let json = if json.is_empty() { b"{}" } else { json };
    // Keeping track of the path costs an allocation for each field, so only a body that fails is read that way.
    serde_json::from_slice(json).map_err(|error| {
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        Problem::invalid_request(match traced {
            Err(traced) if error.is_data() => traced.to_string(),
            _ => format!("the body is not valid JSON: {error}"),
        })
    })
}

/// Takes only a JSON object. serde would also read a struct from a list of its values.
pub struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(members))
            }
        }

        deserializer.deserialize_map(Members(PhantomData)).map(Self)
    }
}

/// Why a member of staff did something, for the audit log.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, examples("typed an extra zero"))]
pub struct Reason(pub String);

impl TryFrom<String> for Reason {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        check_text("a reason", &text, MAX_REASON_CHARS).map(|()| Self(text))
    }
}

impl std::ops::Deref for Reason {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The body of a staff action that needs nothing else.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Justified {
    pub reason: Option<Reason>,
}
