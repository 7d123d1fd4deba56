//! An auction as its row holds it, and what the passing of time does to it.

use std::fmt;

use outcry_shared::wire::{AuctionState, AuctionStatus, Id, Item, Kind, Money, Reserve, Standing, Timestamp};
use serde::{Serialize, Serializer};

use super::{
    caller::Subject,
    refusal::Refusal,
    terms::{Description, Terms},
};

/// How others see a bidder. It holds for one auction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String, examples("bidder-3"))]
pub struct Alias(pub u32);

impl fmt::Display for Alias {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bidder-{}", self.0)
    }
}

impl std::str::FromStr for Alias {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let number = text.trim().strip_prefix("bidder-").and_then(|number| number.parse().ok());
        number.map(Self).ok_or_else(|| Refusal::Invalid("alias: it is spelt like bidder-3".to_owned()))
    }
}

impl Serialize for Alias {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bidder {
    pub subject: Subject,
    pub alias: Alias,
}

/// It has no `Debug`, so that the maximum cannot slip into a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Lead {
    pub bidder: Bidder,
    pub maximum: Money,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Auction {
    pub id: Id,
    /// Breaks ties in lists. The database gives it.
    pub list_number: u64,
    pub seller: Subject,
    pub terms: Terms,
    pub version: u64,
    /// As stored, so never `closing`. See [`Self::status_at`].
    pub status: AuctionStatus,
    pub price: Money,
    pub lead: Option<Lead>,
    pub bid_count: u64,
    pub bidder_count: u32,
    pub ends_at: Timestamp,
    /// Where the soft close's cap falls.
    pub latest_end: Timestamp,
    /// Bids below this version were replaced by copies, which is how version 0.1 voided one.
    pub history_from: u64,
    /// Whether it was open before an edit. It may since have been made to wait for its start again.
    pub was_open: bool,
}

/// An auction with its description.
#[derive(Clone)]
pub struct Lot {
    pub auction: Auction,
    pub description: Description,
}

impl Auction {
    pub fn new(id: Id, seller: Subject, terms: Terms, version: u64, now: Timestamp) -> Self {
        let waits = terms.starts_at.is_some_and(|start| start > now);
        Self {
            id,
            list_number: 0,
            seller,
            version,
            status: if waits { AuctionStatus::Scheduled } else { AuctionStatus::Open },
            price: terms.starting_price,
            lead: None,
            bid_count: 0,
            bidder_count: 0,
            ends_at: terms.ends_at,
            latest_end: terms.soft_close.latest_end(terms.ends_at),
            history_from: 0,
            was_open: false,
            terms,
        }
    }

    pub fn item(&self) -> Item {
        Item { kind: Kind::Auction, id: self.id.clone() }
    }

    pub fn leader(&self) -> Option<&Bidder> {
        self.lead.as_ref().map(|lead| &lead.bidder)
    }

    pub fn is_led_by(&self, subject: &str) -> bool {
        self.leader().is_some_and(|leader| *leader.subject == *subject)
    }

    pub fn minimum_bid(&self) -> Money {
        if self.lead.is_some() { self.terms.above(self.price) } else { self.terms.starting_price }
    }

    pub fn reserve(&self) -> Reserve {
        match self.terms.reserve_price {
            None => Reserve::None,
            Some(reserve) if self.lead.is_some() && self.price >= reserve => Reserve::Met,
            Some(_) => Reserve::NotMet,
        }
    }

    /// The status by the clock, which may be ahead of the closer.
    pub fn status_at(&self, now: Timestamp) -> AuctionStatus {
        match self.status {
            finished if finished.is_finished() => finished,
            _ if now >= self.ends_at => AuctionStatus::Closing,
            AuctionStatus::Scheduled if self.terms.starts_at.is_some_and(|start| now < start) => self.status,
            _ => AuctionStatus::Open,
        }
    }

    pub fn require_live(&self, now: Timestamp) -> Result<(), Refusal> {
        match self.status_at(now) {
            AuctionStatus::Open => Ok(()),
            AuctionStatus::Scheduled => Err(Refusal::AuctionNotLive("has not started")),
            AuctionStatus::Cancelled => Err(Refusal::AuctionNotLive("was cancelled")),
            _ => Err(Refusal::AuctionNotLive("has ended")),
        }
    }

    /// The state as it is stored and published.
    pub fn state(&self) -> AuctionState {
        self.state_as(self.status)
    }

    /// The state as a read at `now` shows it.
    pub fn state_at(&self, now: Timestamp) -> AuctionState {
        self.state_as(self.status_at(now))
    }

    fn state_as(&self, status: AuctionStatus) -> AuctionState {
        AuctionState {
            id: self.id.clone(),
            version: self.version,
            status,
            currency: self.terms.currency,
            price: self.price,
            minimum_bid: self.minimum_bid(),
            bid_count: self.bid_count,
            leader: self.leader().map(|leader| leader.alias.to_string()),
            reserve: self.reserve(),
            starts_at: self.terms.starts_at.filter(|_| status == AuctionStatus::Scheduled),
            ends_at: self.ends_at,
        }
    }

    /// Where someone who has bid stands.
    pub fn standing(&self, subject: &str) -> Standing {
        match (self.status, self.is_led_by(subject)) {
            (AuctionStatus::Sold, true) => Standing::Won,
            (status, _) if status.is_finished() => Standing::Lost,
            (_, true) => Standing::Leading,
            (_, false) => Standing::Outbid,
        }
    }

    /// Moves the end as a late bid at `now` does, and gives the new end if it moved.
    pub fn extend_softly(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.terms.soft_close.extend(self.ends_at, self.latest_end, now).inspect(|&end| self.ends_at = end)
    }

    /// Whether the soft close could still give it time after `now`.
    pub fn can_be_extended(&self, now: Timestamp) -> bool {
        self.terms.soft_close.window_seconds > 0 && self.latest_end > now.max(self.ends_at)
    }

    /// Opens a lot whose start has come. One that is past its end too is closed as any other is.
    pub fn open(&mut self) {
        self.status = AuctionStatus::Open;
        self.version += 1;
    }

    /// Ends a lot that is due.
    pub fn close(&mut self) {
        self.status = match &self.lead {
            None => AuctionStatus::NoBids,
            Some(_) if self.reserve() == Reserve::NotMet => AuctionStatus::ReserveNotMet,
            Some(_) => AuctionStatus::Sold,
        };
        self.version += 1;
    }
}
