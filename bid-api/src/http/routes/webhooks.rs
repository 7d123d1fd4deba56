//! Webhook endpoints and their deliveries. Each route needs the `admin` role.

use axum::{Json, extract::State, http::StatusCode};
use outcry_shared::{
    service::http::Problem,
    wire::{Id, Timestamp, excerpt},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use crate::{
    actions::webhooks,
    http::{
        body::Body,
        extract::{Admin, Api, Named, Query, reader},
        list::{List, PageQuery, any_of},
    },
    rules::{
        event::{EventType, Payload},
        refusal::Refusal,
        webhook::{DeliveryStatus, Endpoint},
    },
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    #[schema(examples("https://shop.example.com/hooks/outcry"))]
    url: String,
    /// Every type, if absent.
    #[schema(min_items = 1)]
    events: Option<Vec<EventType>>,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedWebhook {
    #[serde(flatten)]
    endpoint: Endpoint,
    /// For checking signatures. It is shown only here.
    secret: String,
}

/// Add an endpoint
#[utoipa::path(
    post, path = "/v1/webhooks", tag = "webhooks", security(("token" = [])), request_body = NewWebhook,
    responses((status = 201, description = "Created", body = CreatedWebhook))
)]
pub async fn create_webhook(
    State(app): Api,
    Admin(admin): Admin,
    Body(NewWebhook { url, events }): Body<NewWebhook>,
) -> Result<(StatusCode, Json<CreatedWebhook>), Problem> {
    let endpoint = webhooks::create(&app, &admin, &url, events.unwrap_or_else(|| EventType::ALL.to_vec())).await?;
    Ok((StatusCode::CREATED, Json(CreatedWebhook { secret: endpoint.secret.clone(), endpoint })))
}

/// List the endpoints
#[utoipa::path(
    get, path = "/v1/webhooks", tag = "webhooks", security(("token" = [])),
    responses((status = 200, description = "All of them", body = List<Endpoint>))
)]
pub async fn list_webhooks(State(app): Api, _: Admin) -> Result<Json<List<Endpoint>>, Problem> {
    Ok(Json(List::whole(reader(&app).await?.endpoints().await?)))
}

/// Remove an endpoint and its deliveries
#[utoipa::path(
    delete, path = "/v1/webhooks/{id}", tag = "webhooks", security(("token" = [])), params(("id" = Id, Path)),
    responses((status = 204, description = "Removed"))
)]
pub async fn delete_webhook(State(app): Api, Admin(admin): Admin, Named(id): Named<Id>) -> Result<StatusCode, Problem> {
    webhooks::delete(&app, &admin, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryQuery {
    /// One or more, with commas between. `dead` is the dead-letter list.
    #[serde(default, deserialize_with = "any_of")]
    #[param(explode = false)]
    status: Option<Vec<DeliveryStatus>>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Delivery)]
pub struct DeliveryView {
    id: String,
    status: DeliveryStatus,
    attempts: u32,
    last_error: Option<String>,
    next_attempt_at: Option<Timestamp>,
    #[schema(value_type = Payload)]
    event: Box<RawValue>,
}

/// List an endpoint's deliveries
#[utoipa::path(
    get, path = "/v1/webhooks/{id}/deliveries", tag = "webhooks", security(("token" = [])),
    params(("id" = Id, Path), DeliveryQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<DeliveryView>))
)]
pub async fn list_deliveries(
    State(app): Api,
    _: Admin,
    Named(id): Named<Id>,
    Query(DeliveryQuery { status }): Query<DeliveryQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<DeliveryView>>, Problem> {
    let (paging, connection) = (page.paging()?, reader(&app).await?);
    webhooks::find(&connection, &id).await?;
    let page = connection.deliveries(&id, status.unwrap_or_else(|| DeliveryStatus::ALL.to_vec()), paging).await?;
    Ok(Json(List::of(page, |delivery| DeliveryView {
        id: delivery.id.to_string(),
        status: delivery.status,
        attempts: delivery.attempts,
        last_error: delivery.last_error,
        next_attempt_at: (delivery.status == DeliveryStatus::Pending).then_some(delivery.due_at),
        event: RawValue::from_string(delivery.payload).expect("a payload is JSON"),
    })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redelivery {
    /// One delivery's id. If absent, the oldest 50,000 of the dead.
    delivery: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Redelivered {
    queued: u64,
}

/// Send deliveries again
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/redeliver", tag = "webhooks", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<Redelivery>,
    responses((status = 200, description = "How many were queued", body = Redelivered))
)]
pub async fn redeliver(
    State(app): Api,
    Admin(admin): Admin,
    Named(id): Named<Id>,
    Body(Redelivery { delivery }): Body<Redelivery>,
) -> Result<Json<Redelivered>, Problem> {
    let read = |text: String| text.parse().map_err(|_| Refusal::not_found("delivery", excerpt(&text)));
    Ok(Json(Redelivered { queued: webhooks::redeliver(&app, &admin, &id, delivery.map(read).transpose()?).await? }))
}
