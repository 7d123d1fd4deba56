//! Flash sales as buyers meet them.

use futures::{StreamExt, future::join_all};
use outcry_stripe::{
    Call,
    stand_in::{Behaviour, Step},
};

use crate::support::*;

#[tokio::test]
async fn a_purchase_is_answered_202_and_then_charged() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.create_sale(10, json!({ "per_buyer": 3 })).await;
    let reply = Reply::patiently(shop.buy_request("ann", "k", 2)).await;
    let id = reply.body["id"].as_str().unwrap().to_owned();
    assert_eq!(reply.headers["location"], format!("/v1/orders/{id}"));
    assert_eq!(pick(&reply.is(202), &["status", "sale", "amount", "quantity"]), json!(["pending", "drop", 5000, 2]));
    shop.order_becomes(&id, "confirmed").await;
    shop.balances_at([8, 0, 2]).await;
    assert_eq!(pick(&shop.published("sale", "drop").await, &["version", "stock"]), json!([2, 8]));

    Reply::patiently(shop.buy_request("ann", "k", 1)).await.refused(409, "idempotency_key_reused");
    Reply::patiently(shop.buy_request("ann", "more", 2)).await.refused(409, "buyer_limit");
    Reply::patiently(shop.buy_request("ann", "all", u64::MAX)).await.refused(409, "buyer_limit");
    Reply::patiently(shop.buy_request("ann", "none", 0)).await.invalid("quantity");
    shop.buy("sam", "own").await.refused(403, "forbidden");
    shop.send(Method::PUT, admin(), "/v1/buyers/eve/block", json!({})).await.is(204);
    shop.buy("eve", "k").await.refused(403, "forbidden");
    shop.balances_at([8, 0, 2]).await;
}

#[tokio::test]
async fn prefer_wait_gives_the_settled_order_or_202() {
    let shop = Shop::start().await;
    shop.create_sale(10, json!({})).await;
    for (name, card, status) in [("ann", "pm_visa", "confirmed"), ("dee", "pm_card_chargeDeclined", "declined")] {
        shop.store_card(name, card).await;
        let request = shop.buy_request(name, "k", 1).header("prefer", "respond-async, Wait = 30");
        assert_eq!(Reply::patiently(request).await.ok()["status"], status);
    }
    shop.store_card("bob", "pm_visa").await;
    let _slow = shop.stripe.hold(Call::Confirm, Step::Before);
    assert_eq!(
        Reply::patiently(shop.buy_request("bob", "k", 1).header("prefer", "wait=1")).await.is(202)["status"],
        "pending"
    );
}

#[tokio::test]
async fn a_sale_opens_ends_and_can_be_cancelled() {
    let site = Site::start().await;
    let terms = sale(5, json!({ "starts_at": in_seconds(600) }));
    site.post(seller("sam"), "/v1/sales", terms.clone()).await.is(201);
    site.post(seller("sam"), "/v1/sales", terms.clone()).await.ok();
    site.post(seller("sue"), "/v1/sales", terms).await.refused(409, "id_taken");
    site.post(seller("sam"), "/v1/sales", sale(0, json!({}))).await.invalid("stock");
    site.buy("ann", "k").await.refused(409, "sale_not_live");
    site.post(seller("sue"), "/v1/sales/drop/cancel", json!({})).await.refused(403, "forbidden");
    site.post(seller("sam"), "/v1/sales/drop/cancel", json!({})).await.ok();
    assert_eq!(site.published("sale", "drop").await["status"], "cancelled");

    site.create_sale(5, json!({ "id": "timed", "starts_at": in_seconds(600) })).await;
    for (column, status, version) in [("starts_at", "open", 2), ("ends_at", "ended", 3)] {
        site.execute(&format!("UPDATE sales SET {column} = date_trunc('ms', now()) WHERE id = 'timed'")).await;
        assert_eq!(pick(&site.published("sale", "timed").await, &["status", "version"]), json!([status, version]));
        assert_eq!(site.list(anyone(), &format!("/v1/sales?status={status}")).await[0]["id"], "timed");
    }
    assert_eq!(site.list(anyone(), "/v1/sales?ids=drop,none,timed&view=state").await.len(), 2);
}

#[tokio::test]
async fn an_unpaid_hold_expires_and_its_unit_is_sold_again() {
    let site = Site::start().await;
    site.create_sale(1, json!({ "hold_seconds": 1 })).await;
    let id = site.bought("ann", "k").await;
    site.order_becomes(&id, "expired").await;
    site.balances_at([1, 0, 0]).await;
    site.resolve(&id, "confirmed").await.refused(409, "order_settled");
    assert_ne!(site.bought("ann", "again").await, id);
}

#[tokio::test]
async fn a_full_queue_gives_503_before_a_unit_is_taken() {
    let shop = Shop::with(&["--max-queued-orders", "1"]).await;
    for name in ["ann", "bob"] {
        shop.store_card(name, "pm_visa").await;
    }
    shop.create_sale(5, json!({})).await;
    let charging = shop.stripe.hold(Call::Confirm, Step::Before);
    shop.bought("ann", "k").await;
    let refusal = Reply::to(shop.buy_request("bob", "k", 1)).await;
    assert!(refusal.headers.contains_key("retry-after"));
    refusal.refused(503, "overloaded");
    shop.balances_at([4, 1, 0]).await;
    charging.reached().await;
    charging.release();
    assert!(!shop.buy("bob", "k").await.is_replay());
    shop.balances_at([3, 0, 2]).await;
}

#[tokio::test]
async fn a_crowd_on_two_apis_buys_exactly_the_stock() {
    const STOCK: u64 = 60;
    let shop = Shop::start().await;
    let second = shop.another_api().await;
    shop.stripe.set_behaviour(Behaviour { seed: 7, decline_rate: 0.09, ..Behaviour::default() });
    shop.execute("INSERT INTO payment_methods SELECT 'b' || n, 'cus_1', 'pm_visa' FROM generate_series(0, 199) AS n")
        .await;
    shop.create_sale(STOCK, json!({})).await;

    let mut round = 0;
    eventually("every unit to be paid for", async || {
        round += 1;
        let key = format!("round-{round}");
        let attempts = (0..200).map(|n| {
            let api: &Client = if n % 2 == 0 { &shop } else { &second };
            Reply::patiently(api.buy_request(&format!("b{n}"), &key, 1))
        });
        let replies: Vec<_> = futures::stream::iter(attempts).buffer_unordered(50).collect().await;
        assert!(replies.iter().all(|reply| [202, 409].contains(&reply.status)));
        shop.stock().await["confirmed"] == STOCK
    })
    .await;
    shop.balances_at([0, 0, STOCK]).await;
    let ledger = shop.stripe.ledger();
    assert_eq!((ledger.charges.len() as u64, ledger.charged_twice()), (STOCK, vec![]));
    assert!(ledger.declines > 0);
    assert_eq!(shop.paged(admin(), "/v1/orders?sale=drop&status=confirmed", 7).await.len() as u64, STOCK);
}

#[tokio::test]
async fn the_sold_out_crowd_is_answered_without_postgres() {
    let (site, postgres) = Site::with_postgres_proxy().await;
    site.create_sale(1, json!({})).await;
    site.bought("ann", "k").await;
    postgres.refuse();
    for reply in join_all((0..100).map(|n| Reply::to(site.buy_request(&format!("b{n}"), "k", 1)))).await {
        reply.refused(409, "sold_out");
    }
}

#[tokio::test]
async fn a_buyer_with_no_card_holds_no_unit_of_a_sale_that_outcry_charges() {
    let shop = Shop::start().await;
    shop.create_sale(1, json!({})).await;
    for _ in 0..2 {
        shop.buy("ann", "k").await.refused(409, "no_payment_method");
    }
    shop.balances_at([1, 0, 0]).await;
    shop.store_card("ann", "pm_visa").await;
    let id = shop.bought("ann", "k").await;
    shop.balances_at([0, 0, 1]).await;
    shop.send(Method::DELETE, admin(), "/v1/buyers/ann/payment-method", json!({})).await.is(204);
    assert_eq!(shop.bought("ann", "k").await, id, "a retry still gets its order");
}
