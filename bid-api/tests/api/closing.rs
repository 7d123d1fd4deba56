//! Opening and closing on time, once, and never because of an outage.

use crate::support::*;

#[tokio::test]
async fn a_lot_opens_and_closes_by_itself() {
    let site = Site::start().await;
    site.create("desk", json!({ "starts_at": in_seconds(600) })).await;
    assert!(site.published("auction", "desk").await["starts_at"].is_string());
    site.execute("UPDATE auctions SET starts_at = now()").await;
    assert_eq!(
        pick(&site.published("auction", "desk").await, &["status", "version", "starts_at"]),
        json!(["open", 2, null])
    );
    assert_eq!(site.redis_command::<i64>(&["TTL", "outcry:auction:desk"]).await, -1);
    site.close("desk").await;
    assert_eq!(pick(&site.published("auction", "desk").await, &["status", "version"]), json!(["no_bids", 3]));
    assert!(site.redis_command::<i64>(&["TTL", "outcry:auction:desk"]).await > 0);
}

#[tokio::test]
async fn bidders_hear_where_they_stand() {
    let site = Site::start().await;
    let heard = Subscriber::start(&site).await;
    site.create("desk", json!({})).await;
    site.create("lamp", json!({ "reserve_price": 900 })).await;
    site.published("auction", "lamp").await;
    site.bids("desk", &[("ann", 150), ("bob", 200)]).await;
    site.bids("lamp", &[("ann", 150)]).await;
    heard.tells("ann", json!({ "type": "standing", "id": "desk", "version": 3, "standing": "outbid" })).await;
    heard.tells("bob", json!({ "id": "desk", "version": 3, "standing": "leading" })).await;

    assert_eq!(site.close("lamp").await["status"], "reserve_not_met");
    assert_eq!(site.close("desk").await["status"], "sold");
    heard.tells("ann", json!({ "id": "lamp", "standing": "lost" })).await;
    heard.tells("ann", json!({ "id": "desk", "version": 4, "standing": "lost" })).await;
    heard.tells("bob", json!({ "id": "desk", "version": 4, "standing": "won" })).await;
    heard.tells("bob", json!({ "type": "order", "version": 1, "status": "awaiting_payment" })).await;
    assert_eq!(site.count("orders").await, 1);
}

#[tokio::test]
async fn until_the_closer_runs_a_read_shows_closing_and_a_moved_end_is_respected() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    let open = site.get(anyone(), "/v1/auctions/desk").await;
    let reread = async || {
        Reply::to(
            site.request(Method::GET, anyone(), "/v1/auctions/desk").header("if-none-match", &open.headers["etag"]),
        )
        .await
    };
    reread().await.is(304);

    let lock = site.database.connect().await;
    lock.batch_execute("BEGIN; SELECT FROM auctions FOR KEY SHARE").await.unwrap();
    site.execute("UPDATE auctions SET ends_at = now()").await;
    assert_eq!(pick(&reread().await.ok(), &["status", "version"]), json!(["closing", 1]));
    site.until_a_lock_is_awaited().await;
    lock.batch_execute("UPDATE auctions SET ends_at = now() + interval '1 hour'; COMMIT").await.unwrap();
    site.create("lamp", json!({})).await;
    site.close("lamp").await;
    assert_eq!(site.auction("desk").await["status"], "open");
}

#[tokio::test]
async fn closers_that_race_and_die_close_each_lot_once() {
    let site = Site::start().await;
    let mut others = [site.another_api(&[]).await, site.another_api(&[]).await];
    for thousand in 0..3 {
        let lots: Vec<_> = (0..1000).map(|n| lot(&format!("lot-{thousand}-{n}"), json!({}))).collect();
        site.post(seller("sam"), "/v1/auctions", json!(lots)).await.is(201);
    }
    // The closers stop here in mid-transaction, where two of them are killed.
    let gate = site.database.connect().await;
    gate.batch_execute("BEGIN; LOCK audit_log IN SHARE MODE").await.unwrap();
    site.execute(
        "UPDATE auctions SET ends_at = date_trunc('second', now()), leader = 'ann', leader_alias = 1, maximum = 500",
    )
    .await;
    site.until_a_lock_is_awaited().await;
    for other in &mut others {
        other.kill().await;
    }
    drop(gate);
    eventually("every close", async || site.count("auctions WHERE status = 'sold' AND version = 2").await == 3000)
        .await;
    assert_eq!((site.count("orders").await, site.count("audit_log WHERE type = 'auction.closed'").await), (3000, 3000));
    for id in ["lot-0-0", "lot-1-500", "lot-2-999"] {
        site.published("auction", id).await;
    }
}

#[tokio::test]
async fn an_outage_extends_the_soft_close_lots_that_it_caught() {
    let mut site = Site::start().await;
    for id in ["before", "during", "just-after", "later"] {
        site.create(id, json!({})).await;
    }
    site.create("hard", json!({ "soft_close": { "window_seconds": 0 } })).await;
    site.create("capped", json!({})).await;
    site.api.kill().await;
    site.execute("UPDATE auctions SET latest_end = now() - interval '30 seconds' WHERE id = 'capped'").await;
    let others = "pg_stat_activity WHERE datname = current_database() AND application_name = 'outcry'";
    eventually("its sessions to end", async || site.count(others).await == 0).await;
    site.execute(
        "UPDATE installation SET heartbeat_at = now() - interval '5 minutes';
         UPDATE auctions SET ends_at = date_trunc('ms', now()) + interval '1 second' *
             CASE id WHEN 'before' THEN -400 WHEN 'just-after' THEN 10 WHEN 'later' THEN 900 ELSE -60 END",
    )
    .await;
    let back_at = in_seconds(0);
    let (first, _second) = tokio::join!(site.another_api(&[]), site.another_api(&[]));
    site.api = first;

    for id in ["during", "just-after"] {
        let lot = site.published("auction", id).await;
        assert!(lot["status"] == "open" && time(&lot["ends_at"]).since(back_at).as_secs() >= 120, "{lot}");
    }
    for id in ["before", "hard", "capped"] {
        assert_eq!(pick(&site.published("auction", id).await, &["status", "version"]), json!(["no_bids", 2]));
    }
    assert_eq!(site.auction("later").await["version"], 1);
    assert_eq!(site.list(admin(), "/v1/audit?type=auction.extended").await[0]["data"]["cause"], "outage");
}

#[tokio::test]
async fn a_bid_that_beats_the_closer_after_an_outage_is_not_told_that_it_is_late() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    // Keeps the closer from dealing with the gap, but not from seeing it.
    let delay = site.database.connect().await;
    delay.batch_execute("BEGIN; SELECT FROM installation FOR KEY SHARE").await.unwrap();
    site.execute("UPDATE installation SET heartbeat_at = now() - interval '5 minutes'").await;
    site.until_a_lock_is_awaited().await;
    site.execute("UPDATE auctions SET ends_at = now() - interval '1 minute'").await;
    let early = Reply::to(site.bid_request("ann", "desk", 150, "k")).await;
    assert!(early.headers.contains_key("retry-after"));
    early.refused(503, "overloaded");
    drop(delay);
    site.bid_with_key("ann", "desk", 150, "k").await.is(201);
}

#[tokio::test]
async fn a_close_that_runs_twice_makes_one_order_and_one_charge() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    let id = shop.sell("desk", "ann", json!({})).await;
    let paid = shop.order_becomes(&id, "confirmed").await;
    shop.execute("UPDATE auctions SET status = 'open'").await;
    assert_eq!(shop.close("desk").await["status"], "sold");
    assert_eq!((shop.list(admin(), "/v1/orders").await, shop.charges(&id)), (vec![paid], 1));
}
