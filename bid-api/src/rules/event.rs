//! What the audit log and webhooks say happened. Nothing here is given a standing maximum or a reserve.

use outcry_shared::wire::{AuctionStatus, Id, Item, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use super::{
    auction::Auction,
    caller::Subject,
    digest::derived_id,
    history::{Bid, Effect},
    order::Order,
};

macro_rules! event_types {
    ($($variant:ident $name:tt),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
        pub enum EventType {
            $(#[serde(rename = $name)] $variant),*
        }

        impl EventType {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

event_types! {
    BidPlaced "bid.placed",
    BidOutbid "bid.outbid",
    BidVoided "bid.voided",
    AuctionCreated "auction.created",
    AuctionEdited "auction.edited",
    AuctionExtended "auction.extended",
    AuctionClosed "auction.closed",
    AuctionCancelled "auction.cancelled",
    BiddersViewed "auction.bidders_viewed",
    GroupUpdated "group.updated",
    ClosingHeld "closing.held",
    ClosingReleased "closing.released",
    OrderUpdated "order.updated",
    SaleCreated "sale.created",
    SaleCancelled "sale.cancelled",
    BuyerBlocked "buyer.blocked",
    BuyerUnblocked "buyer.unblocked",
    PaymentMethodStored "buyer.payment_method_stored",
    PaymentMethodRemoved "buyer.payment_method_removed",
    WebhookCreated "webhook.created",
    WebhookDeleted "webhook.deleted",
    WebhookRedelivered "webhook.redelivered",
}

#[derive(Clone)]
pub struct Event {
    pub kind: EventType,
    pub at: Timestamp,
    pub item: Option<Item>,
    pub actor: Option<Subject>,
    pub data: Box<RawValue>,
}

/// An entry of the audit log, and the body of a webhook.
#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = Event)]
pub struct Payload {
    /// The same in the audit log and in every delivery.
    id: Id,
    #[serde(rename = "type")]
    kind: EventType,
    timestamp: Timestamp,
    /// The member of staff who did it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    actor: Option<Subject>,
    #[schema(value_type = Object)]
    data: Box<RawValue>,
}

impl Event {
    pub fn new(kind: EventType, at: Timestamp, data: impl Serialize) -> Self {
        let data = serde_json::value::to_raw_value(&data).expect("an event is plain data");
        Self { kind, at, item: None, actor: None, data }
    }

    pub fn about(self, item: Item) -> Self {
        Self { item: Some(item), ..self }
    }

    pub fn by(self, actor: &Subject) -> Self {
        Self { actor: Some(actor.clone()), ..self }
    }

    /// An event whose data names the auction and its version, beside the members of `more`.
    pub fn of_auction(kind: EventType, at: Timestamp, auction: &Auction, more: serde_json::Value) -> Self {
        Self::versioned(kind, at, &auction.id, auction.version, more).about(auction.item())
    }

    fn versioned(kind: EventType, at: Timestamp, auction: &Id, version: u64, more: serde_json::Value) -> Self {
        #[derive(Serialize)]
        struct Data<'a> {
            auction: &'a Id,
            version: u64,
            #[serde(flatten)]
            more: serde_json::Value,
        }
        Self::new(kind, at, Data { auction, version, more })
    }

    pub fn extended(auction: &Auction, at: Timestamp, cause: &str, reason: Option<&str>) -> Self {
        Self::of_auction(EventType::AuctionExtended, at, auction, extension(auction.ends_at, cause, reason))
    }

    pub fn closed(auction: &Auction, order: Option<&Order>, at: Timestamp) -> Self {
        let winner = auction.leader().filter(|_| auction.status == AuctionStatus::Sold);
        let more = json!({
            "status": auction.status,
            "group": auction.terms.group,
            "seller": auction.seller,
            "currency": auction.terms.currency,
            "price": auction.price,
            "winner": winner.map(|winner| &winner.subject),
            "order": order.map(|order| &order.id),
        });
        Self::of_auction(EventType::AuctionClosed, at, auction, more)
    }

    pub fn of_order(order: &Order, at: Timestamp) -> Self {
        Self::new(EventType::OrderUpdated, at, order).about(order.item())
    }

    /// A bid's events are not stored: they are read off its record.
    pub fn of_bid(bid: &Bid) -> Vec<Self> {
        if bid.replayed || bid.effect == Effect::Silent {
            return Vec::new();
        }
        let event = |kind, more| Self::versioned(kind, bid.offer.at, &bid.auction, bid.version, more);
        let placed = json!({
            "bid": bid.offer.id.to_string(),
            "buyer": bid.offer.bidder.subject,
            "alias": bid.offer.bidder.alias,
            "amount": bid.public_amount(),
            "outcome": bid.outcome(),
            "price": bid.price,
        });
        let outbid = bid.displaced().map(|bidder| {
            event(EventType::BidOutbid, json!({ "buyer": bidder.subject, "alias": bidder.alias, "price": bid.price }))
        });
        let extended = bid.extended_to.map(|end| event(EventType::AuctionExtended, extension(end, "bid", None)));
        [Some(event(EventType::BidPlaced, placed)), outbid, extended].into_iter().flatten().collect()
    }

    pub fn into_payload(self) -> Payload {
        let facts = json!([self.kind, self.at, self.actor]).to_string();
        let id = derived_id("evt", &[facts.as_bytes(), self.data.get().as_bytes()]);
        Payload { id, kind: self.kind, timestamp: self.at, actor: self.actor, data: self.data }
    }
}

fn extension(ends_at: Timestamp, cause: &str, reason: Option<&str>) -> serde_json::Value {
    json!({ "ends_at": ends_at, "cause": cause, "reason": reason })
}
