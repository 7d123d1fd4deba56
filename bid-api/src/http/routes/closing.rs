//! The hold on closing.

use axum::{Json, extract::State};
use outcry_shared::{service::http::Problem, wire::Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    actions::closing_hold::{hold, release},
    http::{
        body::{Body, Reason},
        extract::{Admin, Api},
    },
    rules::closing_hold::{ClosingHold, HoldCause},
};

#[derive(Serialize, ToSchema)]
pub struct Closing {
    held: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<HoldCause>,
}

impl From<Option<ClosingHold>> for Closing {
    fn from(hold: Option<ClosingHold>) -> Self {
        Self { held: hold.is_some(), since: hold.map(|hold| hold.since), cause: hold.map(|hold| hold.cause) }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewClosing {
    held: bool,
    reason: Option<Reason>,
}

/// Read whether closing is held
///
/// Needs the `admin` role.
#[utoipa::path(
    get, path = "/v1/closing", tag = "staff", security(("token" = [])),
    responses((status = 200, description = "The hold, if there is one", body = Closing))
)]
pub async fn read_closing(State(app): Api, _: Admin) -> Result<Json<Closing>, Problem> {
    // Not a reader's connection: reads are shed under load, which is when this is wanted.
    Ok(Json(app.store.writes.get().await?.closing_hold().await?.into()))
}

/// Hold or release closing
///
/// While it is held no lot closes, no flash sale sells, and no order is charged or expires. A release extends the
/// soft-close lots that fell due. Needs the `admin` role.
#[utoipa::path(
    put, path = "/v1/closing", tag = "staff", security(("token" = [])), request_body = NewClosing,
    responses((status = 200, description = "The hold, if there is one", body = Closing))
)]
pub async fn set_closing(
    State(app): Api,
    Admin(admin): Admin,
    Body(NewClosing { held, reason }): Body<NewClosing>,
) -> Result<Json<Closing>, Problem> {
    if held {
        return Ok(Json(
            Some(hold(&app.store.writes, HoldCause::Admin, Some(&admin), reason.as_deref()).await?).into(),
        ));
    }
    release(&app, &admin, reason.as_deref()).await?;
    Ok(Json(None.into()))
}
