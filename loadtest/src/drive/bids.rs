//! Places rising bids, and remembers enough of the answers to say how each lot should end.

use std::sync::Arc;

use outcry_shared::wire::{AuctionState, Timestamp};
use parking_lot::Mutex;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::Api;
use crate::crowd::{Change, Share};
use crate::measure::Outcome;

pub const STARTING_PRICE: i64 = 100;
pub const INCREMENT: i64 = 1;
/// Each bid is this far above the one before, so that it is always over the minimum if it arrives in order.
const AMOUNT_STEP: i64 = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    pub amount: i64,
    pub buyer: Arc<str>,
    pub alias: String,
}

/// What one lot's bidders were told.
#[derive(Clone, Debug, Default)]
pub struct Book {
    pub highest: Option<Placed>,
    /// The highest accepted amount from anyone but the highest bidder.
    pub runner_up: Option<i64>,
    /// The highest amount that got no clear answer, and so may or may not have counted.
    pub highest_in_doubt: Option<i64>,
    pub newest_version: u64,
    pub ends_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Answer {
    alias: String,
    auction: AuctionState,
}

pub struct Bidders {
    api: Api,
    id_prefix: String,
    /// Subjects and their tokens.
    buyers: Vec<(Arc<str>, String)>,
    books: Mutex<Vec<Book>>,
}

impl Book {
    pub fn accept(&mut self, bid: Placed) {
        let (high, low) = match self.highest.take() {
            Some(old) if old.amount >= bid.amount => (old, Some(bid)),
            old => (bid, old),
        };
        self.runner_up = self.runner_up.max(low.filter(|low| low.buyer != high.buyer).map(|low| low.amount));
        self.highest = Some(high);
    }
}

impl Bidders {
    pub fn new(api: &Api, id_prefix: &str, lots: u32, bidders: u32, share: Share) -> anyhow::Result<Self> {
        let buyer = |number| {
            let subject = format!("loadtest-{}-{number}", share.index);
            anyhow::Ok((subject.as_str().into(), api.buyer_token(&subject)?))
        };
        Ok(Self {
            api: api.clone(),
            id_prefix: id_prefix.to_owned(),
            buyers: (0..share.of(bidders.into()).max(2)).map(buyer).collect::<Result<_, _>>()?,
            books: Mutex::new(vec![Book::default(); lots as usize]),
        })
    }

    /// Places the run's bid number `number`, which is the `turn`th on `lot` from here.
    pub async fn bid(self: Arc<Self>, number: u64, lot: u32, turn: usize) -> Outcome<Change> {
        let (buyer, token) = &self.buyers[(lot as usize + turn) % self.buyers.len()];
        let amount = STARTING_PRICE + AMOUNT_STEP * number as i64;
        let request = self.api.request(Method::POST, &format!("auctions/{}{lot}/bids", self.id_prefix), token);
        let request = request.header("idempotency-key", format!("{}{number}", self.id_prefix));
        let outcome = Api::attempt::<Answer>(request.json(&json!({ "amount": amount }))).await;

        let book = &mut self.books.lock()[lot as usize];
        match outcome {
            Outcome::Accepted(Answer { alias, auction }) => {
                let extension = book.ends_at.is_some_and(|known| auction.ends_at > known);
                book.accept(Placed { amount, buyer: buyer.clone(), alias });
                book.newest_version = book.newest_version.max(auction.version);
                book.ends_at = book.ends_at.max(Some(auction.ends_at));
                Outcome::Accepted(Change { lot, version: auction.version, extension })
            }
            Outcome::Refused(code) => Outcome::Refused(code),
            Outcome::Failed(cause) => {
                book.highest_in_doubt = book.highest_in_doubt.max(Some(amount));
                Outcome::Failed(cause)
            }
        }
    }

    pub fn books(&self) -> Vec<Book> {
        self.books.lock().clone()
    }
}
