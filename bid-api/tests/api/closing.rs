//! Opening and closing on time, and once.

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
async fn a_close_that_runs_twice_makes_one_order_and_one_charge() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    let id = shop.sell("desk", "ann", json!({})).await;
    let paid = shop.order_becomes(&id, "confirmed").await;
    shop.execute("UPDATE auctions SET status = 'open'").await;
    assert_eq!(shop.close("desk").await["status"], "sold");
    assert_eq!((shop.list(admin(), "/v1/orders").await, shop.charges(&id)), (vec![paid], 1));
}
