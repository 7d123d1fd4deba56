//! Random auctions, held to what must be true whichever way the rules are written. `Ledger` uses none of their code.

use std::collections::HashSet;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::rules::{
    history::Effect,
    increment::Tier,
    void::{Logged, Replay},
};

/// The bids that were taken, oldest first, as bidder and amount.
#[derive(Default)]
struct Ledger(Vec<(u32, i64)>);

impl Ledger {
    /// The highest, earliest maximum.
    fn best(&self) -> Option<(u32, i64)> {
        self.0.iter().copied().reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    fn best_of_the_others(&self) -> Option<i64> {
        let (leader, _) = self.best()?;
        self.0.iter().filter(|(who, _)| *who != leader).map(|&(_, amount)| amount).max()
    }

    fn check(&self, lot: &Auction, tiers: &[(i64, i64)]) {
        let (start, price) = (lot.terms.starting_price.get(), lot.price.get());
        assert_eq!(lot.leader().map(|leader| leader.alias.0), self.best().map(|(who, _)| who));
        let Some((_, maximum)) = self.best() else { return assert_eq!(price, start) };
        assert!((start..=maximum).contains(&price), "the price passed the leader's maximum");
        let reached_reserve = lot.terms.reserve_price.map(Money::get).filter(|&reserve| maximum >= reserve);
        let floor = self.best_of_the_others().max(reached_reserve).unwrap_or(start);
        assert!(price >= floor, "someone else offered more, or the reserve was reached");
        let rivals = self.0.iter().filter(|(who, _)| Some(*who) != lot.leader().map(|leader| leader.alias.0));
        let needed = rivals.map(|&(_, amount)| amount + step(tiers, amount)).max().unwrap_or(start).max(floor);
        assert!(price <= needed.max(start), "the leader pays more than it takes to lead");
    }
}

fn step(tiers: &[(i64, i64)], amount: i64) -> i64 {
    tiers.iter().rfind(|(from, _)| *from <= amount).unwrap().1
}

/// The rungs of a lot that starts at 100, climbed one by one.
fn ladder(tiers: &[(i64, i64)]) -> Vec<i64> {
    let next = |&rung: &i64| {
        let climbed = rung + step(tiers, rung);
        Some(tiers.iter().map(|&(from, _)| from).find(|from| (rung + 1..climbed).contains(from)).unwrap_or(climbed))
    };
    std::iter::successors(Some(100), next).take_while(|&rung| rung < 1000).collect()
}

fn logged(bid: &Bid) -> Logged {
    let rival = bid.rival.as_ref().filter(|_| bid.effect == Effect::Outbid);
    let leader = rival.map_or(&bid.offer.bidder, |rival| &rival.bidder).alias;
    Logged { offer: bid.offer.clone(), effect: bid.effect, price: bid.price, leader }
}

fn increment(tiers: &[(i64, i64)]) -> Increment {
    Increment::tiered(tiers.iter().map(|&(from, step)| Tier { from, step: money(step) }).collect()).unwrap()
}

/// Steps that grow from tier to tier.
fn tiers() -> impl Strategy<Value = Vec<(i64, i64)>> {
    (1..8i64, 101..200i64, 0..20i64, 1..150i64, 0..40i64)
        .prop_map(|(a, first, b, gap, c)| vec![(0, a), (first, a + b), (first + gap, a + b + c)])
}

fn reserve() -> impl Strategy<Value = Option<i64>> {
    prop::option::of(90..400i64)
}

/// Bidder, amount, and milliseconds since the bid before.
fn bids() -> impl Strategy<Value = Vec<(u32, i64, i64)>> {
    prop::collection::vec((1..5u32, 90..400i64, 0..90_000i64), 1..30)
}

fn config() -> Config {
    Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn maximum_bidding(tiers in tiers(), reserve in reserve(), bids in bids()) {
        let mut lot = auction(|terms| (terms.increment, terms.reserve_price) = (increment(&tiers), reserve.map(money)));
        let (mut ledger, mut now) = (Ledger::default(), 0);
        for (who, amount, pause) in bids {
            now += pause;
            let before = lot.clone();
            let deserves = now < before.ends_at.unix_ms() && match ledger.best() {
                None => amount >= 100,
                Some((leader, maximum)) if leader == who => amount > maximum,
                Some(_) => amount >= before.price.get() + step(&tiers, before.price.get()),
            };
            let result = bid_at(&mut lot, who, amount, now);
            prop_assert_eq!(result.is_ok(), deserves);
            let Ok(bid) = result else {
                prop_assert!(lot == before);
                continue;
            };
            ledger.0.push((who, amount));
            ledger.check(&lot, &tiers);
            prop_assert!(lot.price >= before.price);
            prop_assert!((before.ends_at..=before.latest_end).contains(&lot.ends_at));

            let lines = bid.lines(false);
            prop_assert_eq!(lines.is_empty(), lot.state() == before.state());
            prop_assert_eq!(lot.version, before.version + u64::from(!lines.is_empty()));
            prop_assert!(lines.iter().all(|line| line.amount <= lot.price));
            let lead = (lot.leader().unwrap().alias, lot.price);
            prop_assert!(lines.last().is_none_or(|line| (line.bidder, line.amount) == lead));
        }
    }

    #[test]
    fn voiding(tiers in tiers(), reserve in reserve(), bids in bids(), picks in any::<[usize; 2]>()) {
        let mut lot = auction(|terms| (terms.increment, terms.reserve_price) = (increment(&tiers), reserve.map(money)));
        let mut log: Vec<_> =
            bids.into_iter().filter_map(|(who, amount, _)| bid_at(&mut lot, who, amount, 0).ok()).collect();
        let (mut taken, mut voided) = (log.clone(), HashSet::new());
        let mut ledger = Ledger(taken.iter().map(|bid| (bid.offer.bidder.alias.0, bid.offer.maximum.get())).collect());
        for pick in picks.into_iter().take(taken.len()) {
            let (version, place) = (lot.version, pick % taken.len());
            let mut replay = Replay::new(&lot, taken.remove(place).offer.id, voided.clone());
            log.iter().for_each(|bid| replay.take(logged(bid)));
            let result = replay.finish(&mut lot, BidId(version), at(0)).unwrap();
            voided.extend(result.bids);
            log.extend(result.restatement);
            ledger.0.remove(place);
            ledger.check(&lot, &tiers);
            prop_assert!(lot.version > version);
            let last = log.iter().filter(|bid| !voided.contains(&bid.offer.id)).flat_map(|bid| bid.lines(false)).last();
            let lead = lot.leader().map(|leader| (leader.alias, lot.price));
            prop_assert!(lead.is_none() || last.map(|line| (line.bidder, line.amount)) == lead);
        }
    }

    #[test]
    fn flat_bidding_takes_exactly_the_amounts_on_the_grid(tiers in tiers(), bids in bids()) {
        let mut lot =
            auction(|terms| (terms.increment, terms.bidding, terms.on_grid) = (increment(&tiers), Bidding::Flat, true));
        let (mut leader, mut minimum) = (0, 100);
        for (who, amount, _) in bids {
            let deserves = who != leader && amount >= minimum && ladder(&tiers).contains(&amount);
            prop_assert_eq!(bid(&mut lot, who, amount).ok(), deserves.then_some((who, amount)));
            if deserves {
                (leader, minimum) = (who, amount + 1);
            }
        }
    }

    #[test]
    fn a_price_on_a_grid_is_a_rung_or_the_reserve(tiers in tiers(), reserve in reserve(), bids in bids()) {
        let mut lot = auction(|terms| {
            (terms.increment, terms.reserve_price, terms.on_grid) = (increment(&tiers), reserve.map(money), true);
        });
        let (rungs, mut ledger) = (ladder(&tiers), Ledger::default());
        let above = |amount| *rungs.iter().find(|&&rung| rung > amount).unwrap();
        for (who, amount, _) in bids {
            let Ok((_, price)) = bid(&mut lot, who, above(amount)) else { continue };
            ledger.0.push((who, above(amount)));
            let (maximum, rival) = (ledger.best().unwrap().1, ledger.best_of_the_others());
            let reserve = reserve.filter(|&reserve| maximum >= reserve).unwrap_or(0);
            prop_assert!(rungs.contains(&price) || price == reserve);
            prop_assert!((rival.unwrap_or(100)..=maximum).contains(&price) && price >= reserve);
            prop_assert!(price <= rival.map_or(100, above).max(reserve));
            prop_assert_eq!(lot.minimum_bid().get(), above(price));
        }
    }
}
