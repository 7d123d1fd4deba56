//! Voiding a bid. The others are replayed one at a time, so a log of any length takes no more memory than a short one.

use std::collections::HashSet;

use outcry_shared::wire::{Money, Timestamp};

use super::{
    auction::{Alias, Auction, Bidder},
    bidding::Offer,
    history::{Bid, BidId, Effect},
    refusal::Refusal,
    terms::Bidding,
};

/// A row of a lot's log, as far as a replay needs it.
pub struct Logged {
    pub offer: Offer,
    pub effect: Effect,
    pub price: Money,
    /// Who led after it.
    pub leader: Alias,
}

pub struct Replay {
    /// The lot as it would be without the voided bids.
    auction: Auction,
    pub target: BidId,
    voided_before: HashSet<BidId>,
    found: Option<(Bidder, Effect)>,
    fallen: Vec<BidId>,
    /// The leader and the price of the last history line that still counts.
    shown: Option<(Alias, Money)>,
}

pub struct Voided {
    pub bidder: Bidder,
    /// The bid, and any that fell with it.
    pub bids: Vec<BidId>,
    /// A line for the history, unless that already ends with the leader and the price.
    pub restatement: Option<Bid>,
}

impl Replay {
    pub fn new(auction: &Auction, target: BidId, voided_before: HashSet<BidId>) -> Self {
        let auction = Auction { price: auction.terms.starting_price, lead: None, bid_count: 0, ..auction.clone() };
        Self { auction, target, voided_before, found: None, fallen: Vec::new(), shown: None }
    }

    /// False if the lot was edited or had another bid voided since the replay began.
    pub fn still_fits(&self, auction: &Auction, voided: &HashSet<BidId>) -> bool {
        self.auction.terms == auction.terms && self.voided_before == *voided
    }

    /// Takes the log's rows, oldest first.
    pub fn take(&mut self, Logged { offer, effect, price, leader }: Logged) {
        let id = offer.id;
        if self.voided_before.contains(&id) {
            return;
        }
        if effect != Effect::Restated {
            if id == self.target {
                self.found = Some((offer.bidder, effect));
                return;
            }
            // A flat bid that answered only the voided one would now be against the bidder's own, so it falls with it.
            if self.auction.apply(offer).effect == Effect::Silent && self.auction.terms.bidding == Bidding::Flat {
                self.fallen.push(id);
                return;
            }
        }
        if effect != Effect::Silent {
            self.shown = Some((leader, price));
        }
    }

    /// Gives `auction` the result, once the whole log has been taken. `line` names the restatement.
    pub fn finish(mut self, auction: &mut Auction, line: BidId, now: Timestamp) -> Result<Voided, Refusal> {
        let (bidder, effect) =
            self.found.ok_or_else(|| Refusal::not_found("bid that has not been voided with the id", self.target))?;
        auction.require_unfinished()?;
        let has_changed = (auction.price, auction.leader()) != (self.auction.price, self.auction.leader());
        (auction.price, auction.lead, auction.bid_count) =
            (self.auction.price, self.auction.lead, self.auction.bid_count);
        auction.version += 1;
        // Those who left at the mistaken price get the time that a late bid would give them.
        if has_changed {
            auction.extend_softly(now);
        }

        // A silent raise has no line to mark, so only a restatement can show its void.
        let is_news = |leader: &&Bidder| effect == Effect::Silent || self.shown != Some((leader.alias, auction.price));
        let restatement = auction.leader().filter(is_news).map(|leader| Bid {
            auction: auction.id.clone(),
            version: auction.version,
            offer: Offer { id: line, bidder: leader.clone(), maximum: auction.price, at: now },
            effect: Effect::Restated,
            price: auction.price,
            rival: None,
            extended_to: None,
            replayed: true,
        });
        self.fallen.push(self.target);
        Ok(Voided { bidder, bids: self.fallen, restatement })
    }
}
