//! Simulated bidders and buyers. They bid small, and give up in time for a person to win.

use outcry_loadtest::drive::Api;
use outcry_shared::wire::{AuctionState, Id, Timestamp};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::auctioneer::Stock;
use super::identities::{SIMULATED_BIDDERS, simulated};

const LOTS_PER_BID: usize = 50;
const MOST_BIDS_ON_A_LOT: u64 = 90;
/// Inside the soft close most turns are let go, so that a lot is extended once or twice and then closes.
const LATE_SECONDS: u64 = 16;
const CHANCE_OF_LATE_BID: f64 = 0.12;
const CHANCE_OF_PURCHASE: f64 = 0.12;

pub async fn take_turns(api: &Api, stock: &Stock) -> anyhow::Result<()> {
    for _ in 0..stock.lots.len().div_ceil(LOTS_PER_BID) {
        // Squaring favours the lots that end soonest.
        let lot = &stock.lots[(rand::random::<f64>().powi(2) * stock.lots.len() as f64) as usize];
        if let Some(amount) = next_bid(lot) {
            send(api, &format!("auctions/{}/bids", lot.id), &json!({ "amount": amount })).await?;
        }
    }
    if let Some(sale) = stock.sale.as_ref().filter(|_| rand::random_bool(CHANCE_OF_PURCHASE)) {
        send(api, &format!("sales/{}/orders", sale.id), &json!({ "quantity": 1 })).await?;
    }
    Ok(())
}

fn next_bid(lot: &AuctionState) -> Option<i64> {
    let is_late = lot.ends_at.since(Timestamp::now()).as_secs() < LATE_SECONDS;
    let bids = lot.bid_count < MOST_BIDS_ON_A_LOT && (!is_late || rand::random_bool(CHANCE_OF_LATE_BID));
    let step = lot.minimum_bid.get() - lot.price.get();
    bids.then(|| lot.minimum_bid.get() + step * rand::random_range(0..2))
}

/// Being refused is part of bidding, so the answer is not looked at.
async fn send(api: &Api, path: &str, body: &Value) -> anyhow::Result<()> {
    let token = api.buyer_token(&simulated(rand::random_range(0..SIMULATED_BIDDERS)))?;
    let request = api.request(Method::POST, path, &token).header("idempotency-key", Id::generate().as_str());
    Api::attempt::<IgnoredAny>(request.json(body)).await;
    Ok(())
}
