//! Keeps the demo stocked, through the public API: whatever has closed is put up again.

use std::collections::HashSet;
use std::time::Duration;

use outcry_loadtest::drive::Api;
use outcry_shared::wire::{AuctionState, Id, SaleState, Timestamp};
use serde_json::Value;

use super::catalogue;

const BETWEEN_CLOSES: Duration = Duration::from_secs(30);
const SALE_LENGTH: Duration = Duration::from_secs(300);
const PRACTICE_LENGTH: Duration = Duration::from_secs(365 * 86_400);
const PRACTICE: &str = "practice";
const SALE_PREFIX: &str = "drop-";

/// What is on offer.
#[derive(Default)]
pub struct Stock {
    /// Soonest end first.
    pub lots: Vec<AuctionState>,
    pub practice: Option<AuctionState>,
    pub sale: Option<SaleState>,
}

/// Tops the demo up to `lots` lots, a practice lot and a flash sale with units left.
pub async fn restock(api: &Api, lots: u32) -> anyhow::Result<Stock> {
    if lots == 0 {
        return Ok(Stock::default());
    }
    let (stock, now) = (look(api).await?, Timestamp::now());
    let taken: HashSet<_> = stock.lots.iter().filter_map(|lot| slot_of(&lot.id)).collect();
    let ends = free_ends(stock.lots.iter().map(|lot| lot.ends_at).collect(), now);
    let slots = (0..lots).filter(|slot| !taken.contains(slot));
    let renewed = |(slot, ends_at)| catalogue::lot(&format!("lot-{}-{}", slot + 1, suffix()), slot, ends_at);
    let renewed: Vec<_> = slots.zip(ends).map(renewed).collect();
    if renewed.is_empty() && stock.practice.is_some() && stock.sale.is_some() {
        return Ok(stock);
    }

    if !renewed.is_empty() {
        api.create("auctions", &Value::Array(renewed)).await?;
    }
    if stock.practice.is_none() {
        // The plain id is taken once that lot has been cancelled or has closed.
        let taken = !api.list::<Value>("auctions", &[("ids", PRACTICE)]).await?.is_empty();
        let id = if taken { format!("{PRACTICE}-{}", suffix()) } else { PRACTICE.to_owned() };
        api.create("auctions", &catalogue::practice_lot(&id, now + PRACTICE_LENGTH)).await?;
    }
    if stock.sale.is_none() {
        api.create("sales", &catalogue::sale(&format!("{SALE_PREFIX}{}", suffix()), now + SALE_LENGTH)).await?;
    }
    look(api).await
}

async fn look(api: &Api) -> anyhow::Result<Stock> {
    let open = [("status", "open"), ("view", "state"), ("group", catalogue::GROUP)];
    let (lots, sales) =
        tokio::try_join!(api.list::<AuctionState>("auctions", &open), api.list::<SaleState>("sales", &open[..2]))?;
    Ok(Stock {
        practice: lots.iter().find(|lot| lot.id.as_str().starts_with(PRACTICE)).cloned(),
        lots: lots.into_iter().filter(|lot| slot_of(&lot.id).is_some()).collect(),
        sale: sales.into_iter().find(|sale| sale.stock > 0 && sale.id.as_str().starts_with(SALE_PREFIX)),
    })
}

/// The coming times, evenly spaced, at which no lot ends yet. Filling the earliest keeps one lot about to close,
/// even after staff have extended the rest.
fn free_ends(taken: Vec<Timestamp>, now: Timestamp) -> impl Iterator<Item = Timestamp> {
    let turn = move |end: Timestamp| end.since(now).as_millis().div_ceil(BETWEEN_CLOSES.as_millis()) as u32;
    let taken: HashSet<_> = taken.into_iter().map(turn).collect();
    (1..).filter(move |turn| !taken.contains(turn)).map(move |turn| now + BETWEEN_CLOSES * turn)
}

fn slot_of(id: &Id) -> Option<u32> {
    id.as_str().strip_prefix("lot-")?.split_once('-')?.0.parse::<u32>().ok()?.checked_sub(1)
}

fn suffix() -> String {
    Id::generate().as_str()[..6].to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_lots_fill_the_earliest_gaps() {
        let at = |seconds: i64| Timestamp::from_unix_ms(seconds * 1000);
        let ends: Vec<_> = free_ends(vec![at(29), at(89), at(9_000)], at(0)).take(3).collect();
        assert_eq!(ends, [at(60), at(120), at(150)]);
    }
}
