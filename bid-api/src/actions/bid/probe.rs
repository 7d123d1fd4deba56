//! Proof that a bid could be taken: one is placed on a made-up lot, with the statements of a real one, and rolled back.

use outcry_shared::wire::{Id, Money, Timestamp};

use super::{Render, Verdict};
use crate::{
    rules::{
        auction::{Alias, Auction, Bidder},
        bidding::Offer,
        history::BidId,
        increment::Increment,
        retry::{Key, Remembered},
        soft_close::SoftClose,
        terms::{Bidding, Terms},
    },
    store::{Changes, Connection, Lock, StoreError},
};

pub(super) async fn rehearse_bid(connection: Connection, render: Render) -> Result<(), StoreError> {
    let (id, key): (_, Key) = (Id::generate(), rand::random());
    let bidder = Bidder { subject: "probe".into(), alias: Alias(1) };
    let bidders = [(id.clone(), bidder.subject.clone())].into();
    let (transaction, _) = connection.lock_for_bids(&bidders, vec![key], Lock::Skip).await?;

    let mut auction = Auction::new(id.clone(), bidder.subject.clone(), terms(), 1, transaction.now);
    let offer = Offer { id: BidId(rand::random()), bidder: bidder.clone(), maximum: Money::MAX, at: transaction.now };
    let bid = auction.bid(offer, None).expect("the lot is open, and nothing beats the amount");
    let answer = render(Verdict::Taken { outcome: bid.outcome(), alias: bidder.alias, auction: auction.state() });

    let mut changes = Changes::default();
    changes.remember(key, Remembered { fingerprint: 0, answer }, Some(id));
    changes.add_bidder(&auction, bidder);
    changes.add_bid(bid);
    changes.update_auction(auction, 1);
    transaction.rehearse(changes).await
}

fn terms() -> Terms {
    Terms {
        group: None,
        currency: "XXX".parse().expect("it is three letters"),
        starting_price: Money::MAX,
        reserve_price: None,
        increment: Increment::fixed(Money::MAX),
        bidding: Bidding::Maximum,
        on_grid: false,
        charge: false,
        soft_close: SoftClose::default(),
        starts_at: None,
        ends_at: Timestamp::MAX,
    }
}
