//! What staff can see of buyers and do to them.

use axum::{Json, extract::State, http::StatusCode};
use outcry_shared::{
    service::http::Problem,
    wire::{Id, Timestamp, excerpt},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    actions::{buyers, staff::reveal_bidders},
    http::{
        body::{Body, Justified},
        extract::{Admin, Api, Named, Person, Query, reader},
        list::{List, PageQuery},
    },
    rules::{auction::Alias, caller::Staff, refusal::Refusal},
    store::{Block, PaymentMethod},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AliasQuery {
    /// Only this one.
    #[param(pattern = "^bidder-[0-9]{1,9}$")]
    alias: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Identity {
    alias: Alias,
    buyer: String,
}

/// See who is behind a lot's aliases
///
/// For an admin or the lot's seller. Each look is audited.
#[utoipa::path(
    get, path = "/v1/auctions/{id}/bidders", tag = "staff", security(("token" = [])),
    params(("id" = Id, Path), AliasQuery, PageQuery),
    responses((status = 200, description = "A page", body = List<Identity>))
)]
pub async fn list_bidders(
    State(app): Api,
    staff: Staff,
    Named(id): Named<Id>,
    Query(AliasQuery { alias }): Query<AliasQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<Identity>>, Problem> {
    let page = reveal_bidders(&app, &staff, &id, alias.as_deref().map(str::parse).transpose()?, page.paging()?).await?;
    Ok(Json(List::of(page, |bidder| Identity { alias: bidder.alias, buyer: bidder.subject.to_string() })))
}

/// A leader's raise that the history does not show. Its amount is secret from staff too.
#[derive(Serialize, ToSchema)]
pub struct SilentRaise {
    id: String,
    bidder: Alias,
    at: Timestamp,
}

/// List a lot's silent raises, so that a mistaken one can be voided
///
/// For an admin only: a seller who knew of one could bid the leader up.
#[utoipa::path(
    get, path = "/v1/auctions/{id}/raises", tag = "staff", security(("token" = [])),
    params(("id" = Id, Path), PageQuery),
    responses((status = 200, description = "A page", body = List<SilentRaise>))
)]
pub async fn list_raises(
    State(app): Api,
    _: Admin,
    Named(id): Named<Id>,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<SilentRaise>>, Problem> {
    let (paging, connection) = (page.paging()?, reader(&app).await?);
    let (lot, _) = connection.lot(&id).await?.ok_or_else(|| Refusal::not_found("auction", &id))?;
    Ok(Json(List::of(connection.silent_raises(&lot.auction, paging).await?, |bid| SilentRaise {
        id: bid.offer.id.to_string(),
        bidder: bid.offer.bidder.alias,
        at: bid.offer.at,
    })))
}

/// Block a buyer
///
/// An admin's block holds everywhere, and a seller's on their own goods. Bids that were taken before it stand.
#[utoipa::path(
    put, path = "/v1/buyers/{buyer}/block", tag = "staff", security(("token" = [])), params(Person),
    request_body = Option<Justified>, responses((status = 204, description = "Blocked"))
)]
pub async fn block_buyer(
    State(app): Api,
    staff: Staff,
    Named(Person(buyer)): Named<Person>,
    Body(body): Body<Justified>,
) -> Result<StatusCode, Problem> {
    buyers::block(&app, &staff, buyer, body.reason.map(|reason| reason.0)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BlockQuery {
    /// For an admin: the seller whose block is to go.
    #[param(value_type = Option<String>, min_length = 1, max_length = 255)]
    seller: Option<Person>,
}

/// Lift a block
///
/// A seller lifts their own. An admin lifts the one that holds everywhere, unless they name a seller.
#[utoipa::path(
    delete, path = "/v1/buyers/{buyer}/block", tag = "staff", security(("token" = [])), params(Person, BlockQuery),
    responses((status = 204, description = "That block is gone"))
)]
pub async fn unblock_buyer(
    State(app): Api,
    staff: Staff,
    Named(Person(buyer)): Named<Person>,
    Query(BlockQuery { seller }): Query<BlockQuery>,
) -> Result<StatusCode, Problem> {
    buyers::unblock(&app, &staff, buyer, seller.map(|seller| seller.0)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List blocks: a seller's own, or for an admin all
#[utoipa::path(
    get, path = "/v1/blocks", tag = "staff", security(("token" = [])), params(PageQuery),
    responses((status = 200, description = "A page", body = List<Block>))
)]
pub async fn list_blocks(
    State(app): Api,
    staff: Staff,
    Query(page): Query<PageQuery>,
) -> Result<Json<List<Block>>, Problem> {
    let paging = page.paging()?;
    Ok(Json(List::of(reader(&app).await?.blocks(staff.only_seller(), paging).await?, |block| block)))
}

/// Store how a buyer pays
///
/// For an admin only: a buyer could otherwise name someone else's card.
#[utoipa::path(
    put, path = "/v1/buyers/{buyer}/payment-method", tag = "orders", security(("token" = [])), params(Person),
    request_body = PaymentMethod, responses((status = 200, description = "Stored", body = PaymentMethod))
)]
pub async fn store_payment_method(
    State(app): Api,
    Admin(admin): Admin,
    Named(Person(buyer)): Named<Person>,
    Body(method): Body<PaymentMethod>,
) -> Result<Json<PaymentMethod>, Problem> {
    for (field, id) in [("customer", &method.customer), ("payment_method", &method.payment_method)] {
        let is_id =
            (1..=255).contains(&id.len()) && id.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c));
        Refusal::unless(is_id, &format!("{field}: it must be one of Stripe's ids, such as cus_123 or pm_123"))?;
    }
    buyers::set_payment_method(&app, &admin, &buyer, Some(&method)).await?;
    Ok(Json(method))
}

/// Read how a buyer pays
#[utoipa::path(
    get, path = "/v1/buyers/{buyer}/payment-method", tag = "orders", security(("token" = [])), params(Person),
    responses((status = 200, description = "What is stored", body = PaymentMethod))
)]
pub async fn read_payment_method(
    State(app): Api,
    _: Admin,
    Named(Person(buyer)): Named<Person>,
) -> Result<Json<PaymentMethod>, Problem> {
    let method = reader(&app).await?.payment_method(&buyer).await?;
    Ok(Json(method.ok_or_else(|| Refusal::not_found("payment method for", excerpt(&buyer)))?))
}

/// Forget how a buyer pays
#[utoipa::path(
    delete, path = "/v1/buyers/{buyer}/payment-method", tag = "orders", security(("token" = [])), params(Person),
    responses((status = 204, description = "None is stored"))
)]
pub async fn remove_payment_method(
    State(app): Api,
    Admin(admin): Admin,
    Named(Person(buyer)): Named<Person>,
) -> Result<StatusCode, Problem> {
    buyers::set_payment_method(&app, &admin, &buyer, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
