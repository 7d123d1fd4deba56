//! The seller: a few lots that last the whole round, and a steady run of short ones, so that closes never stop.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use outcry_shared::wire::Timestamp;
use rand::{RngExt, rngs::StdRng};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Load, every};
use crate::{audit::evidence::Lot, now_ms};

const LONG_LOTS: u64 = 8;
const NEW_LOT_EVERY: Duration = Duration::from_millis(700);
/// Short lots last up to this long, or half the round.
const LONGEST_LIFE_MS: i64 = 40_000;
const SHORTEST_LIFE_MS: i64 = 4_000;
/// It outlasts any fault, so an outage must extend the lot.
pub const LONG_CAP_MS: i64 = 600_000;

/// What the clients believe is on offer.
#[derive(Default)]
pub struct Market {
    pub lots: BTreeMap<String, Listing>,
    pub newest_sale: Option<String>,
}

pub struct Listing {
    pub long: bool,
    /// Some lots get no bids.
    pub wanted: bool,
    pub minimum_bid: i64,
    pub ends_at: i64,
}

pub async fn open(load: &Arc<Load>, span: Duration, mut dice: StdRng) -> anyhow::Result<()> {
    let span_ms = span.as_millis() as i64;
    for number in 0..LONG_LOTS {
        list(load.clone(), number, draw_terms(&mut dice), span_ms).await?;
    }
    let longest_ms = LONGEST_LIFE_MS.min(span_ms / 2);
    let (seller, last_end) = (load.clone(), now_ms() + span_ms);
    load.until_closing(async move {
        let mut ticks = every(NEW_LOT_EVERY);
        for number in LONG_LOTS.. {
            ticks.tick().await;
            let life_ms =
                dice.random_range(SHORTEST_LIFE_MS..longest_ms).min(last_end - now_ms()).max(SHORTEST_LIFE_MS);
            seller.send(list(seller.clone(), number, draw_terms(&mut dice), life_ms));
        }
    });
    Ok(())
}

fn draw_terms(dice: &mut StdRng) -> Lot {
    let starting_price = dice.random_range(100..2_000);
    let window_ms = if dice.random_ratio(2, 3) { 2_000 } else { 0 };
    Lot {
        flat: dice.random_ratio(1, 4),
        starting_price,
        reserve: dice.random_ratio(1, 3).then(|| starting_price + dice.random_range(1..1_500)),
        tiers: if dice.random() { vec![(0, 10)] } else { vec![(0, 5), (1_000, 25), (2_500, 50)] },
        ends_at: 0,
        window_ms,
        extend_ms: 2_000,
        cap_ms: if dice.random_ratio(1, 5) { LONG_CAP_MS } else { 5_000 },
    }
}

async fn list(load: Arc<Load>, number: u64, terms: Lot, life_ms: i64) -> anyhow::Result<()> {
    let (id, lot) = (format!("lot-{number}"), Lot { ends_at: now_ms() + life_ms, ..terms });
    offer(&load, &id, lot, number < LONG_LOTS, number % 10 != 9).await.map(drop)
}

/// False as for [`create`].
pub async fn offer(load: &Load, id: &str, lot: Lot, long: bool, wanted: bool) -> anyhow::Result<bool> {
    if !create(load, "/v1/auctions", request_body(id, &lot), lot.ends_at).await? {
        return Ok(false);
    }
    let listing = Listing { long, wanted, minimum_bid: lot.starting_price, ends_at: lot.ends_at };
    load.record.lock().lots.insert(id.to_owned(), lot);
    load.market.lock().lots.insert(id.to_owned(), listing);
    Ok(true)
}

/// False if it was refused because its end had passed, while an outage held it up or by a clock that had leapt.
pub async fn create(load: &Load, path: &str, body: Value, ends_at: i64) -> anyhow::Result<bool> {
    let sent_at = now_ms();
    let seemed_over = || now_ms() >= ends_at || sent_at <= *load.clock_wrong_until.lock();
    match load.api.as_staff(Method::POST, path, Some(body)).await {
        Err(error) if seemed_over() && error.to_string().contains("ends_at") => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

fn request_body(id: &str, lot: &Lot) -> Value {
    json!({
        "id": id,
        "title": "A lot under chaos",
        "currency": "USD",
        "starting_price": lot.starting_price,
        "reserve_price": lot.reserve,
        "increment": lot.tiers.iter().map(|(from, step)| json!({ "from": from, "step": step })).collect::<Value>(),
        "bidding": if lot.flat { "flat" } else { "maximum" },
        "on_grid": false,
        "ends_at": Timestamp::from_unix_ms(lot.ends_at),
        "soft_close": {
            "window_seconds": lot.window_ms / 1000,
            "extend_seconds": lot.extend_ms / 1000,
            "cap_seconds": lot.cap_ms / 1000,
        },
    })
}
