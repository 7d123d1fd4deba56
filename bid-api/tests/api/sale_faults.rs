//! Faults that have sunk real flash sales.

use futures::future::join_all;
use outcry_stripe::{
    Call,
    stand_in::{Fault, Step},
};

use crate::support::*;

async fn redis_stock(site: &Site) -> Option<i64> {
    site.redis_command(&["HGET", GATE, "stock"]).await
}

#[tokio::test]
async fn a_retry_after_success_takes_no_second_unit() {
    let site = Site::start().await;
    let second = site.another_api(&[]).await;
    site.create_sale(2, json!({ "per_buyer": 2 })).await;
    let twins = join_all((0..20).map(|n| if n % 2 == 0 { site.buy("ann", "k") } else { second.buy("ann", "k") })).await;
    assert_eq!(twins.iter().filter(|reply| !reply.is_replay()).count(), 1);
    assert!(twins.iter().all(|reply| reply.status == 202 && reply.text == twins[0].text));
    site.balances_at([1, 1, 0]).await;

    site.bought("bob", "k").await;
    site.buy("cy", "k").await.refused(409, "sold_out");
    assert_eq!(site.buy("ann", "k").await.text, twins[0].text);
}

#[tokio::test]
async fn a_passing_failure_is_not_stored_under_the_key() {
    let site = Site::start().await;
    site.create_sale(1, json!({})).await;
    let held = site.bought("ann", "k").await;
    site.buy("bob", "k").await.refused(409, "sold_out");
    site.resolve(&held, "cancelled").await.ok();
    site.balances_at([1, 0, 0]).await;

    let lock = site.lock("sales", "drop").await;
    Reply::to(site.buy_request("bob", "k", 1)).await.refused(503, "overloaded");
    assert_eq!(redis_stock(&site).await, Some(1), "an error between reserving and committing gives the unit back");
    drop(lock);
    site.bought("bob", "k").await;
    site.balances_at([0, 1, 0]).await;
}

#[tokio::test]
async fn confirming_needs_no_lock_on_the_sale_and_leaves_reservations_alone() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.create_sale(5, json!({})).await;
    let charging = shop.stripe.hold(Call::Confirm, Step::Before);
    let id = shop.bought("ann", "k").await;
    charging.reached().await;
    // A reservation whose purchase is still on its way to Postgres.
    shop.redis_command::<()>(&["HSET", GATE, "o:on-its-way", "0:1:1:bob", "b:bob", "1", "stock", "3", "queued", "2"])
        .await;
    shop.redis_command::<()>(&["ZADD", &format!("{GATE}:reserved"), "inf", "on-its-way"]).await;

    let _lock = shop.lock("sales", "drop").await;
    charging.release();
    shop.order_becomes(&id, "confirmed").await;
    eventually("the gate to hear", async || shop.redis_command::<i64>(&["HGET", GATE, "queued"]).await == 1).await;
    assert_eq!(redis_stock(&shop).await, Some(3));
}

#[tokio::test]
async fn workers_charge_side_by_side_and_hold_no_lock_during_a_call() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.create_sale(8, json!({ "per_buyer": 8 })).await;
    let mut calls = Vec::new();
    for key in 0..8 {
        let call = shop.stripe.hold(Call::Confirm, Step::Before);
        shop.bought("ann", &key.to_string()).await;
        call.reached().await;
        calls.push(call);
    }
    shop.execute("SET lock_timeout = '20s'; SELECT FROM orders FOR UPDATE; SELECT FROM sales FOR UPDATE").await;
    calls.into_iter().for_each(|call| call.release());
    shop.balances_at([0, 0, 8]).await;
}

#[tokio::test]
async fn a_crash_between_reserving_and_committing_strands_no_unit() {
    let site = crash_with_the_only_unit_reserved("open").await;
    site.balances_at([1, 0, 0]).await;
    site.bought("bob", "k").await;
}

#[tokio::test]
async fn a_cancelled_sale_gets_its_stranded_unit_back_too() {
    crash_with_the_only_unit_reserved("cancelled").await.balances_at([1, 0, 0]).await;
}

async fn crash_with_the_only_unit_reserved(status_by_then: &str) -> Site {
    let (mut site, postgres) = Site::with_postgres_proxy().await;
    site.create_sale(1, json!({})).await;
    site.balances_at([1, 0, 0]).await;
    postgres.go_silent();
    tokio::spawn(site.buy_request("ann", "k", 1).send());
    eventually("the reservation", async || redis_stock(&site).await == Some(0)).await;
    site.api.kill().await;
    postgres.refuse();
    site.execute(&format!("UPDATE sales SET status = '{status_by_then}'")).await;
    site.api = site.another_api(&[]).await;
    site
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_keeps_its_unit_and_its_order() {
    let (site, postgres) = Site::with_postgres_proxy().await;
    site.create_sale(2, json!({})).await;
    site.bought("bob", "k").await;
    let lock = site.lock("sales", "drop").await;
    let buying = tokio::spawn(Reply::to(site.buy_request("ann", "k", 1)));
    site.until_a_lock_is_awaited().await;
    postgres.drop_replies();
    drop(lock);
    eventually("the commit", async || site.count("orders").await == 2).await;
    postgres.cut();
    postgres.heal();
    buying.await.unwrap().refused(503, "overloaded");
    assert!(site.buy("ann", "k").await.is_replay());
    site.balances_at([0, 2, 0]).await;
}

#[tokio::test]
async fn two_workers_release_a_unit_once() {
    let shop = Shop::start().await;
    shop.store_card("dee", "pm_card_chargeDeclined").await;
    shop.store_card("bob", "pm_visa").await;
    shop.create_sale(3, json!({})).await;
    shop.order_becomes(&shop.bought("bob", "k").await, "confirmed").await;
    let frozen = shop.stripe.hold(Call::Cancel, Step::After);
    let id = shop.bought("dee", "k").await;
    frozen.reached().await;
    shop.execute(&format!("UPDATE orders SET due_at = now() WHERE id = '{id}'")).await;
    shop.order_becomes(&id, "declined").await;

    let lock = shop.lock("orders", &id).await;
    frozen.release();
    shop.until_a_lock_is_awaited().await;
    drop(lock);
    // This queues for the order's lock behind the worker that woke.
    shop.resolve(&id, "cancelled").await.refused(409, "order_settled");
    shop.balances_at([2, 0, 1]).await;
}

#[tokio::test]
async fn a_payment_that_lands_as_its_hold_expires_keeps_its_unit() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.create_sale(2, json!({ "per_buyer": 2 })).await;
    for (key, step, status, charges) in [("paid", Step::After, "confirmed", 1), ("late", Step::Before, "expired", 0)] {
        let in_flight = shop.stripe.hold(Call::Confirm, step);
        let id = shop.bought("ann", key).await;
        in_flight.reached().await;
        shop.execute(&format!("UPDATE orders SET hold_until = created_at, due_at = now() WHERE id = '{id}'")).await;
        shop.order_becomes(&id, status).await;
        in_flight.release();
        shop.balances_at([1, 0, 1]).await;
        assert_eq!(shop.charges(&id), charges);
    }
}

#[tokio::test]
async fn an_unknown_charge_holds_its_unit_past_the_hold() {
    let shop = Shop::start().await;
    shop.store_card("ann", "pm_visa").await;
    shop.create_sale(1, json!({})).await;
    shop.stripe.fail_next(Call::Confirm, Fault::ErrorAfter);
    for _ in 0..1000 {
        shop.stripe.fail_next(Call::Retrieve, Fault::ErrorBefore);
    }
    let id = shop.bought("ann", "k").await;
    shop.order_becomes(&id, "needs_reconciliation").await;
    let asking = shop.stripe.hold(Call::Cancel, Step::Before);
    shop.execute("UPDATE orders SET hold_until = created_at, due_at = now()").await;
    asking.reached().await;
    shop.balances_at([0, 1, 0]).await;
    asking.release();
    // Stripe will not cancel a paid intent, and says so.
    shop.balances_at([0, 0, 1]).await;
}

#[tokio::test]
async fn the_sales_clock_is_read_after_its_lock() {
    let site = Site::start().await;
    site.create_sale(1, json!({})).await;
    let lock = site.lock("sales", "drop").await;
    let buying = tokio::spawn(Reply::patiently(site.buy_request("ann", "k", 1)));
    site.until_a_lock_is_awaited().await;
    lock.batch_execute("UPDATE sales SET ends_at = clock_timestamp(); COMMIT").await.unwrap();
    buying.await.unwrap().refused(409, "sale_not_live");
    site.balances_at([1, 0, 0]).await;
}
