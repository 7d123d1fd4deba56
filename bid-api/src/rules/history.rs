//! The record of a bid, and the public lines that explain the price.

use std::{fmt, str::FromStr};

use outcry_shared::wire::{Id, Money, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    auction::{Alias, Bidder},
    bidding::Offer,
};

/// Random, because a gap in counted ids would give a silent raise away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BidId(pub u64);

impl fmt::Display for BidId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bid_{:016x}", self.0)
    }
}

impl FromStr for BidId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.strip_prefix("bid_").and_then(|hex| u64::from_str_radix(hex, 16).ok()).map(Self).ok_or(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The bidder leads at a new price.
    Led,
    /// The leader's maximum held.
    Outbid,
    /// The leader raised their maximum and nothing public changed.
    Silent,
    /// Not a bid: who leads, and at what price, after a void.
    Restated,
}

/// Whoever led when someone else bid.
#[derive(Clone)]
pub struct Rival {
    pub bidder: Bidder,
    /// Their beaten maximum, if it was above the price until then.
    pub bid: Option<Money>,
}

#[derive(Clone)]
pub struct Bid {
    pub auction: Id,
    /// The auction's version after this bid.
    pub version: u64,
    pub offer: Offer,
    pub effect: Effect,
    pub price: Money,
    pub rival: Option<Rival>,
    pub extended_to: Option<Timestamp>,
    /// Made by a void, so it has no events of its own.
    pub replayed: bool,
}

/// Where a bid left its bidder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Leading,
    Outbid,
}

/// One step of the price, as it happened. No amount is above the price that resulted.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[schema(as = HistoryLine)]
pub struct Line {
    /// The bid's id. An automatic line has the id of the bid that provoked it, plus `-auto`.
    pub id: String,
    pub version: u64,
    pub bidder: Alias,
    pub amount: Money,
    /// Made by Outcry, within the bidder's maximum.
    pub automatic: bool,
    pub at: Timestamp,
    /// Staff voided this bid, or the one that provoked this automatic line. It no longer counts.
    pub voided: bool,
    /// Not a bid: who leads, and at what price, after a void.
    pub restated: bool,
}

impl Bid {
    pub fn outcome(&self) -> Outcome {
        if self.effect == Effect::Outbid { Outcome::Outbid } else { Outcome::Leading }
    }

    /// What may be shown of the amount: a leading bid shows the price.
    pub fn public_amount(&self) -> Money {
        self.offer.maximum.min(self.price)
    }

    /// The leader whom this bid displaced.
    pub fn displaced(&self) -> Option<&Bidder> {
        self.rival.as_ref().filter(|_| self.effect == Effect::Led).map(|rival| &rival.bidder)
    }

    /// Oldest first. The last is always the leader's, at the price.
    pub fn lines(&self, voided: bool) -> Vec<Line> {
        let line = |bidder: &Bidder, amount, automatic| Line {
            id: format!("{}{}", self.offer.id, if automatic { "-auto" } else { "" }),
            version: self.version,
            bidder: bidder.alias,
            amount,
            automatic,
            at: self.offer.at,
            voided,
            restated: self.effect == Effect::Restated,
        };
        let own = line(&self.offer.bidder, self.public_amount(), false);
        match (self.effect, &self.rival) {
            (Effect::Silent, _) => vec![],
            (Effect::Restated, _) => vec![line(&self.offer.bidder, self.price, true)],
            (Effect::Outbid, Some(leader)) => vec![own, line(&leader.bidder, self.price, true)],
            (_, Some(Rival { bidder, bid: Some(beaten) })) => vec![line(bidder, *beaten, true), own],
            _ => vec![own],
        }
    }
}
