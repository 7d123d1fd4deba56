//! Reading and settling orders.

use axum::{Json, extract::State};
use outcry_shared::{
    service::{
        http::Problem,
        tokens::{Claims, Role},
    },
    wire::{Id, Kind},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::{
    actions::orders::{Intervention, resolve, retry},
    http::{
        body::{Body, Justified, Reason},
        extract::{Admin, Api, Caller, Named, Person, Query, reader},
        list::{List, OrderQuery, PageQuery, any_of},
    },
    rules::{
        order::{Order, OrderStatus},
        refusal::Refusal,
    },
    store::{Direction, OrderFilter, Paging, Party},
};

fn parties(caller: &Claims) -> Result<Vec<Party>, Refusal> {
    if caller.has(Role::Admin) {
        return Ok(vec![Party::Everyone]);
    }
    let as_buyer = caller.has(Role::Buyer).then(|| Party::Buyer(caller.subject.clone()));
    let as_seller = caller.has(Role::Seller).then(|| Party::Seller(caller.subject.clone()));
    let parties: Vec<_> = as_buyer.into_iter().chain(as_seller).collect();
    if parties.is_empty() { Err(Refusal::Forbidden("this needs a token with a role")) } else { Ok(parties) }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OrdersQuery {
    auction: Option<Id>,
    group: Option<Id>,
    sale: Option<Id>,
    /// Only auctions' orders, or only flash sales'.
    #[param(inline)]
    kind: Option<Kind>,
    #[param(value_type = Option<String>, min_length = 1, max_length = 255)]
    buyer: Option<Person>,
    /// One or more, with commas between.
    #[serde(default, deserialize_with = "any_of")]
    #[param(explode = false)]
    status: Option<Vec<OrderStatus>>,
}

/// List orders, oldest first
///
/// A buyer and a seller see their own, and an admin sees all.
#[utoipa::path(
    get, path = "/v1/orders", tag = "orders", security(("token" = [])), params(OrdersQuery, OrderQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<Order>))
)]
pub async fn list_orders(
    State(app): Api,
    Caller(caller): Caller,
    Query(query): Query<OrdersQuery>,
    Query(OrderQuery { order }): Query<OrderQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<Order>>, Problem> {
    let filter = OrderFilter {
        id: query.auction.map(|auction| app.installation.auction_order_id(&auction)),
        kind: query.kind,
        sale: query.sale,
        group: query.group,
        buyer: query.buyer.map(|Person(buyer)| buyer),
        statuses: query.status,
    };
    let (parties, paging) = (parties(&caller)?, page.paging()?);
    Ok(Json(List::of(reader(&app).await?.list_orders(&filter, &parties, paging, order).await?, |order| order)))
}

/// Read an order
///
/// Anyone but its buyer, its seller or an admin is told that there is no such order.
#[utoipa::path(
    get, path = "/v1/orders/{id}", tag = "orders", security(("token" = [])), params(("id" = Id, Path)),
    responses((status = 200, description = "The order", body = Order))
)]
pub async fn read_order(State(app): Api, Caller(caller): Caller, Named(id): Named<Id>) -> Result<Json<Order>, Problem> {
    let (filter, parties) = (OrderFilter { id: Some(id.clone()), ..OrderFilter::default() }, parties(&caller)?);
    let only = Paging { after: None, limit: 1 };
    let mut page = reader(&app).await?.list_orders(&filter, &parties, only, Direction::Asc).await?;
    Ok(Json(page.items.pop().ok_or_else(|| Refusal::not_found("order", id))?))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Paid by other means.
    Confirmed,
    /// Not paid, and never to be.
    Cancelled,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolution {
    #[schema(inline)]
    status: Ending,
    reason: Option<Reason>,
}

/// Settle an order by hand
///
/// A charge that is under way is canceled at Stripe first. Needs the `admin` role.
#[utoipa::path(
    post, path = "/v1/orders/{id}/resolve", tag = "orders", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Resolution,
    responses((status = 200, description = "The order", body = Order), (status = 409, description = "`order_settled`"))
)]
pub async fn resolve_order(
    State(app): Api,
    Admin(admin): Admin,
    Named(id): Named<Id>,
    Body(body): Body<Resolution>,
) -> Result<Json<Order>, Problem> {
    let status = match body.status {
        Ending::Confirmed => OrderStatus::Confirmed,
        Ending::Cancelled => OrderStatus::Cancelled,
    };
    Ok(Json(resolve(&app, &id, status, Intervention { admin: &admin, note: body.reason.as_deref() }).await?))
}

/// Charge an order again, or ask Stripe about it now
///
/// It uses the payment method that is now stored. Needs the `admin` role.
#[utoipa::path(
    post, path = "/v1/orders/{id}/retry", tag = "orders", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<Justified>,
    responses((status = 200, description = "The order", body = Order), (status = 409, description = "`order_settled`"))
)]
pub async fn retry_order(
    State(app): Api,
    Admin(admin): Admin,
    Named(id): Named<Id>,
    Body(body): Body<Justified>,
) -> Result<Json<Order>, Problem> {
    Ok(Json(retry(&app, &id, Intervention { admin: &admin, note: body.reason.as_deref() }).await?))
}
