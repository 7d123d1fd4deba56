//! Correcting a lot by hand. Each change makes a higher version, so watchers follow it.

use std::time::Duration;

use outcry_shared::wire::{AuctionStatus, Timestamp};

use super::{
    auction::Auction,
    history::{Bid, BidId, Effect},
    refusal::Refusal,
    terms::{Bidding, Terms, check_future},
};

#[derive(Clone, Copy)]
pub enum Extension {
    /// Keeps a catalogue's ends as far apart as they were.
    By(Duration),
    Until(Timestamp),
}

impl Auction {
    fn require_unfinished(&self) -> Result<(), Refusal> {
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
        check_future(&self.id, terms.ends_at, now)?;
        *self = Self {
            bidder_count: self.bidder_count,
            history_from: self.history_from,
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

    /// The end never moves earlier. The soft close's cap moves with it.
    pub fn extend(&mut self, extension: Extension, now: Timestamp) -> Result<(), Refusal> {
        self.require_unfinished()?;
        let ends_at = match extension {
            Extension::By(span) => self.ends_at.max(now) + span,
            Extension::Until(end) => end,
        };
        check_future(&self.id, ends_at, now)?;
        if ends_at > self.ends_at {
            self.latest_end = self.latest_end + ends_at.since(self.ends_at);
            self.ends_at = ends_at;
            self.version += 1;
        }
        Ok(())
    }

    /// Replays `bids`, oldest first, without one of them. Gives that one and the records that replace the others.
    pub fn void(&mut self, mut bids: Vec<Bid>, id: BidId, now: Timestamp) -> Result<(Bid, Vec<Bid>), Refusal> {
        let place = bids.iter().position(|bid| bid.offer.id == id).ok_or_else(|| Refusal::not_found("bid", id))?;
        self.require_unfinished()?;
        let voided = bids.remove(place);
        let before = (self.price, self.leader().cloned());

        (self.price, self.lead, self.bid_count) = (self.terms.starting_price, None, 0);
        self.version += 1;
        self.history_from = self.version;
        let mut replayed: Vec<_> =
            bids.into_iter().map(|bid| Bid { replayed: true, ..self.apply(bid.offer) }).collect();
        // A flat bid that answered only the voided one would now be against the bidder's own, so it falls with it.
        replayed.retain(|bid| self.terms.bidding == Bidding::Maximum || bid.effect != Effect::Silent);
        // Those who left at the mistaken price get the time that a late bid would give them.
        if before != (self.price, self.leader().cloned()) {
            self.extend_softly(now);
        }
        Ok((voided, replayed))
    }
}
