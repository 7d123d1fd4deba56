//! Voiding a bid.

use crate::support::*;

#[tokio::test]
async fn an_admin_voids_a_bid_and_the_history_shows_it() {
    let site = Site::start().await;
    let heard = Subscriber::start(&site).await;
    site.create("desk", json!({})).await;
    site.bids("desk", &[("ann", 150), ("cy", 120), ("ann", 300), ("bob", 20_000)]).await;
    let history = site.history("desk").await;
    let mistake = history.last().unwrap();
    site.void(seller("sam"), "desk", mistake).await.refused(403, "forbidden");
    site.void(admin(), "desk", &history[2]).await.invalid("automatic");
    let state = site.void(admin(), "desk", mistake).await.ok();
    assert_eq!(pick(&state, &["price", "leader", "bid_count"]), json!([125, "bidder-1", 2]));
    assert!(state["version"].as_u64() > mistake["version"].as_u64());
    assert_eq!(site.published("auction", "desk").await, state);
    let shown = json!([[100, false], [120, false], [125, false], [300, true], [305, true]]);
    assert_eq!(columns(&site.history("desk").await, &["amount", "voided"]), shown);
    heard.tells("ann", json!({ "version": state["version"], "standing": "leading" })).await;
    site.void(admin(), "desk", mistake).await.refused(404, "not_found");

    site.get(seller("sam"), "/v1/auctions/desk/raises").await.refused(403, "forbidden");
    let raises = site.list(admin(), "/v1/auctions/desk/raises").await;
    assert_eq!(raises.len(), 1);
    site.void(admin(), "desk", &raises[0]).await.ok();
    assert!(site.list(admin(), "/v1/auctions/desk/raises").await.is_empty());
    assert_eq!(pick(&site.history("desk").await[5], &["amount", "restated"]), json!([125, true]));
    let next = site.bid("bob", "desk", 200).await.is(201);
    assert_eq!(pick(&next["auction"], &["price", "leader"]), json!([155, "bidder-3"]));
    assert_eq!(site.list(admin(), "/v1/audit?type=bid.placed").await.len(), 4, "a restatement is not a new bid");
    assert_eq!(
        columns(&site.list(admin(), "/v1/audit?type=bid.voided").await, &["actor"]),
        json!([["root"], ["root"]])
    );
}

#[tokio::test]
async fn the_history_ends_with_the_price_that_a_void_leaves() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    site.bids("desk", &[("ann", 9000), ("bob", 200), ("cy", 300)]).await;
    site.void(admin(), "desk", &site.history("desk").await[0]).await.ok();
    let history = site.paged(anyone(), "/v1/auctions/desk/bids?order=desc", 1).await;
    assert_eq!(pick(&history[0], &["bidder", "amount", "restated"]), json!(["bidder-3", 205, true]));
    assert_eq!(site.close("desk").await["price"], 205);
}

#[tokio::test]
async fn a_flat_bid_that_answered_only_a_voided_one_falls_with_it_for_good() {
    let site = Site::start().await;
    site.create("desk", json!({ "bidding": "flat" })).await;
    site.bids("desk", &[("ann", 100), ("bob", 110), ("ann", 120)]).await;
    let history = site.history("desk").await;
    for (line, leader) in [(&history[1], json!("bidder-1")), (&history[0], Value::Null)] {
        assert_eq!(pick(&site.void(admin(), "desk", line).await.ok(), &["price", "leader"]), json!([100, leader]));
    }
    assert_eq!(columns(&site.history("desk").await, &["voided"]), json!([[true], [true], [true]]));
}

#[tokio::test]
async fn a_void_copies_no_bids_and_counts_those_made_while_it_reads() {
    let site = Site::start().await;
    fill_long_lists(&site, &site.sql, 12_000).await;
    let last = site.get(anyone(), "/v1/auctions/long/bids?order=desc&limit=2").await.ok();
    let (stored, mut placed) = (site.count("bids").await, 0);
    let keep_bidding = async {
        loop {
            site.bids("long", &[("bob", 200_000 + 10 * placed)]).await;
            placed += 1;
        }
    };
    tokio::select! {
        reply = site.void(admin(), "long", &last["items"][1]) => drop(reply.ok()),
        () = keep_bidding => {}
    }
    site.bids("long", &[("cy", 900_000)]).await;
    let bobs = site.count("bids WHERE buyer = 'bob'").await;
    assert!(placed > 0 && site.count("bids").await <= stored + bobs + 2);
    assert_eq!(pick(&site.auction("long").await, &["bid_count", "price"]), json!([12_000 + bobs + 1, 900_005]));
}

#[tokio::test]
async fn a_lot_is_not_sold_on_a_bid_that_is_being_voided() {
    let site = Site::start().await;
    site.create("desk", json!({ "soft_close": { "window_seconds": 0 } })).await;
    site.create("lamp", json!({})).await;
    site.bids("desk", &[("ann", 150), ("bob", 20_000)]).await;
    site.until_the_next_proof().await;
    let mistake = site.history("desk").await.pop().unwrap();
    let slow = site.database.connect().await;
    slow.batch_execute("BEGIN; LOCK voided_bids").await.unwrap();
    let end_meanwhile = async {
        site.until_a_lock_is_awaited().await;
        site.set_ends(&[("desk", 0)]).await;
        site.close("lamp").await;
        drop(slow);
    };
    tokio::join!(site.void(admin(), "desk", &mistake), end_meanwhile).0.ok();
    assert_eq!(pick(&site.published("auction", "desk").await, &["status", "leader"]), json!(["sold", "bidder-1"]));
}
