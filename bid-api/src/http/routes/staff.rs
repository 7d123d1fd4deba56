//! Correcting lots. Each route takes an admin, or a seller for their own lots.

use axum::{Json, extract::State};
use outcry_shared::{
    service::http::Problem,
    wire::{AuctionState, Id, Timestamp, excerpt},
};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    actions::staff::{self, Target},
    app::App,
    http::{
        body::{Body, Justified, Reason},
        extract::{Api, Named},
        list::List,
        lot_edit::AuctionEdit,
        lot_shapes::LotView,
    },
    rules::{caller::Staff, refusal::Refusal, soft_close::seconds, staff::Extension},
};

const MAX_EXTENSION_SECONDS: u32 = 366 * 24 * 3600;

/// Edit a lot before its first bid
#[utoipa::path(
    patch, path = "/v1/auctions/{id}", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = AuctionEdit,
    responses(
        (status = 200, description = "The lot as it now is", body = LotView),
        (status = 409, description = "`auction_has_bids` or `auction_not_live`"),
    )
)]
pub async fn edit_auction(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Body(edit): Body<AuctionEdit>,
) -> Result<Json<LotView>, Problem> {
    let (lot, now) = staff::edit(&app, &staff, &id, |terms, description| edit.apply(terms, description)).await?;
    Ok(Json(LotView::new(lot, now)))
}

/// Cancel a lot
#[utoipa::path(
    post, path = "/v1/auctions/{id}/cancel", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<Justified>,
    responses(
        (status = 200, description = "Its state", body = AuctionState),
        (status = 409, description = "`auction_not_live`"),
    )
)]
pub async fn cancel_auction(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Body(body): Body<Justified>,
) -> Result<Json<AuctionState>, Problem> {
    Ok(Json(staff::cancel(&app, &staff, Target::Lot(id), body.reason.as_deref()).await?.remove(0)))
}

/// Cancel a group's unfinished lots
#[utoipa::path(
    post, path = "/v1/groups/{group}/cancel", tag = "staff", security(("token" = [])), params(("group" = Id, Path)),
    request_body = Option<Justified>,
    responses((status = 200, description = "Their states", body = List<AuctionState>))
)]
pub async fn cancel_group(
    State(app): Api,
    staff: Staff,
    Named(group): Named<Id>,
    Body(body): Body<Justified>,
) -> Result<Json<List<AuctionState>>, Problem> {
    Ok(Json(List::whole(staff::cancel(&app, &staff, Target::Group(group), body.reason.as_deref()).await?)))
}

/// Send either `seconds` or `ends_at`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEnd {
    /// Added to each lot's end, each time that this is sent.
    #[schema(minimum = 1, maximum = 31622400, examples(3600))]
    seconds: Option<u32>,
    /// A lot that already ends later keeps its end. For a single lot that is a 400.
    ends_at: Option<Timestamp>,
    reason: Option<Reason>,
}

async fn extend(app: &App, staff: &Staff, target: Target, body: NewEnd) -> Result<Vec<AuctionState>, Problem> {
    let extension = match (body.seconds, body.ends_at) {
        (Some(count @ 1..=MAX_EXTENSION_SECONDS), None) => Extension::By(seconds(count)),
        (Some(_), None) => return Err(Problem::invalid_request("seconds: it must be from 1 to 31,622,400")),
        (None, Some(end)) => Extension::Until(end),
        _ => return Err(Problem::invalid_request("send either `seconds` or `ends_at`")),
    };
    Ok(staff::extend(app, staff, target, extension, body.reason.as_deref()).await?)
}

/// Move a lot's end later
#[utoipa::path(
    post, path = "/v1/auctions/{id}/extend", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = NewEnd,
    responses(
        (status = 200, description = "Its state", body = AuctionState),
        (status = 409, description = "`auction_not_live`"),
    )
)]
pub async fn extend_auction(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Body(body): Body<NewEnd>,
) -> Result<Json<AuctionState>, Problem> {
    let asked = body.ends_at;
    let state = extend(&app, &staff, Target::Lot(id), body).await?.remove(0);
    let is_earlier = asked.is_some_and(|asked| asked < state.ends_at);
    Refusal::unless(!is_earlier, &format!("ends_at: the lot already ends later, at {}", state.ends_at))?;
    Ok(Json(state))
}

/// Move the ends of a group's unfinished lots later
#[utoipa::path(
    post, path = "/v1/groups/{group}/extend", tag = "staff", security(("token" = [])), params(("group" = Id, Path)),
    request_body = NewEnd,
    responses((status = 200, description = "Their states", body = List<AuctionState>))
)]
pub async fn extend_group(
    State(app): Api,
    staff: Staff,
    Named(group): Named<Id>,
    Body(body): Body<NewEnd>,
) -> Result<Json<List<AuctionState>>, Problem> {
    Ok(Json(List::whole(extend(&app, &staff, Target::Group(group), body).await?)))
}

/// Void a mistaken bid
///
/// The other bids are replayed under higher versions, and their lines replace the history.
#[utoipa::path(
    post, path = "/v1/auctions/{id}/bids/{bid}/void", tag = "staff", security(("token" = [])),
    params(("id" = Id, Path), ("bid" = String, Path,
            description = "The `id` of a line that is not automatic, or of a silent raise")),
    request_body = Option<Justified>,
    responses(
        (status = 200, description = "Its state", body = AuctionState),
        (status = 409, description = "`auction_not_live`"),
    )
)]
pub async fn void_bid(
    State(app): Api,
    staff: Staff,
    Named((id, bid)): Named<(Id, String)>,
    Body(body): Body<Justified>,
) -> Result<Json<AuctionState>, Problem> {
    Refusal::unless(!bid.ends_with("-auto"), "an automatic line cannot be voided: void the bid that set its maximum")?;
    let bid = bid.parse().map_err(|()| Refusal::not_found("bid", excerpt(&bid)))?;
    Ok(Json(staff::void(&app, &staff, &id, bid, body.reason.as_deref()).await?))
}
