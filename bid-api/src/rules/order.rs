//! What a buyer owes for a won auction or a flash sale's units.

use outcry_shared::wire::{AuctionStatus, Currency, Id, Item, Kind, Money, PrivateEvent, Timestamp};
use serde::{Deserialize, Serialize};

use super::{auction::Auction, caller::Subject, digest::derived_id, spelling::json_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OrderStatus {
    /// Waiting for, or in, a charge.
    Pending,
    /// Outcry will not charge it: the site collects, and an admin resolves it.
    AwaitingPayment,
    /// The outcome of its charge is unknown.
    NeedsReconciliation,
    Confirmed,
    Declined,
    Expired,
    Cancelled,
}

impl OrderStatus {
    pub const ALL: [Self; 7] = [
        Self::Pending,
        Self::AwaitingPayment,
        Self::NeedsReconciliation,
        Self::Confirmed,
        Self::Declined,
        Self::Expired,
        Self::Cancelled,
    ];

    /// Certainly not paid, so its units are back on sale.
    pub fn is_released(self) -> bool {
        matches!(self, Self::Declined | Self::Expired | Self::Cancelled)
    }

    pub fn is_settled(self) -> bool {
        self == Self::Confirmed || self.is_released()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Order {
    pub id: Id,
    pub version: u64,
    /// An order has either `auction` or `sale`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auction: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sale: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Id>,
    #[schema(value_type = String)]
    pub buyer: Subject,
    #[schema(value_type = String)]
    pub seller: Subject,
    /// For all the units together.
    pub amount: Money,
    pub currency: Currency,
    pub quantity: u64,
    pub status: OrderStatus,
    /// Why it has this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The only Stripe PaymentIntent that may be confirmed for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_intent: Option<String>,
    pub created_at: Timestamp,
    /// When a flash sale's unpaid units go back on sale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold_until: Option<Timestamp>,
    /// When a worker should next take it.
    #[serde(skip)]
    pub due_at: Option<Timestamp>,
    /// Counts the leases that workers and admins have taken on it.
    #[serde(skip)]
    pub attempt: u32,
}

/// The facts of an installation that shape a new order.
#[derive(Clone)]
pub struct Installation {
    pub id: String,
    /// 1, until versions are lifted after a restore.
    pub first_version: u64,
    pub has_provider: bool,
}

impl Installation {
    /// Derived, so that even a close that runs twice makes one order.
    pub fn auction_order_id(&self, auction: &Id) -> Id {
        derived_id("ord", &[self.id.as_bytes(), b"auction", auction.as_str().as_bytes()])
    }

    /// The order for an auction, if it was sold.
    pub fn order_for(&self, auction: &Auction, now: Timestamp) -> Option<Order> {
        let winner = auction.leader().filter(|_| auction.status == AuctionStatus::Sold)?;
        let order = Order {
            id: self.auction_order_id(&auction.id),
            version: self.first_version,
            auction: Some(auction.id.clone()),
            sale: None,
            group: auction.terms.group.clone(),
            buyer: winner.subject.clone(),
            seller: auction.seller.clone(),
            amount: auction.price,
            currency: auction.terms.currency,
            quantity: 1,
            status: OrderStatus::Pending,
            reason: None,
            payment_intent: None,
            created_at: now,
            hold_until: None,
            due_at: Some(now),
            attempt: 0,
        };
        Some(self.route(order, auction.terms.charge))
    }

    /// Leaves a new order to the site unless Outcry can charge it.
    pub(super) fn route(&self, order: Order, charge: bool) -> Order {
        let reason = match (charge, self.has_provider) {
            (true, true) => return order,
            (false, _) => CHARGE_OFF,
            (true, false) => NO_PROVIDER,
        };
        Order {
            status: OrderStatus::AwaitingPayment,
            reason: Some(reason.to_owned()),
            due_at: order.hold_until,
            ..order
        }
    }
}

pub const CHARGE_OFF: &str = "charge_off";
pub const NO_PROVIDER: &str = "no_provider";

impl Order {
    pub fn item(&self) -> Item {
        match (&self.auction, &self.sale) {
            (Some(id), _) => Item { kind: Kind::Auction, id: id.clone() },
            (_, sale) => Item { kind: Kind::Sale, id: sale.clone().expect("an order has an auction or a sale") },
        }
    }

    pub fn private_event(&self) -> PrivateEvent {
        let status = json_name(&self.status);
        PrivateEvent::Order { id: self.id.clone(), version: self.version, status }
    }
}
