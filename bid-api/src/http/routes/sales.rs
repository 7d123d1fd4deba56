//! Making and reading flash sales.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use outcry_shared::{
    service::{http::Problem, tokens::Role},
    wire::{Currency, Id, Money, SaleState, SaleStatus, Timestamp},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{creation_status, public};
use crate::{
    actions::{
        create::Created,
        gates::{stock_equation, sweep},
        sales,
    },
    http::{
        body::{Body, Justified},
        extract::{Admin, Api, Caller, Named, Query, reader},
        list::{IdsQuery, List, PageQuery, View, ViewQuery, any_of},
    },
    rules::{
        caller::{Staff, require},
        refusal::Refusal,
        sale::{Sale, SaleTerms, StockEquation},
    },
    store::Filter,
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSale {
    /// Generated if absent. Choosing it makes the request safe to repeat.
    id: Option<Id>,
    #[schema(min_length = 1, max_length = 500, examples("First pressing"))]
    title: String,
    currency: Currency,
    /// For one unit.
    price: Money,
    #[schema(minimum = 1, maximum = 1000000000, examples(1000))]
    stock: u64,
    starts_at: Option<Timestamp>,
    ends_at: Timestamp,
    /// The most units that one buyer may hold or own.
    #[schema(minimum = 1, maximum = 1000000000, default = 1)]
    per_buyer: Option<u64>,
    /// How long an unpaid order keeps its units.
    #[schema(minimum = 1, maximum = 604800, default = 600)]
    hold_seconds: Option<u32>,
    /// False leaves collecting to the site.
    charge: Option<bool>,
}

/// The state and the sale's details.
#[derive(Serialize, ToSchema)]
#[schema(as = Sale)]
pub struct SaleView {
    #[serde(flatten)]
    state: SaleState,
    title: String,
    initial_stock: u64,
    per_buyer: u64,
    hold_seconds: u32,
    charge: bool,
}

impl SaleView {
    fn new(sale: Sale, now: Timestamp) -> Self {
        let state = SaleState { starts_at: sale.terms.starts_at, ..sale.state_at(now) };
        let SaleTerms { title, initial_stock, per_buyer, hold_seconds, charge, .. } = sale.terms;
        Self { state, title, initial_stock, per_buyer, hold_seconds, charge }
    }
}

/// What `?view=` chooses between.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum SaleOrState {
    Full(SaleView),
    State(SaleState),
}

impl SaleOrState {
    fn new(sale: Sale, view: View, now: Timestamp) -> Self {
        match view {
            View::Full => Self::Full(SaleView::new(sale, now)),
            View::State => Self::State(sale.state_at(now)),
        }
    }
}

/// Create a flash sale
///
/// Needs the `seller` role.
#[utoipa::path(
    post, path = "/v1/sales", tag = "sales", security(("token" = [])), request_body = NewSale,
    responses(
        (status = 201, description = "Created", body = SaleView),
        (status = 200, description = "The same sale was already there", body = SaleView),
        (status = 409, description = "`id_taken`"),
    )
)]
pub async fn create_sale(
    State(app): Api,
    Caller(caller): Caller,
    Body(new): Body<NewSale>,
) -> Result<Response, Problem> {
    require(&caller, Role::Seller)?;
    let terms = SaleTerms {
        seller: caller.subject,
        title: new.title,
        currency: new.currency,
        price: new.price,
        initial_stock: new.stock,
        per_buyer: new.per_buyer.unwrap_or(1),
        hold_seconds: new.hold_seconds.unwrap_or(600),
        charge: new.charge.unwrap_or(true),
        starts_at: new.starts_at,
        ends_at: new.ends_at,
    };
    let Created { value: sale, is_new, now } = sales::create(&app, new.id.unwrap_or_else(Id::generate), terms).await?;
    let location = [(header::LOCATION, format!("/v1/sales/{}", sale.id))];
    Ok((creation_status(is_new), location, Json(SaleView::new(sale, now))).into_response())
}

/// Read a flash sale
#[utoipa::path(
    get, path = "/v1/sales/{id}", tag = "sales", params(("id" = Id, Path), ViewQuery),
    responses(
        (status = 200, description = "The sale, with an `ETag`", body = SaleOrState),
        (status = 304, description = "It still has the tag in `If-None-Match`"),
    )
)]
pub async fn read_sale(
    State(app): Api,
    Named(id): Named<Id>,
    Query(ViewQuery { view }): Query<ViewQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (sale, now) = reader(&app).await?.sale(&id).await?.ok_or_else(|| Refusal::not_found("sale", &id))?;
    Ok(public(&headers, &SaleOrState::new(sale, view, now)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SaleQuery {
    /// A sale is in no group, so this finds none.
    group: Option<Id>,
    /// One or more, with commas between.
    #[serde(default, deserialize_with = "any_of")]
    #[param(explode = false)]
    status: Option<Vec<SaleStatus>>,
}

/// List flash sales, soonest end first
#[utoipa::path(
    get, path = "/v1/sales", tag = "sales", params(IdsQuery, SaleQuery, ViewQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<SaleOrState>))
)]
pub async fn list_sales(
    State(app): Api,
    Query(IdsQuery { ids }): Query<IdsQuery>,
    Query(SaleQuery { group, status }): Query<SaleQuery>,
    Query(ViewQuery { view }): Query<ViewQuery>,
    Query(page): Query<PageQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (paging, ids) = (page.paging()?, group.map(|_| Vec::new()).or(ids));
    let (page, now) = reader(&app).await?.list_sales(&Filter { ids, group: None, statuses: status }, paging).await?;
    Ok(public(&headers, &List::of(page, |sale| SaleOrState::new(sale, view, now))))
}

/// Cancel a flash sale
///
/// Orders that were already made run their course. For an admin or the sale's seller.
#[utoipa::path(
    post, path = "/v1/sales/{id}/cancel", tag = "sales", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<Justified>,
    responses(
        (status = 200, description = "Its state", body = SaleState),
        (status = 409, description = "`sale_not_live`"),
    )
)]
pub async fn cancel_sale(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Body(body): Body<Justified>,
) -> Result<Json<SaleState>, Problem> {
    Ok(Json(sales::cancel(&app, &staff, &id, body.reason.as_deref()).await?))
}

/// Read a sale's stock equation
///
/// It balances once no purchase or release is in flight. Needs the `admin` role.
#[utoipa::path(
    get, path = "/v1/sales/{id}/stock", tag = "sales", security(("token" = [])), params(("id" = Id, Path)),
    responses((status = 200, description = "Where its units are", body = StockEquation))
)]
pub async fn read_stock(State(app): Api, _: Admin, Named(id): Named<Id>) -> Result<Json<StockEquation>, Problem> {
    // No job sweeps a cancelled sale. The equation can be given without Redis.
    _ = sweep(&app, &id).await;
    Ok(Json(stock_equation(&app, &id).await?.0))
}
