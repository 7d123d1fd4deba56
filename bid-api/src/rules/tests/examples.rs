//! The cases that docs/rules.md gives, and the edges around them.

use outcry_shared::wire::{AuctionStatus, Reserve};

use super::*;

#[test]
fn at_120_against_a_maximum_of_150() {
    let mut lot = auction(|_| {});
    bid(&mut lot, 1, 150).unwrap();
    assert_eq!(bid(&mut lot, 2, 115), Ok((1, 120)));
    for (who, amount, result) in [
        (3, 124, Err(Refusal::TooLow(money(125)))),
        (3, 125, Ok((1, 130))),
        (3, 140, Ok((1, 145))),
        (3, 150, Ok((1, 150))),
        (3, 152, Ok((3, 152))),
        (3, 200, Ok((3, 155))),
        (1, 150, Err(Refusal::AlreadyLeading)),
        (1, 151, Ok((1, 120))),
    ] {
        assert_eq!(bid(&mut lot.clone(), who, amount), result, "{amount}");
    }
}

#[test]
fn a_raise_that_reaches_the_reserve_is_public() {
    let mut lot = auction(|terms| terms.reserve_price = Some(money(500)));
    assert_eq!(bid(&mut lot, 1, 300), Ok((1, 100)));
    assert_eq!((bid(&mut lot, 1, 499), lot.version, lot.reserve()), (Ok((1, 100)), 2, Reserve::NotMet));
    assert_eq!((bid(&mut lot, 1, 900), lot.version, lot.reserve()), (Ok((1, 500)), 3, Reserve::Met));
}

#[test]
fn a_flat_leader_may_bid_again_only_below_the_reserve() {
    let mut lot = auction(|terms| (terms.bidding, terms.reserve_price) = (Bidding::Flat, Some(money(200))));
    assert_eq!(bid(&mut lot, 1, 150), Ok((1, 150)));
    assert_eq!(bid(&mut lot, 1, 151), Err(Refusal::TooLow(money(155))));
    assert_eq!(bid(&mut lot, 1, 200), Ok((1, 200)));
    assert_eq!(bid(&mut lot, 1, 300), Err(Refusal::AlreadyLeading));
}

#[test]
fn the_largest_amount_cannot_be_beaten() {
    for bidding in [Bidding::Maximum, Bidding::Flat] {
        let mut lot = auction(|terms| terms.bidding = bidding);
        bid(&mut lot, 1, Money::MAX.get()).unwrap();
        _ = bid(&mut lot, 2, Money::MAX.get());
        assert_eq!((lot.leader().unwrap().alias.0, lot.price), (1, Money::MAX));
    }
}

#[test]
fn the_soft_close_rounds_up_and_keeps_to_its_cap() {
    for (window_seconds, extend_seconds, cap_seconds, bid_ms, end_ms) in [
        (120, 120, 600, 879_999, END_MS),
        (120, 120, 600, 880_001, 1_001_000),
        (120, 120, 600, 990_000, 1_110_000),
        (120, 120, 30, 990_000, 1_030_000),
        (120, 10, 600, 900_000, END_MS),
        (0, 120, 600, 999_999, END_MS),
    ] {
        let mut lot = auction(|terms| terms.soft_close = SoftClose { window_seconds, extend_seconds, cap_seconds });
        bid_at(&mut lot, 1, 100, bid_ms).unwrap();
        assert_eq!(lot.ends_at, at(end_ms), "a bid at {bid_ms}");
    }
}

#[test]
fn a_lot_takes_bids_from_its_start_until_just_before_its_end() {
    let lot = auction(|terms| terms.starts_at = Some(at(500)));
    for (ms, is_taken) in [(499, false), (500, true), (END_MS - 1, true), (END_MS, false)] {
        assert_eq!(bid_at(&mut lot.clone(), 1, 100, ms).is_ok(), is_taken, "{ms}");
    }
    assert_eq!((lot.state_at(at(END_MS)).status, lot.state_at(at(END_MS)).version), (AuctionStatus::Closing, 1));
}
