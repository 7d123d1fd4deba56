//! Checks how lots ended against what their bidders were told. It shares no code with the bid API's rules.

use std::collections::HashMap;

use outcry_shared::wire::{AuctionState, AuctionStatus, Id};
use serde::Deserialize;

use crate::drive::bids::{Book, INCREMENT, STARTING_PRICE};
use crate::report::Audit;

#[derive(Clone, Debug, Deserialize)]
pub struct LotOrder {
    auction: Id,
    buyer: String,
    amount: i64,
}

/// `alone` says that no other shard bid, so the books hold every bid there was.
pub fn lots(books: &[Book], states: &[Option<AuctionState>], alone: bool) -> Vec<Audit> {
    let mut kept = Audit::new("lots kept every version that a bidder was told of");
    let mut winners = Audit::new(match alone {
        true => "lots have the right leader and price",
        false => "lots' leaders and prices agree with each shard's own bids",
    });
    for (lot, (book, state)) in books.iter().zip(states).enumerate() {
        let (version, told) = (state.as_ref().map_or(0, |state| state.version), book.newest_version.max(1));
        kept.check(version >= told, || format!("lot {lot} is at version {version}, after {told}"));
        if let Some(state) = state {
            winners.check(has_right_leader(book, state, alone), || {
                format!("{} is at {} to {:?}, after {:?}", state.id, state.price.get(), state.leader, book.highest)
            });
        }
    }
    vec![kept, winners]
}

fn has_right_leader(book: &Book, state: &AuctionState, alone: bool) -> bool {
    let price = state.price.get();
    let knows_all = alone && book.highest_in_doubt <= book.runner_up;
    let Some(highest) = &book.highest else { return !knows_all || state.leader.is_none() };
    let floor = book.runner_up.map_or(STARTING_PRICE, |amount| amount + INCREMENT);
    let leads = state.leader.as_ref() == Some(&highest.alias);
    match (knows_all, leads) {
        (true, _) => leads && price == floor,
        (false, true) => (floor..=highest.amount.max(book.highest_in_doubt.unwrap_or(0))).contains(&price),
        // A higher bid that is not in this book would have lifted the price past this book's highest.
        (false, false) => price >= floor.max(highest.amount),
    }
}

pub fn closes(books: &[Book], states: &[Option<AuctionState>], orders: &[LotOrder]) -> Vec<Audit> {
    let mut closed = Audit::of_keeping_up("lots closed, and sold if they had a bid");
    let mut ordered = Audit::new("lots have one order for the winner at the price, or none if unsold");
    let mut by_lot = HashMap::<_, Vec<_>>::new();
    orders.iter().for_each(|order| by_lot.entry(&order.auction).or_default().push(order));
    for (book, state) in books.iter().zip(states).filter_map(|(book, state)| Some((book, state.as_ref()?))) {
        let sold = state.leader.is_some();
        let expected = if sold { AuctionStatus::Sold } else { AuctionStatus::NoBids };
        closed.check(state.status == expected, || format!("{} is {:?}", state.id, state.status));

        let winner = book.highest.as_ref().filter(|bid| Some(&bid.alias) == state.leader.as_ref());
        let orders = by_lot.remove(&state.id).unwrap_or_default();
        let right = match orders[..] {
            [] => !sold,
            [order] => sold && order.amount == state.price.get() && winner.is_none_or(|bid| *bid.buyer == order.buyer),
            _ => false,
        };
        ordered.check(right, || format!("{} has {orders:?}", state.id));
    }
    vec![closed, ordered]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::drive::bids::Placed;

    /// Ada's 130 leads Ben's 110, although Ada's own 120 was answered last.
    fn books() -> [Book; 1] {
        let mut book = Book { newest_version: 3, ..Book::default() };
        for (buyer, amount) in [("ben", 110), ("ada", 130), ("ada", 120)] {
            book.accept(Placed { amount, buyer: buyer.into(), alias: format!("alias-{buyer}") });
        }
        [book]
    }

    fn state(version: u64, status: &str, leader: &str, price: i64) -> [Option<AuctionState>; 1] {
        let state = json!({
            "type": "auction", "id": "lot", "version": version, "status": status, "currency": "USD", "price": price,
            "minimum_bid": price + 1, "bid_count": 3, "leader": leader, "reserve": "none",
            "ends_at": "2030-01-01T00:00:00Z",
        });
        [Some(serde_json::from_value(state).unwrap())]
    }

    fn wrong(audits: Vec<Audit>) -> Vec<u64> {
        audits.iter().map(|audit| audit.wrong).collect()
    }

    #[test]
    fn a_lost_version_a_wrong_leader_and_a_wrong_price_are_caught() {
        let audit =
            |version, leader, price, alone| wrong(lots(&books(), &state(version, "open", leader, price), alone));
        assert_eq!(audit(3, "alias-ada", 111, true), [0, 0]);
        assert_eq!(audit(2, "alias-ada", 111, true), [1, 0]);
        assert_eq!(audit(3, "alias-ben", 111, true), [0, 1]);
        assert_eq!(audit(3, "alias-ada", 121, true), [0, 1]);
        assert_eq!(audit(4, "another-shards", 131, false), [0, 0]);
        assert_eq!(audit(4, "another-shards", 125, false), [0, 1]);
        assert_eq!(audit(4, "alias-ada", 131, false), [0, 1]);
        assert_eq!(wrong(lots(&books(), &[None], true)), [1, 0]);
    }

    #[test]
    fn an_open_lot_and_a_missing_double_or_misdirected_order_are_caught() {
        let order = |buyer: &str, amount| LotOrder { auction: "lot".parse().unwrap(), buyer: buyer.to_owned(), amount };
        let audit = |status, orders: &[_]| wrong(closes(&books(), &state(4, status, "alias-ada", 111), orders));
        assert_eq!(audit("sold", &[order("ada", 111)]), [0, 0]);
        assert_eq!(audit("closing", &[]), [1, 1]);
        assert_eq!(audit("sold", &[order("ada", 111), order("ada", 111)]), [0, 1]);
        assert_eq!(audit("sold", &[order("ben", 111)]), [0, 1]);
        assert_eq!(audit("sold", &[order("ada", 130)]), [0, 1]);
    }
}
