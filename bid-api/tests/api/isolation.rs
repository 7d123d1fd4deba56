//! One row, sale or reader must not harm the rest.

use futures::future::join_all;
use tokio::io::sink;

use crate::support::*;

#[tokio::test]
async fn a_sale_that_stays_locked_keeps_no_other_from_selling_or_ending() {
    let site = Site::start().await;
    site.create_sale(100, json!({})).await;
    for id in ["other", "stuck"] {
        site.create_sale(100, json!({ "id": id })).await;
    }
    let locks = site.database.connect().await;
    locks.batch_execute("BEGIN; SELECT FROM sales WHERE id <> 'other' FOR KEY SHARE").await.unwrap();
    let buy = |n| tokio::spawn(Reply::patiently(site.buy_request(&format!("b{n}"), "k", 1)));
    let crowd: Vec<_> = (0..20).map(buy).collect();
    site.until_a_lock_is_awaited().await;
    for name in ["ann", "bob", "cy"] {
        Reply::to(site.keyed(buyer(name), "/v1/sales/other/orders", "k")).await.is(202);
    }

    site.execute("UPDATE sales SET ends_at = now() WHERE id <> 'drop'").await;
    eventually("the end", async || site.count("sales WHERE status = 'ended' AND id = 'other'").await == 1).await;
    drop(locks);
    assert!(join_all(crowd).await.into_iter().all(|reply| reply.unwrap().status == 202));
}

#[tokio::test]
async fn lots_that_stay_locked_keep_no_other_from_its_bids() {
    let site = Site::start().await;
    let stuck = ["a", "b", "c", "d", "e", "f"];
    for id in stuck.iter().chain(&["desk"]) {
        site.create(id, json!({})).await;
    }
    let _locks = join_all(stuck.map(|id| site.lock("auctions", id))).await;
    let _waiting = stuck.map(|id| tokio::spawn(Reply::patiently(site.bid_request("ann", id, 150, id))));
    site.until_a_lock_is_awaited().await;

    let brief = site.lock("auctions", "desk").await;
    let bid = tokio::spawn(Reply::to(site.bid_request("bob", "desk", 150, "k")));
    let waits = "pg_locks WHERE locktype = 'transactionid' AND NOT granted AND transactionid = (
        SELECT xmax FROM auctions WHERE id = 'desk')";
    eventually("the bid's turn", async || site.count(waits).await > 0).await;
    drop(brief);
    bid.await.unwrap().is(201);
    assert!(site.api.is_ready());
}

#[tokio::test]
async fn a_row_that_cannot_be_read_is_passed_over() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    for id in ["damaged", "desk"] {
        shop.create(id, json!({})).await;
        shop.bids(id, &[("ann", 150)]).await;
        shop.create_sale(1, json!({ "id": format!("{id}-sale") })).await;
    }
    shop.execute(
        "UPDATE auctions SET increment = '{}' WHERE id = 'damaged'; UPDATE sales SET price = 0 WHERE id = 'damaged-sale';
         INSERT INTO orders (id, version, auction_id, buyer, seller, amount, currency, quantity, status, created_at, due_at)
         VALUES ('damaged', 1, 'damaged', 'ann', 'sam', 0, 'USD', 1, 'pending', now(), now());
         INSERT INTO outbox (auctions, sales, orders) VALUES ('{damaged}', '{damaged-sale}', '{damaged}');
         UPDATE auctions SET ends_at = now(); UPDATE sales SET ends_at = now()",
    )
    .await;
    assert_eq!(shop.published("auction", "desk").await["status"], "sold");
    assert_eq!(shop.published("sale", "desk-sale").await["status"], "ended");
    let orders = shop.paged(admin(), "/v1/orders", 1).await;
    shop.order_becomes(orders[0]["id"].as_str().unwrap(), "confirmed").await;
    assert_eq!(columns(&shop.paged(anyone(), "/v1/auctions", 1).await, &["id"]), json!([["desk"]]));
    shop.get(anyone(), "/v1/auctions/damaged").await.refused(500, "internal");
    eventually("an empty outbox", async || shop.count("outbox").await == 0).await;

    shop.execute("UPDATE auctions SET increment = '{0,5}'").await;
    assert_eq!(shop.published("auction", "damaged").await["status"], "sold");
}

#[tokio::test]
async fn readers_who_stall_hold_a_bounded_number_of_large_answers() {
    let site = Site::start().await;
    site.create_heavy_lots().await;
    let path = "/v1/auctions?limit=1000";
    let stalled = join_all((0..12).map(|_| site.stall_on(path))).await;
    Reply::to(site.request(Method::GET, anyone(), "/v1/auctions?limit=5")).await.ok();
    assert_eq!(site.get(anyone(), path).await.ok()["items"].as_array().unwrap().len(), 1000, "one of them gives way");

    let rests =
        stalled.into_iter().map(async |(mut reader, _)| tokio::io::copy(&mut reader, &mut sink()).await.unwrap());
    let whole = join_all(rests).await.into_iter().filter(|&bytes| bytes > 8_300_000).count();
    assert!((1..8).contains(&whole), "{whole} answers of over 8 MB were kept");
}

#[tokio::test]
async fn cancelled_sales_are_left_alone_and_the_metrics_of_open_ones_are_bounded() {
    let site = Site::start().await;
    site.execute(
        "INSERT INTO sales (id, status, version, stock, initial_stock, seller, title, currency, price, per_buyer,
             hold_seconds, charge, ends_at)
         SELECT status || '-' || n, status, 1, 1, 1, 'sam', 'Drop', 'USD', 1, 1, 60, false, now() + interval '1 year'
         FROM (VALUES ('cancelled', 11000), ('open', 300)) AS made (status, count), generate_series(1, count) AS n",
    )
    .await;
    let gates = async |status| site.redis_command::<Vec<String>>(&["KEYS", &format!("outcry:gate:{{{status}-*")]).await;
    eventually("a second round of checks", async || gates("open").await.len() > 100).await;
    assert!(gates("cancelled").await.is_empty());
    let metrics = outcry_shared::service::admin::install_metrics().render();
    assert!(metrics.matches("outcry_sale_balanced{").count() <= 100);
}
