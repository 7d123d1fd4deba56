//! Creating and reading auctions.

use std::time::Duration;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use outcry_shared::{
    service::{http::Problem, tokens::Role},
    wire::{AuctionStatus, Id, Timestamp},
};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};

use super::{creation_status, public};
use crate::{
    actions::create::{Created, Listing, create_lots},
    http::{
        body::{self, Object},
        extract::{Api, Caller, Named, Query, reader},
        list::{IdsQuery, List, PageQuery, View, ViewQuery, any_of},
        lot_shapes::{AuctionOrState, LotView, NewAuction},
        problems::overloaded,
    },
    rules::{
        caller::{Staff, require},
        refusal::Refusal,
    },
    store::Filter,
};

const MAX_LOTS: usize = 1000;

/// Enough for that many lots, each with the most metadata there can be.
const MAX_CATALOGUE_BYTES: usize = 16 * 1024 * 1024;

const TURN_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Serialize, ToSchema)]
pub struct Time {
    now: Timestamp,
}

/// Read the clock that bids go by
#[utoipa::path(
    get, path = "/v1/time", tag = "auctions",
    responses((status = 200, description = "The time", body = Time))
)]
pub async fn time(State(app): Api) -> Result<impl IntoResponse, Problem> {
    let now = reader(&app).await?.now().await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Time { now })))
}

/// One lot, or a list of up to 1,000.
#[derive(ToSchema, Serialize)]
#[serde(untagged)]
pub enum Catalogue {
    One(Box<LotView>),
    Many(List<LotView>),
}

/// Create one lot, or a list of up to 1,000
///
/// A list is created whole or not at all. Needs the `seller` role.
#[utoipa::path(
    post, path = "/v1/auctions", tag = "auctions", security(("token" = [])),
    request_body = NewAuction,
    responses(
        (status = 201, description = "Created", body = Catalogue),
        (status = 200, description = "The same lots were already there", body = Catalogue),
        (status = 409, description = "`id_taken`"),
    )
)]
pub async fn create_auctions(State(app): Api, Caller(caller): Caller, request: Request) -> Result<Response, Problem> {
    require(&caller, Role::Seller)?;
    let _turn = if body::is_small(&request) {
        None
    } else {
        let turn = timeout(TURN_DEADLINE, app.large_catalogues.acquire()).await;
        Some(turn.map_err(|_| overloaded("too many large catalogues are being created; this one was not"))?)
    };
    let json = body::read(request, MAX_CATALOGUE_BYTES).await?;
    let is_list = json.starts_with(b"[");
    let listings = if is_list {
        listings(body::parse(&json)?)?
    } else {
        vec![body::parse::<Object<NewAuction>>(&json)?.0.into_listing()?]
    };
    let Created { value: lots, is_new, now } = create_lots(&app, &Staff::new(&caller)?, listings).await?;
    let status = creation_status(is_new);
    let location = [(header::LOCATION, format!("/v1/auctions/{}", lots[0].auction.id))];
    let mut views: Vec<_> = lots.into_iter().map(|lot| LotView::new(lot, now)).collect();
    Ok(if is_list {
        (status, Json(Catalogue::Many(List::whole(views)))).into_response()
    } else {
        (status, location, Json(Catalogue::One(Box::new(views.remove(0))))).into_response()
    })
}

fn listings(lots: Vec<Object<NewAuction>>) -> Result<Vec<Listing>, Refusal> {
    Refusal::unless((1..=MAX_LOTS).contains(&lots.len()), "a list has from 1 to 1,000 lots")?;
    let numbered = lots.into_iter().enumerate();
    numbered
        .map(|(at, lot)| lot.0.into_listing().map_err(|cause| Refusal::Invalid(format!("[{at}].{cause}"))))
        .collect()
}

/// Read an auction
#[utoipa::path(
    get, path = "/v1/auctions/{id}", tag = "auctions", params(("id" = Id, Path), ViewQuery),
    responses(
        (status = 200, description = "The auction, with an `ETag`", body = AuctionOrState),
        (status = 304, description = "It still has the tag in `If-None-Match`"),
    )
)]
pub async fn read_auction(
    State(app): Api,
    Named(id): Named<Id>,
    Query(ViewQuery { view }): Query<ViewQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (lot, now) = reader(&app).await?.lot(&id).await?.ok_or_else(|| Refusal::not_found("auction", &id))?;
    Ok(public(&headers, &AuctionOrState::new(lot, view, now)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AuctionQuery {
    group: Option<Id>,
    /// One or more, with commas between.
    #[serde(default, deserialize_with = "any_of")]
    #[param(explode = false)]
    status: Option<Vec<AuctionStatus>>,
}

/// List auctions, soonest end first
#[utoipa::path(
    get, path = "/v1/auctions", tag = "auctions", params(IdsQuery, AuctionQuery, ViewQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<AuctionOrState>))
)]
pub async fn list_auctions(
    State(app): Api,
    Query(IdsQuery { ids }): Query<IdsQuery>,
    Query(AuctionQuery { group, status }): Query<AuctionQuery>,
    Query(ViewQuery { view }): Query<ViewQuery>,
    Query(page): Query<PageQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (paging, filter) = (page.paging()?, Filter { ids, group, statuses: status });
    Ok(match view {
        View::Full => {
            let (page, now) = reader(&app).await?.list_lots(&filter, paging).await?;
            public(&headers, &List::of(page, |lot| LotView::new(lot, now)))
        }
        View::State => {
            let (page, now) = reader(&app).await?.list_auctions(&filter, paging).await?;
            public(&headers, &List::of(page, |auction| auction.state_at(now)))
        }
    })
}
