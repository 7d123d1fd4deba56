//! Bidding, the history, and a buyer's own standings.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
};
use outcry_shared::{
    service::{http::Problem, tokens::Role},
    wire::{AuctionState, Id, Money, Standing},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{answer, public};
use crate::{
    actions::bid::{BidRequest, Verdict},
    http::{
        body::Body,
        extract::{Api, BidCaller, Caller, IdempotencyKey, Named, Query, reader},
        list::{IdsQuery, List, OrderQuery, PageQuery},
        lot_shapes::LotView,
        problems::overloaded,
    },
    rules::{
        auction::Alias,
        caller::require,
        history::{Line, Outcome},
        refusal::Refusal,
        retry::{Answer, Retryable},
    },
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBid {
    /// With maximum bidding, the most that the bidder will pay. It stays secret.
    amount: Money,
    /// Refuse the bid unless the auction is still at this version.
    expected_version: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct AcceptedBid {
    outcome: Outcome,
    alias: Alias,
    auction: AuctionState,
}

pub fn answer_bid(verdict: Verdict) -> Answer {
    let problem = match verdict {
        Verdict::Taken { outcome, alias, auction } => {
            return answer(StatusCode::CREATED, &AcceptedBid { outcome, alias, auction });
        }
        Verdict::Refused { refusal, auction: Some(auction) } => Problem::from(refusal).with("auction", auction),
        Verdict::Refused { refusal, auction: None } => refusal.into(),
        Verdict::Undecided => overloaded("the lot is being extended after a fault; send the bid again"),
    };
    answer(problem.status, &problem)
}

/// Bid
///
/// After a 503 or a lost answer, send the same request with the same key: it is placed at most once.
/// A refusal by the rules carries the current state as `auction`. Needs the `buyer` role.
#[utoipa::path(
    post, path = "/v1/auctions/{id}/bids", tag = "bids", security(("token" = [])),
    params(("id" = Id, Path), IdempotencyKey),
    request_body = NewBid,
    responses(
        (status = 201, description = "Accepted", body = AcceptedBid),
        (status = 200, description = "Accepted before; `Idempotent-Replayed` is set", body = AcceptedBid),
        (status = 409, description = "`idempotency_key_reused`, `auction_not_live`, \
            `already_highest_bidder` or `bid_conflict`"),
        (status = 422, description = "`bid_too_low` or `off_increment`"),
    )
)]
pub async fn place_bid(
    State(app): Api,
    BidCaller(caller): BidCaller,
    IdempotencyKey(key): IdempotencyKey,
    Named(auction): Named<Id>,
    Body(NewBid { amount, expected_version }): Body<NewBid>,
) -> Result<Answer, Problem> {
    let version = expected_version.map(u64::to_le_bytes);
    let request = [b"bid", auction.as_str().as_bytes(), &amount.get().to_le_bytes(), version.as_slice().as_flattened()];
    let retry = Retryable::new(&caller.subject, &key, &request);
    Ok(app.bids.place(BidRequest { caller, auction, amount, expected_version, retry }).await?)
}

/// Read an auction's history
///
/// Each automatic raise is a line of its own, so the lines explain every price. A voided bid's lines stay, marked.
#[utoipa::path(
    get, path = "/v1/auctions/{id}/bids", tag = "bids", params(("id" = Id, Path), OrderQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<Line>))
)]
pub async fn read_history(
    State(app): Api,
    Named(id): Named<Id>,
    Query(OrderQuery { order }): Query<OrderQuery>,
    Query(page): Query<PageQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let paging = page.paging()?;
    let page = reader(&app).await?.history(&id, paging, order).await?;
    Ok(public(&headers, &List::of(page.ok_or_else(|| Refusal::not_found("auction", &id))?, |line| line)))
}

#[derive(Serialize, ToSchema)]
pub struct MyAuction {
    #[serde(flatten)]
    auction: LotView,
    standing: Standing,
    alias: Alias,
}

/// List the auctions that the caller has bid on, latest end first
///
/// Each keeps the place that its end gave it at the caller's first bid.
#[utoipa::path(
    get, path = "/v1/me/auctions", tag = "bids", security(("token" = [])), params(IdsQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<MyAuction>))
)]
pub async fn my_auctions(
    State(app): Api,
    Caller(caller): Caller,
    Query(IdsQuery { ids }): Query<IdsQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<MyAuction>>, Problem> {
    require(&caller, Role::Buyer)?;
    let paging = page.paging()?;
    let (page, now) = reader(&app).await?.lots_bid_on(&caller.subject, ids, paging).await?;
    Ok(Json(List::of(page, |(lot, alias)| MyAuction {
        standing: lot.auction.standing(&caller.subject),
        alias,
        auction: LotView::new(lot, now),
    })))
}
