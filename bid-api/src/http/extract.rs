//! What handlers take from a request's head. Each refuses with a problem that names the cause.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use outcry_shared::service::{
    http::Problem,
    tokens::{Claims, Role},
};
use serde::de::DeserializeOwned;

use super::problems::overloaded;
use crate::{
    app::App,
    rules::caller::{Staff, Subject, require},
    store::Connection,
};

const MAX_KEY_BYTES: usize = 255;

pub type Api = axum::extract::State<Arc<App>>;

/// Anyone with a valid token who is within their rate.
pub struct Caller(pub Claims);

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let claims = app.verifier.verify_request(&parts.headers).await?;
        app.rate_limit.check(&claims)?;
        Ok(Self(claims))
    }
}

pub struct Admin(pub Subject);

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let Caller(claims) = Caller::from_request_parts(parts, app).await?;
        require(&claims, Role::Admin)?;
        Ok(Self(claims.subject))
    }
}

impl FromRequestParts<Arc<App>> for Staff {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        Ok(Self::new(&Caller::from_request_parts(parts, app).await?.0)?)
    }
}

/// A route's path parameters. One that is malformed names nothing, so it is a 404.
pub struct Named<T>(pub T);

impl<T: DeserializeOwned + Send, S: Sync + Send> FromRequestParts<S> for Named<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(value) =
            Path::from_request_parts(parts, state).await.map_err(|error| Problem::not_found(error.body_text()))?;
        Ok(Self(value))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
            .map(Self)
            .map_err(|error| Problem::invalid_request(format!("in the query, {error}")))
    }
}

#[derive(utoipa::IntoParams)]
#[into_params(names("Idempotency-Key"), parameter_in = Header)]
pub struct IdempotencyKey(
    /// New for each request, and the same when it is sent again. A UUID will do.
    #[param(value_type = String, min_length = 1, max_length = 255)]
    pub Vec<u8>,
);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let key = parts.headers.get("idempotency-key").map_or(&[][..], |key| key.as_bytes().trim_ascii());
        if (1..=MAX_KEY_BYTES).contains(&key.len()) {
            return Ok(Self(key.to_vec()));
        }
        Err(Problem::invalid_request("send an `Idempotency-Key` header of 1 to 255 bytes, such as a new UUID"))
    }
}

/// A connection for a read. Reads are shed before bids.
pub async fn reader(app: &App) -> Result<Connection, Problem> {
    if app.bids.is_strained() {
        return Err(overloaded("reads are paused while many bids are waiting"));
    }
    Ok(app.store.reads.get().await?)
}
