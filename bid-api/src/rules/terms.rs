//! What a seller decides about a lot.

use std::fmt::Display;

use outcry_shared::wire::{Currency, Id, Money, Timestamp};
use serde::{Deserialize, Serialize};

use super::{increment::Increment, metadata::Metadata, refusal::Refusal, soft_close::SoftClose};

const MAX_TITLE_CHARS: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bidding {
    /// Every bid is a hidden maximum, and the price rises only as far as it must.
    #[default]
    Maximum,
    /// The amount becomes the price.
    Flat,
}

impl Bidding {
    /// Most real maximum bids are off the grid.
    pub fn is_on_grid_by_default(self) -> bool {
        self == Self::Flat
    }
}

/// It has no `Debug`, so that the reserve cannot slip into a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Terms {
    pub group: Option<Id>,
    pub currency: Currency,
    pub starting_price: Money,
    pub reserve_price: Option<Money>,
    pub increment: Increment,
    pub bidding: Bidding,
    pub on_grid: bool,
    pub charge: bool,
    pub soft_close: SoftClose,
    pub starts_at: Option<Timestamp>,
    /// The end as listed, before any extension.
    pub ends_at: Timestamp,
}

/// What the rules never read, and a bid therefore never loads.
#[derive(Clone, PartialEq, Eq)]
pub struct Description {
    pub title: String,
    pub metadata: Option<Metadata>,
}

impl Terms {
    /// The least that beats `amount`.
    pub fn above(&self, amount: Money) -> Money {
        if self.on_grid { self.increment.rung_above(self.starting_price, amount) } else { self.increment.above(amount) }
    }

    pub fn check(&self) -> Result<(), Refusal> {
        check_currency(self.currency)?;
        self.soft_close.check()?;
        check_span(self.starts_at, self.ends_at)
    }
}

impl Description {
    pub fn check(&self) -> Result<(), Refusal> {
        check_title(&self.title)
    }
}

pub fn check_title(title: &str) -> Result<(), Refusal> {
    Refusal::unless(!title.trim().is_empty(), "title: it is blank")?;
    check_text("title", title, MAX_TITLE_CHARS)
}

pub fn check_text(field: &str, text: &str, max_chars: usize) -> Result<(), Refusal> {
    if text.contains('\0') {
        Err(Refusal::Invalid(format!("{field}: text cannot hold a NUL character")))
    } else if text.chars().count() > max_chars {
        Err(Refusal::Invalid(format!("{field}: it may have at most {max_chars} characters")))
    } else {
        Ok(())
    }
}

/// A lot in `RMB` or `UDS` would otherwise sell, and only then turn out to be unchargeable.
pub fn check_currency(currency: Currency) -> Result<(), Refusal> {
    let is_known = iso_currency::Currency::from_code(currency.as_str()).is_some();
    Refusal::unless(is_known, &format!("currency: {currency} is not an ISO 4217 code, as USD, EUR and CNY are"))
}

pub fn check_span(starts_at: Option<Timestamp>, ends_at: Timestamp) -> Result<(), Refusal> {
    Refusal::unless(starts_at.is_none_or(|start| start < ends_at), "starts_at: it must be before `ends_at`")
}

pub fn check_future(which: impl Display, ends_at: Timestamp, now: Timestamp) -> Result<(), Refusal> {
    if ends_at > now {
        return Ok(());
    }
    Err(Refusal::Invalid(format!("ends_at: {which} would end at {ends_at}, which has passed; it is now {now}")))
}
