//! What handlers take from a request's head. Each refuses with a problem that names the cause.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use outcry_shared::{
    service::{
        http::Problem,
        tokens::{Claims, Role},
    },
    wire::Id,
};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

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
        if let Some(claims) = parts.extensions.remove() {
            return Ok(Self(claims));
        }
        // This fetches the keys again, or finds what is wrong with the token.
        let claims = app.verifier.verify_request(&parts.headers).await?;
        app.rate_limit.check(&claims)?;
        Ok(Self(claims))
    }
}

/// The caller of a bid on the lot in the path. While the token keys cannot be fetched, nobody can be told from a
/// buyer, so each such 503 counts as a failed bid.
pub struct BidCaller(pub Claims);

impl FromRequestParts<Arc<App>> for BidCaller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let (received, unsettled) = (Instant::now(), &app.bids.unsettled);
        let lot = match parts.extensions.get::<Claims>() {
            Some(_) => None,
            None => Named::<Id>::from_request_parts(parts, app).await.ok(),
        };
        // The lot must not close while its bid waits for the keys.
        let _busy = lot.as_ref().map(|Named(lot)| unsettled.mark_busy(lot, received.elapsed()));
        let caller = Caller::from_request_parts(parts, app).await;
        if let Some(Named(lot)) = lot.filter(|_| caller.as_ref().is_err_and(|it| it.status.is_server_error())) {
            unsettled.note_failure(&lot, received.elapsed());
        }
        Ok(Self(caller?.0))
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

/// Someone's `sub`. In a path it is a buyer's.
#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(try_from = "String")]
#[into_params(names("buyer"), parameter_in = Path)]
#[schema(value_type = String)]
pub struct Person(
    /// The `sub` of their token, percent-encoded.
    #[param(value_type = String, min_length = 1, max_length = 255)]
    pub Subject,
);

impl TryFrom<String> for Person {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        if Claims::is_subject(&text) {
            Ok(Self(text.into()))
        } else {
            Err("a person's `sub` is text of 1 to 255 bytes")
        }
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

#[derive(IntoParams)]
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

impl<S: Sync> axum::extract::OptionalFromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Option<Self>, Problem> {
        if !parts.headers.contains_key("idempotency-key") {
            return Ok(None);
        }
        <Self as FromRequestParts<S>>::from_request_parts(parts, state).await.map(Some)
    }
}

/// A connection for a read. Reads are shed before bids.
pub async fn reader(app: &App) -> Result<Connection, Problem> {
    if app.bids.is_strained() {
        return Err(overloaded("reads are paused while many bids are waiting"));
    }
    Ok(app.store.reads.get().await?)
}
