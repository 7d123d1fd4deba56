//! Whether a bid is taken, and what it does to the leader, the price and the end.

use outcry_shared::wire::{AuctionStatus, Money, Reserve, Timestamp};

use super::{
    auction::{Auction, Bidder, Lead},
    history::{Bid, BidId, Effect, Rival},
    refusal::Refusal,
    terms::Bidding,
};

/// A submitted amount. It has no `Debug`, so that it cannot slip into a log.
#[derive(Clone)]
pub struct Offer {
    pub id: BidId,
    pub bidder: Bidder,
    pub maximum: Money,
    pub at: Timestamp,
}

impl Auction {
    /// Takes the offer, or refuses it and changes nothing.
    pub fn bid(&mut self, offer: Offer, expected_version: Option<u64>) -> Result<Bid, Refusal> {
        self.require_live(offer.at)?;
        self.admit(&offer)?;
        if expected_version.is_some_and(|expected| expected != self.version) {
            return Err(Refusal::Conflict(self.version));
        }
        self.status = AuctionStatus::Open;
        self.bidder_count = self.bidder_count.max(offer.bidder.alias.0);
        let price_before = self.price;
        let mut bid = self.apply(offer);
        if bid.effect == Effect::Led || self.price != price_before {
            bid.extended_to = self.extend_softly(bid.offer.at);
        }
        Ok(bid)
    }

    fn admit(&self, offer: &Offer) -> Result<(), Refusal> {
        let (amount, minimum) = (offer.maximum, self.minimum_bid());
        let leads = self.is_led_by(&offer.bidder.subject);
        if leads && !self.permits_raise(amount) {
            return Err(Refusal::AlreadyLeading);
        }
        let too_low = match self.terms.bidding {
            Bidding::Maximum => amount < minimum && !leads,
            // At the largest amount there is, the minimum can no longer be above the price.
            Bidding::Flat => amount < minimum || (self.lead.is_some() && amount <= self.price),
        };
        if too_low {
            Err(Refusal::TooLow(minimum))
        } else if self.terms.on_grid && !self.terms.increment.is_rung(self.terms.starting_price, amount) {
            Err(Refusal::OffIncrement(minimum))
        } else {
            Ok(())
        }
    }

    fn permits_raise(&self, amount: Money) -> bool {
        match self.terms.bidding {
            Bidding::Maximum => self.lead.as_ref().is_some_and(|lead| amount > lead.maximum),
            Bidding::Flat => self.reserve() == Reserve::NotMet,
        }
    }

    /// Moves the leader and the price. It refuses nothing, because a replay takes bids that would now be too low.
    pub(super) fn apply(&mut self, offer: Offer) -> Bid {
        let (amount, price_before) = (offer.maximum, self.price);
        let challenger = Lead { bidder: offer.bidder.clone(), maximum: amount };
        let above = |amount| self.terms.above(amount);
        let (lead, price, effect, rival) = match self.lead.clone() {
            None => (challenger, self.terms.starting_price, Effect::Led, None),
            Some(lead) if lead.bidder == offer.bidder => {
                (if self.permits_raise(amount) { challenger } else { lead }, price_before, Effect::Silent, None)
            }
            Some(lead) if amount <= lead.maximum => {
                let (price, rival) =
                    (above(amount).min(lead.maximum), Rival { bidder: lead.bidder.clone(), bid: None });
                (lead, price, Effect::Outbid, Some(rival))
            }
            Some(Lead { bidder, maximum }) => {
                let rival = Rival { bidder, bid: (maximum > price_before).then_some(maximum) };
                (challenger, above(maximum).min(amount), Effect::Led, Some(rival))
            }
        };
        let reserve = self.terms.reserve_price.filter(|&reserve| lead.maximum >= reserve);
        self.price = match self.terms.bidding {
            Bidding::Maximum => price.max(price_before).max(reserve.unwrap_or(price)),
            Bidding::Flat => lead.maximum,
        };
        self.lead = Some(lead);

        let effect = if effect == Effect::Silent && self.price != price_before { Effect::Led } else { effect };
        if effect != Effect::Silent {
            self.version += 1;
            self.bid_count += 1;
        }
        let (auction, version, price) = (self.id.clone(), self.version, self.price);
        Bid { auction, version, offer, effect, price, rival, extended_to: None, replayed: false }
    }
}
