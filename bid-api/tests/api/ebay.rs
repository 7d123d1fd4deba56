//! Real eBay auctions, from the data of Wolfgang Jank and Galit Shmueli, *Modeling Online Auctions*.

use std::{collections::HashMap, io::Write};

use futures::StreamExt;
use serde::Deserialize;

use crate::support::*;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/ebay-auctions.jsonl");

#[rustfmt::skip]
const TIERS: [(i64, i64); 10] = [
    (0, 5), (100, 25), (500, 50), (2500, 100), (10_000, 250), (25_000, 500), (50_000, 1000), (100_000, 2500),
    (250_000, 5000), (500_000, 10_000),
];

#[derive(Deserialize)]
struct Recorded {
    starting_price: i64,
    bids: Vec<(String, i64)>,
    final_price: i64,
    winner: String,
}

#[tokio::test]
async fn every_auction_ends_on_ebays_price_and_winner() {
    let path = std::env::var("OUTCRY_EBAY_DATA").unwrap_or(DATA.to_owned());
    let Ok(data) = std::fs::read_to_string(&path) else {
        // Written past the harness, which hides what a passing test prints.
        return writeln!(std::io::stderr(), "skipped the eBay replay: there is no {path}").unwrap();
    };
    let site = Site::start().await;
    let tiers = TIERS.map(|(from, step)| json!({ "from": from, "step": step }));
    let replay = async |(number, line): (usize, &str)| {
        let (id, recorded): (_, Recorded) = (format!("lot-{number}"), serde_json::from_str(line).unwrap());
        site.create(&id, json!({ "starting_price": recorded.starting_price, "increment": tiers })).await;
        for (name, amount) in &recorded.bids {
            assert!([200, 201, 409, 422].contains(&site.bid(name, &id, *amount).await.status));
        }
        (id, json!([recorded.winner, recorded.final_price]))
    };
    let expected: HashMap<_, _> =
        futures::stream::iter(data.lines().enumerate()).map(replay).buffer_unordered(64).collect().await;

    site.execute("UPDATE auctions SET ends_at = now()").await;
    eventually("every order", async || site.count("orders").await == expected.len() as i64).await;
    let orders = site.list(admin(), "/v1/orders").await;
    assert!(!orders.is_empty());
    for order in orders {
        assert_eq!(pick(&order, &["buyer", "amount"]), expected[order["auction"].as_str().unwrap()], "{order}");
    }
}
