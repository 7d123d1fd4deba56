//! What an auction should have come to. The bid API steps from one price to the next; this ranks the bidders afresh
//! after each bid, so that one mistake is unlikely to be made in both.

use std::{cmp::Reverse, ops::Range};

use super::evidence::{Extension, Lot, StoredBid};

/// The auction just after one stored bid.
pub struct Step<'a> {
    pub bid: &'a StoredBid,
    /// The end that the bid had to beat.
    pub deadline: i64,
    pub allowed: bool,
    pub leader: &'a str,
    pub price: i64,
    /// False for a leader's raise that nobody else can see.
    pub public: bool,
    pub displaced_someone: bool,
    pub extended: bool,
    pub ends_at: i64,
}

pub struct Outcome<'a> {
    pub steps: Vec<Step<'a>>,
    pub status: &'static str,
    pub price: i64,
    pub winner: Option<&'a str>,
    pub ends_at: i64,
    /// From each end that passed to the extension that reopened the lot.
    pub lapses: Vec<Range<i64>>,
}

pub fn replay<'a>(lot: &Lot, bids: &[&'a StoredBid], outages: &[&Extension]) -> Outcome<'a> {
    let after_outages = |end: i64, version: u64| {
        outages.iter().filter(|outage| outage.version <= version).map(|outage| outage.ends_at).fold(end, i64::max)
    };
    let mut steps = Vec::<Step>::new();
    // The two best bidders' best bids, the earlier first in a tie.
    let mut ranking = Vec::<&StoredBid>::new();
    let (mut price, mut end) = (lot.starting_price, lot.ends_at);
    for &bid in bids {
        let (before, price_before) = (ranking.first().copied(), price);
        let deadline = after_outages(end, bid.version);
        ranking.retain(|other| other.buyer != bid.buyer);
        ranking.push(bid);
        ranking.sort_by_key(|bid| Reverse(bid.amount));
        ranking.truncate(2);

        let is_raise = before.is_some_and(|leader| leader.buyer == bid.buyer);
        price = lot.price(&ranking, is_raise.then_some(price_before));
        let leader = ranking[0].buyer.as_str();
        let new_leader = before.is_none_or(|before| before.buyer != leader);
        end = if new_leader || price != price_before { lot.end_after(bid.at, deadline) } else { deadline };
        steps.push(Step {
            bid,
            deadline,
            allowed: lot.allows(bid, before, price_before),
            leader,
            price,
            public: !is_raise || price != price_before,
            displaced_someone: new_leader && before.is_some(),
            extended: end > deadline,
            ends_at: end,
        });
    }
    let winner = ranking.first().filter(|_| lot.is_met_by(price)).map(|bid| bid.buyer.as_str());
    let status = match (winner, bids) {
        (Some(_), _) => "sold",
        (None, []) => "no_bids",
        (None, _) => "reserve_not_met",
    };
    let lapse = |outage: &&Extension| {
        let by_bids = steps.iter().rfind(|step| step.bid.version < outage.version).map(|step| step.ends_at);
        after_outages(by_bids.unwrap_or(lot.ends_at), outage.version - 1)..outage.at
    };
    let lapses = outages.iter().map(lapse).filter(|lapse| !lapse.is_empty()).collect();
    Outcome { steps, status, price, winner, ends_at: after_outages(end, u64::MAX), lapses }
}

impl Lot {
    pub fn one_step_above(&self, amount: i64) -> i64 {
        amount + self.tiers.iter().rfind(|(from, _)| *from <= amount).map_or(0, |(_, step)| *step)
    }

    fn is_met_by(&self, amount: i64) -> bool {
        self.reserve.is_none_or(|reserve| amount >= reserve)
    }

    fn allows(&self, bid: &StoredBid, leader: Option<&StoredBid>, price: i64) -> bool {
        let Some(leader) = leader else { return bid.amount >= self.starting_price };
        let high_enough = bid.amount >= self.one_step_above(price);
        match (leader.buyer == bid.buyer, self.flat) {
            (false, _) => high_enough,
            (true, false) => bid.amount > leader.amount,
            (true, true) => high_enough && !self.is_met_by(price),
        }
    }

    /// A leader does not bid against themselves, so their raise leaves the price `standing`, but for the reserve.
    fn price(&self, ranking: &[&StoredBid], standing: Option<i64>) -> i64 {
        let best = ranking[0].amount;
        if self.flat {
            return best;
        }
        let contested =
            ranking.get(1).map_or(self.starting_price, |second| self.one_step_above(second.amount).min(best));
        standing.unwrap_or(contested).max(self.reserve.filter(|reserve| best >= *reserve).unwrap_or(0))
    }

    fn end_after(&self, bid_at: i64, end: i64) -> i64 {
        if self.window_ms == 0 || end - bid_at > self.window_ms {
            return end;
        }
        self.extended_at(bid_at).max(end)
    }

    pub fn extended_at(&self, now: i64) -> i64 {
        let wanted = now + self.extend_ms;
        (wanted + (-wanted).rem_euclid(1000)).min(self.ends_at + self.cap_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bid(buyer: &str, amount: i64, at: i64) -> StoredBid {
        StoredBid { auction: "lot".into(), buyer: buyer.into(), amount, version: 2, at }
    }

    fn lot() -> Lot {
        Lot { starting_price: 120, tiers: vec![(0, 5)], ends_at: 60_000, ..Lot::default() }
    }

    #[test]
    fn prices_follow_the_published_examples() {
        let cases = [(125, "a", 130), (140, "a", 145), (150, "a", 150), (152, "b", 152), (200, "b", 155)];
        for (amount, winner, price) in cases {
            let (first, second) = (bid("a", 150, 0), bid("b", amount, 1));
            let outcome = replay(&lot(), &[&first, &second], &[]);
            assert_eq!((outcome.winner, outcome.price, outcome.steps[1].allowed), (Some(winner), price, true));
        }
        assert!(!replay(&lot(), &[&bid("a", 150, 0), &bid("b", 124, 1)], &[]).steps[1].allowed);
    }

    #[test]
    fn a_late_bid_moves_the_end_to_a_whole_second_within_the_cap() {
        let lot = Lot { window_ms: 3000, extend_ms: 3000, cap_ms: 4000, ..lot() };
        let ends = [(56_999, 60_000), (59_001, 60_000), (62_500, 63_000)].map(|(at, end)| lot.end_after(at, end));
        assert_eq!(ends, [60_000, 63_000, 64_000]);
    }
}
