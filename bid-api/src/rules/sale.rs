//! A flash sale: limited stock at a fixed price.

use outcry_shared::wire::{Currency, Id, Item, Kind, Money, SaleState, SaleStatus, Timestamp};

use super::{
    caller::Subject,
    digest::derived_id,
    order::{Installation, Order, OrderStatus},
    refusal::Refusal,
    retry::Key,
    soft_close::seconds,
    terms::{check_currency, check_span, check_title},
};

const MAX_STOCK: u64 = 1_000_000_000;
const MAX_HOLD_SECONDS: u32 = 7 * 24 * 3600;

/// They never change once the sale is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SaleTerms {
    pub seller: Subject,
    pub title: String,
    pub currency: Currency,
    pub price: Money,
    pub initial_stock: u64,
    pub per_buyer: u64,
    pub hold_seconds: u32,
    pub charge: bool,
    pub starts_at: Option<Timestamp>,
    pub ends_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Sale {
    pub id: Id,
    pub terms: SaleTerms,
    pub version: u64,
    /// As stored. See [`Self::status_at`].
    pub status: SaleStatus,
    /// Units that no order holds.
    pub stock: u64,
}

impl SaleTerms {
    pub fn check(&self) -> Result<(), Refusal> {
        check_title(&self.title)?;
        check_currency(self.currency)?;
        check_span(self.starts_at, self.ends_at)?;
        Refusal::unless((1..=MAX_STOCK).contains(&self.initial_stock), "stock: it must be from 1 to 1,000,000,000")?;
        Refusal::unless((1..=MAX_STOCK).contains(&self.per_buyer), "per_buyer: it must be from 1 to 1,000,000,000")?;
        Refusal::unless((1..=MAX_HOLD_SECONDS).contains(&self.hold_seconds), "hold_seconds: it must be 1 to 604,800")?;
        let largest_order = self.amount(self.per_buyer.min(self.initial_stock));
        Refusal::unless(largest_order.is_some(), "price: one buyer's units would cost more than the largest amount")
    }

    fn amount(&self, quantity: u64) -> Option<Money> {
        Money::new(self.price.get().checked_mul(quantity.try_into().ok()?)?)
    }

    pub fn status_at(&self, now: Timestamp) -> SaleStatus {
        match self.starts_at {
            _ if now >= self.ends_at => SaleStatus::Ended,
            Some(start) if now < start => SaleStatus::Scheduled,
            _ => SaleStatus::Open,
        }
    }
}

impl Sale {
    pub fn new(id: Id, terms: SaleTerms, version: u64, now: Timestamp) -> Self {
        Self { id, version, status: terms.status_at(now), stock: terms.initial_stock, terms }
    }

    pub fn item(&self) -> Item {
        Item { kind: Kind::Sale, id: self.id.clone() }
    }

    /// The status by the clock, which may be ahead of the closer.
    pub fn status_at(&self, now: Timestamp) -> SaleStatus {
        if self.status.is_finished() { self.status } else { self.terms.status_at(now) }
    }

    /// The state as it is stored and published.
    pub fn state(&self) -> SaleState {
        self.state_as(self.status)
    }

    /// The state as a read at `now` shows it.
    pub fn state_at(&self, now: Timestamp) -> SaleState {
        self.state_as(self.status_at(now))
    }

    fn state_as(&self, status: SaleStatus) -> SaleState {
        SaleState {
            id: self.id.clone(),
            version: self.version,
            status,
            currency: self.terms.currency,
            price: self.terms.price,
            stock: self.stock,
            starts_at: self.terms.starts_at.filter(|_| status == SaleStatus::Scheduled),
            ends_at: self.terms.ends_at,
        }
    }
}

impl Installation {
    /// Derived from the idempotency key, so that Redis's reservations by order id are its keys too.
    pub fn sale_order_id(&self, sale: &Id, key: &Key) -> Id {
        derived_id("ord", &[self.id.as_bytes(), b"sale", sale.as_str().as_bytes(), key])
    }

    pub fn purchase(
        &self,
        id: Id,
        sale: &Sale,
        buyer: Subject,
        quantity: u64,
        now: Timestamp,
    ) -> Result<Order, Refusal> {
        let order = Order {
            id,
            version: self.first_version,
            auction: None,
            sale: Some(sale.id.clone()),
            group: None,
            buyer,
            seller: sale.terms.seller.clone(),
            amount: sale.terms.amount(quantity).ok_or(Refusal::BuyerLimit(sale.terms.per_buyer))?,
            currency: sale.terms.currency,
            quantity,
            status: OrderStatus::Pending,
            reason: None,
            payment_intent: None,
            created_at: now,
            hold_until: Some(now + seconds(sale.terms.hold_seconds)),
            due_at: Some(now),
            attempt: 0,
        };
        Ok(self.route(order, sale.terms.charge))
    }
}

/// Where a sale's units are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
pub struct StockEquation {
    pub initial: u64,
    /// On sale, according to Postgres.
    pub available: u64,
    /// In orders that are not settled.
    pub held: u64,
    pub confirmed: u64,
    /// On sale, according to Redis. Null while Redis is down.
    pub redis_stock: Option<i64>,
    /// Purchases that Redis has let in and not yet heard the end of. The sale is at rest only while this is 0.
    pub reserved: Option<u64>,
    /// Whether `available` and `redis_stock` each make `initial` when `held` and `confirmed` are added.
    pub balanced: bool,
}

impl StockEquation {
    pub fn new(sale: &Sale, held: u64, confirmed: u64, redis: Option<(i64, u64)>) -> Self {
        let (initial, available) = (sale.terms.initial_stock, sale.stock);
        let (redis_stock, reserved) = redis.unzip();
        let balanced = available + held + confirmed == initial && redis_stock == Some(available.cast_signed());
        Self { initial, available, held, confirmed, redis_stock, reserved, balanced }
    }
}
