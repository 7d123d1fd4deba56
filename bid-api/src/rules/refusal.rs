use outcry_shared::wire::{Id, Money};

/// Why the rules said no. The text is shown to the caller, so it never holds a maximum or a reserve.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("there is no {0} {1}")]
    NotFound(&'static str, String),
    #[error("this Idempotency-Key was already used for another request")]
    KeyReused,
    #[error("the id {0} is taken by something with other terms")]
    IdTaken(Id),
    #[error("the auction {0}")]
    AuctionNotLive(&'static str),
    #[error("you already lead; only a higher maximum is taken, or with flat bidding a bid towards the reserve")]
    AlreadyLeading,
    #[error("the minimum bid is {}", .0.get())]
    TooLow(Money),
    #[error("the amount is not on the lot's ladder of increments; the minimum bid is {}", .0.get())]
    OffIncrement(Money),
    #[error("the auction is at version {0}, not at `expected_version`")]
    Conflict(u64),
    #[error("a lot cannot be edited once it has a bid")]
    HasBids,
    #[error("`{0}` cannot change once a lot has been open; cancel it and list another")]
    TermFixed(&'static str),
    #[error("the group {0} belongs to another seller, who has not let this one in")]
    NotInGroup(Id),
    #[error("flash sales take no orders while closing is held")]
    SalesHeld,
    #[error("this sale charges a stored card, and this buyer has none")]
    NoPaymentMethod,
    #[error("the sale is not open")]
    SaleNotLive,
    #[error("not enough units are left")]
    SoldOut,
    #[error("this would take you past the limit of {0} for each buyer")]
    BuyerLimit(u64),
    #[error("{0}")]
    OrderSettled(&'static str),
}

impl Refusal {
    pub const BLOCKED: Self = Self::Forbidden("this buyer is blocked");

    pub fn not_found(what: &'static str, id: impl ToString) -> Self {
        Self::NotFound(what, id.to_string())
    }

    /// `Ok` if `holds`, else a refusal of the request with this cause.
    pub fn unless(holds: bool, cause: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid(cause.to_owned())) }
    }
}
