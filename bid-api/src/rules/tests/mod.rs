//! The rules, tested without a database.

mod examples;
mod invariants;
mod outages;
mod webhook_addresses;

use outcry_shared::wire::{Money, Timestamp};

use super::{
    auction::{Alias, Auction, Bidder},
    bidding::Offer,
    history::{Bid, BidId},
    increment::Increment,
    refusal::Refusal,
    soft_close::SoftClose,
    terms::{Bidding, Terms},
};

const END_MS: i64 = 1_000_000;

fn money(amount: i64) -> Money {
    Money::new(amount).unwrap()
}

fn at(ms: i64) -> Timestamp {
    Timestamp::from_unix_ms(ms)
}

/// Starts at 100 with a step of 5, and ends at [`END_MS`].
fn auction(change: impl FnOnce(&mut Terms)) -> Auction {
    let mut terms = Terms {
        group: None,
        currency: "USD".parse().unwrap(),
        starting_price: money(100),
        reserve_price: None,
        increment: Increment::fixed(money(5)),
        bidding: Bidding::Maximum,
        on_grid: false,
        charge: true,
        soft_close: SoftClose::default(),
        starts_at: None,
        ends_at: at(END_MS),
    };
    change(&mut terms);
    Auction::new("desk".parse().unwrap(), "sam".into(), terms, 1, at(0))
}

fn bid_at(auction: &mut Auction, who: u32, amount: i64, ms: i64) -> Result<Bid, Refusal> {
    let bidder = Bidder { subject: who.to_string().into(), alias: Alias(who) };
    auction.bid(Offer { id: BidId(rand::random()), bidder, maximum: money(amount), at: at(ms) }, None)
}

/// Gives the leader and the price.
fn bid(auction: &mut Auction, who: u32, amount: i64) -> Result<(u32, i64), Refusal> {
    bid_at(auction, who, amount, 0)?;
    Ok((auction.leader().unwrap().alias.0, auction.price.get()))
}
