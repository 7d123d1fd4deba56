//! Correcting a lot by hand. Each change makes a higher version, so watchers follow it.

use std::time::Duration;

use outcry_shared::wire::{AuctionStatus, Timestamp};

use super::{
    auction::Auction,
    refusal::Refusal,
    terms::{Terms, check_future},
};

#[derive(Clone, Copy)]
pub enum Extension {
    By(Duration),
    Until(Timestamp),
}

impl Extension {
    /// How far the earliest of these lots moves. The others move as far, so their order and spacing stay.
    pub fn span(self, auctions: &[Auction], now: Timestamp) -> Result<Duration, Refusal> {
        let Some(earliest) = auctions.iter().min_by_key(|auction| auction.ends_at) else { return Ok(Duration::ZERO) };
        earliest.require_unfinished()?;
        let ends_at = match self {
            Self::By(span) => earliest.ends_at.max(now) + span,
            Self::Until(end) => end,
        };
        check_future(&earliest.id, ends_at, now)?;
        Ok(ends_at.since(earliest.ends_at))
    }
}

impl Auction {
    pub fn require_unfinished(&self) -> Result<(), Refusal> {
        match self.status {
            AuctionStatus::Cancelled => Err(Refusal::AuctionNotLive("was cancelled")),
            status if status.is_finished() => Err(Refusal::AuctionNotLive("has ended")),
            _ => Ok(()),
        }
    }

    pub fn relist(&mut self, terms: Terms, now: Timestamp) -> Result<(), Refusal> {
        self.require_unfinished()?;
        if self.lead.is_some() {
            return Err(Refusal::HasBids);
        }
        terms.check()?;
        // Either could turn a bid that is on its way into a far higher price than its bidder meant.
        let was_open = self.was_open || self.status_at(now) != AuctionStatus::Scheduled;
        if was_open && terms.bidding != self.terms.bidding {
            return Err(Refusal::TermFixed("bidding"));
        }
        if was_open && terms.currency != self.terms.currency {
            return Err(Refusal::TermFixed("currency"));
        }
        check_future(&self.id, terms.ends_at, now)?;
        *self = Self {
            list_number: self.list_number,
            bidder_count: self.bidder_count,
            history_from: self.history_from,
            was_open,
            ..Self::new(self.id.clone(), self.seller.clone(), terms, self.version + 1, now)
        };
        Ok(())
    }

    /// Cancelling twice changes nothing.
    pub fn cancel(&mut self) -> Result<(), Refusal> {
        if self.status != AuctionStatus::Cancelled {
            self.require_unfinished()?;
            self.status = AuctionStatus::Cancelled;
            self.version += 1;
        }
        Ok(())
    }

    /// The soft close's cap moves with the end.
    pub fn extend(&mut self, span: Duration) {
        if !span.is_zero() {
            (self.ends_at, self.latest_end) = (self.ends_at + span, self.latest_end + span);
            self.version += 1;
        }
    }
}
