//! The audit log.

use axum::{Json, extract::State};
use outcry_shared::{
    service::http::Problem,
    wire::{Id, Item, Kind},
};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    http::{
        extract::{Admin, Api, Query, reader},
        list::{List, OrderQuery, PageQuery, any_of},
    },
    rules::event::{Event, EventType, Payload},
    store::AuditFilter,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// Only this auction's events, its order's too.
    auction: Option<Id>,
    /// Only this sale's events, its orders' too.
    sale: Option<Id>,
    /// One or more, with commas between.
    #[serde(default, rename = "type", deserialize_with = "any_of")]
    #[param(explode = false)]
    types: Option<Vec<EventType>>,
}

/// Read the audit log, oldest first
///
/// Needs the `admin` role.
#[utoipa::path(
    get, path = "/v1/audit", tag = "staff", security(("token" = [])), params(AuditQuery, OrderQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<Payload>))
)]
pub async fn read_audit_log(
    State(app): Api,
    _: Admin,
    Query(query): Query<AuditQuery>,
    Query(OrderQuery { order }): Query<OrderQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<Payload>>, Problem> {
    let item = match (query.auction, query.sale) {
        (Some(_), Some(_)) => return Err(Problem::invalid_request("send `auction` or `sale`, not both")),
        (Some(id), _) => Some(Item { kind: Kind::Auction, id }),
        (_, sale) => sale.map(|id| Item { kind: Kind::Sale, id }),
    };
    let filter = AuditFilter { item, types: query.types.unwrap_or_else(|| EventType::ALL.to_vec()) };
    let paging = page.paging()?;
    Ok(Json(List::of(reader(&app).await?.audit_log(&filter, paging, order).await?, Event::into_payload)))
}
