//! Bids at a steady rate whatever the fleet does, crowding the lots that are about to end.

use std::{collections::HashSet, sync::Arc, time::Duration};

use rand::{RngExt, rngs::StdRng, seq::IteratorRandom};
use serde::Deserialize;
use serde_json::json;

use super::{Load, any_buyer, buyer_name, every};
use crate::{
    audit::evidence::{SentBid, State},
    now_ms,
};

/// Bids go on this long after the end, to try the deadline from both sides.
const OVERRUN_MS: i64 = 500;
const LAST_MOMENTS_MS: i64 = 1_500;

pub async fn bid(load: Arc<Load>, per_second: u32, mut dice: StdRng) {
    let mut ticks = every(Duration::from_secs(1) / per_second);
    let mut sent = HashSet::new();
    loop {
        ticks.tick().await;
        let Some((auction, minimum)) = choose_lot(&load, &mut dice) else { continue };
        // Three keen buyers make half the bids, so leaders often raise. Round amounts make ties.
        let buyer = if dice.random() { buyer_name(dice.random_range(0..3)) } else { any_buyer(&mut dice) };
        let amount = minimum + dice.random_range(-10..120);
        let amount = if dice.random() { amount / 25 * 25 } else { amount };
        if sent.insert((auction.clone(), buyer.clone(), amount)) {
            send(&load, auction, buyer, amount, dice.random_ratio(1, 10));
        }
    }
}

fn choose_lot(load: &Load, dice: &mut StdRng) -> Option<(String, i64)> {
    let (mut market, now) = (load.market.lock(), now_ms());
    market.lots.retain(|_, lot| lot.ends_at + OVERRUN_MS > now);
    let wanted = market.lots.iter().filter(|(_, lot)| lot.wanted);
    let sniping = dice.random_ratio(1, 3);
    let ending = wanted.clone().filter(|(_, lot)| sniping && lot.ends_at < now + LAST_MOMENTS_MS).choose(dice);
    ending.or_else(|| wanted.choose(dice)).map(|(id, lot)| (id.clone(), lot.minimum_bid))
}

pub fn send(load: &Arc<Load>, auction: String, buyer: String, amount: i64, twice: bool) {
    let bidder = load.clone();
    load.send(async move { place(&bidder, auction, buyer, amount, twice).await.map(drop) });
}

/// Gives the lot's end if the bid was taken.
pub async fn place(
    load: &Load,
    auction: String,
    buyer: String,
    amount: i64,
    twice: bool,
) -> anyhow::Result<Option<i64>> {
    let (path, key, sent_at) = (format!("/v1/auctions/{auction}/bids"), format!("{auction}-{amount}"), now_ms());
    let answer = load.api.as_buyer(&buyer, &path, &key, json!({ "amount": amount }), twice).await?;
    let state = &answer.body["auction"];
    let ends_at = State::deserialize(state).ok().map(|known| known.ends_at);
    if let (Some(lot), Some(ends_at)) = (load.market.lock().lots.get_mut(&auction), ends_at) {
        lot.minimum_bid = lot.minimum_bid.max(state["minimum_bid"].as_i64().unwrap_or(0));
        lot.ends_at = lot.ends_at.max(ends_at);
    }
    let (failures, is_taken) = (answer.failures.clone(), answer.status.is_success());
    let answer = answer.outcome().map(|body| (body["outcome"] == "leading", state["price"].as_i64().unwrap_or(0)));
    load.record.lock().bids.push(SentBid { auction, buyer, amount, sent_at, answered_at: now_ms(), failures, answer });
    Ok(ends_at.filter(|_| is_taken))
}
