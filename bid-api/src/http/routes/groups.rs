//! A group's owner, and who else may list in it. Each route takes the owner or an admin.

use axum::{Json, extract::State, http::StatusCode};
use outcry_shared::{service::http::Problem, wire::Id};
use serde::Deserialize;
use utoipa::ToSchema;

use super::creation_status;
use crate::{
    actions::groups,
    http::{
        body::Body,
        extract::{Api, Named, Person, reader},
    },
    rules::{
        caller::Staff,
        group::{Group, GroupEdit},
        refusal::Refusal,
    },
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupSettings {
    /// The `sub` of each other seller who may list in it. Lots that are already listed stay.
    #[schema(value_type = Option<Vec<String>>, max_items = 1000)]
    sellers: Option<Vec<Person>>,
    /// Only an admin may change it. If it is absent, it stays.
    #[schema(value_type = Option<String>, min_length = 1, max_length = 255)]
    owner: Option<Person>,
}

impl From<GroupSettings> for GroupEdit {
    fn from(GroupSettings { sellers, owner }: GroupSettings) -> Self {
        let sellers = sellers.map(|sellers| sellers.into_iter().map(|seller| seller.0).collect());
        Self { sellers, owner: owner.map(|owner| owner.0) }
    }
}

/// Read a group's owner and sellers
#[utoipa::path(
    get, path = "/v1/groups/{id}", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    responses((status = 200, description = "The group", body = Group))
)]
pub async fn read_group(State(app): Api, staff: Staff, Named(id): Named<Id>) -> Result<Json<Group>, Problem> {
    let group = reader(&app).await?.group(&id).await?.ok_or_else(|| Refusal::not_found("group", &id))?;
    staff.may_touch(&group.owner)?;
    Ok(Json(group))
}

/// Create a group, or replace its settings
///
/// Leaving `sellers` out empties it.
#[utoipa::path(
    put, path = "/v1/groups/{id}", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<GroupSettings>,
    responses(
        (status = 201, description = "Created", body = Group),
        (status = 200, description = "Replaced", body = Group),
    )
)]
pub async fn put_group(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Body(mut settings): Body<GroupSettings>,
) -> Result<(StatusCode, Json<Group>), Problem> {
    settings.sellers.get_or_insert_default();
    let group = groups::edit(&app, &staff, &id, settings.into(), true).await?;
    Ok((creation_status(group.is_new), Json(group.value)))
}

/// Edit a group's settings
///
/// A field that is absent stays as it is.
#[utoipa::path(
    patch, path = "/v1/groups/{id}", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<GroupSettings>,
    responses((status = 200, description = "The group as it now is", body = Group))
)]
pub async fn edit_group(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Body(settings): Body<GroupSettings>,
) -> Result<Json<Group>, Problem> {
    Ok(Json(groups::edit(&app, &staff, &id, settings.into(), false).await?.value))
}
