//! Correcting lots. Each route takes an admin, and all but a void also take a seller for their own lots.

use axum::{Json, extract::State, http::StatusCode};
use outcry_shared::{
    service::http::Problem,
    wire::{AuctionState, Id, Timestamp, excerpt},
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::answer;
use crate::{
    actions::{
        staff::{self, ExtensionRequest, Target},
        void::void,
    },
    app::App,
    http::{
        body::{Body, Justified, Reason},
        extract::{Admin, Api, IdempotencyKey, Named},
        list::List,
        lot_edit::AuctionEdit,
        lot_shapes::LotView,
    },
    rules::{
        caller::Staff,
        refusal::Refusal,
        retry::{Answer, Retryable},
        soft_close::seconds,
        staff::Extension,
    },
};

const MAX_EXTENSION_SECONDS: u32 = 366 * 24 * 3600;

/// Edit a lot before its first bid
#[utoipa::path(
    patch, path = "/v1/auctions/{id}", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = AuctionEdit,
    responses(
        (status = 200, description = "The lot as it now is", body = LotView),
        (status = 409, description = "`auction_has_bids`, `term_fixed` or `auction_not_live`"),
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
    Ok(Json(staff::cancel(&app, &staff, &Target::Lot(id), body.reason.as_deref()).await?.remove(0)))
}

/// Cancel a group's unfinished lots
#[utoipa::path(
    post, path = "/v1/groups/{id}/cancel", tag = "staff", security(("token" = [])), params(("id" = Id, Path)),
    request_body = Option<Justified>,
    responses((status = 200, description = "Their states", body = List<AuctionState>))
)]
pub async fn cancel_group(
    State(app): Api,
    staff: Staff,
    Named(group): Named<Id>,
    Body(body): Body<Justified>,
) -> Result<Json<List<AuctionState>>, Problem> {
    Ok(Json(List::whole(staff::cancel(&app, &staff, &Target::Group(group), body.reason.as_deref()).await?)))
}

/// Send either `seconds` or `ends_at`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEnd {
    /// Added each time that this is sent, unless its `Idempotency-Key` was sent before.
    #[schema(minimum = 1, maximum = 31622400, examples(3600))]
    seconds: Option<u32>,
    /// For a group, its earliest lot's new end. If that is already later nothing moves, and a single lot gets 400.
    ends_at: Option<Timestamp>,
    reason: Option<Reason>,
}

#[derive(IntoParams)]
#[into_params(names("Idempotency-Key"), parameter_in = Header)]
#[expect(dead_code, reason = "it only describes the header")]
struct OptionalKey(
    /// With one, a request that is sent again gets its first answer and moves nothing.
    #[param(min_length = 1, max_length = 255)]
    Option<String>,
);

async fn extend(
    app: &App,
    staff: &Staff,
    target: Target,
    key: Option<IdempotencyKey>,
    body: NewEnd,
) -> Result<Answer, Problem> {
    let extension = match (body.seconds, body.ends_at) {
        (Some(count @ 1..=MAX_EXTENSION_SECONDS), None) => Extension::By(seconds(count)),
        (Some(_), None) => return Err(Problem::invalid_request("seconds: it must be from 1 to 31,622,400")),
        (None, Some(end)) => Extension::Until(end),
        _ => return Err(Problem::invalid_request("send either `seconds` or `ends_at`")),
    };
    let (route, id, render): (_, _, fn(Vec<AuctionState>) -> Answer) = match &target {
        Target::Lot(id) => ("extend lot", id, |states| answer(StatusCode::OK, &states[0])),
        Target::Group(id) => ("extend group", id, |states| answer(StatusCode::OK, &List::whole(states))),
    };
    let asked = serde_json::json!([route, id, body.seconds, body.ends_at]).to_string();
    let retry = key.map(|IdempotencyKey(key)| Retryable::new(&staff.subject, &key, &[asked.as_bytes()]));
    let request = ExtensionRequest { target, extension, reason: body.reason.as_deref(), retry, render };
    Ok(staff::extend(app, staff, request).await?)
}

/// Move a lot's end later
#[utoipa::path(
    post, path = "/v1/auctions/{id}/extend", tag = "staff", security(("token" = [])),
    params(("id" = Id, Path), OptionalKey),
    request_body = NewEnd,
    responses(
        (status = 200, description = "Its state", body = AuctionState),
        (status = 409, description = "`auction_not_live` or `idempotency_key_reused`"),
    )
)]
pub async fn extend_auction(
    State(app): Api,
    staff: Staff,
    key: Option<IdempotencyKey>,
    Named(id): Named<Id>,
    Body(body): Body<NewEnd>,
) -> Result<Answer, Problem> {
    extend(&app, &staff, Target::Lot(id), key, body).await
}

/// Move the ends of a group's unfinished lots later
///
/// All move by one span, so their order and spacing stay.
#[utoipa::path(
    post, path = "/v1/groups/{id}/extend", tag = "staff", security(("token" = [])),
    params(("id" = Id, Path), OptionalKey),
    request_body = NewEnd,
    responses(
        (status = 200, description = "Their states", body = List<AuctionState>),
        (status = 409, description = "`idempotency_key_reused`"),
    )
)]
pub async fn extend_group(
    State(app): Api,
    staff: Staff,
    key: Option<IdempotencyKey>,
    Named(group): Named<Id>,
    Body(body): Body<NewEnd>,
) -> Result<Answer, Problem> {
    extend(&app, &staff, Target::Group(group), key, body).await
}

/// Void a mistaken bid
///
/// The other bids are replayed without it, and its lines in the history are marked. Needs the `admin` role: a seller
/// could have a friend bid up to the leader's maximum, and then void that bid.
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
    Admin(admin): Admin,
    Named((id, bid)): Named<(Id, String)>,
    Body(body): Body<Justified>,
) -> Result<Json<AuctionState>, Problem> {
    Refusal::unless(!bid.ends_with("-auto"), "an automatic line cannot be voided: void the bid that set its maximum")?;
    let bid = bid.parse().map_err(|()| Refusal::not_found("bid", excerpt(&bid)))?;
    Ok(Json(void(&app, &admin, &id, bid, body.reason.as_deref()).await?))
}
