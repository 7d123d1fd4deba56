//! Faults that have sunk real flash sales.

use futures::future::join_all;
use outcry_local::{
    Redis, RedisConfig,
    testing::{Database, FaultProxy},
};
use outcry_stripe::{
    Call,
    stand_in::{Fault, Step},
};

use crate::support::*;

const GATE: &str = "outcry:gate:{drop}";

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
    let (mut site, postgres) = Site::with_postgres_proxy().await;
    site.create_sale(1, json!({})).await;
    site.balances_at([1, 0, 0]).await;
    postgres.go_silent();
    tokio::spawn(site.buy_request("ann", "k", 1).send());
    eventually("the reservation", async || redis_stock(&site).await == Some(0)).await;
    site.api.kill().await;
    postgres.refuse();

    site.api = site.another_api(&[]).await;
    site.balances_at([1, 0, 0]).await;
    site.bought("bob", "k").await;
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
    shop.create_sale(3, json!({})).await;
    shop.bought("bob", "k").await;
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
    shop.balances_at([2, 1, 0]).await;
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
async fn redis_that_comes_back_empty_or_behind_heals_before_anyone_is_refused() {
    let mut site = Site::start().await;
    site.create_sale(2, json!({})).await;
    let released = site.bought("ann", "k").await;
    let first = site.bought("bob", "k").await;
    site.balances_at([0, 2, 0]).await;
    site.redis_command::<()>(&["SAVE"]).await;
    site.resolve(&released, "cancelled").await.ok();
    site.balances_at([1, 1, 0]).await;
    eventually("an empty outbox", async || site.count("outbox").await == 0).await;

    // The saved gate says sold out, and never hears of cy's order.
    site.redis.restart_from_last_save().await.unwrap();
    let second = site.bought("cy", "k").await;
    for loss in ["behind", "empty", "flushed"] {
        match loss {
            "behind" => site.redis.restart_from_last_save().await.unwrap(),
            "empty" => site.redis.restart().await.unwrap(),
            _ => site.redis_command(&["FLUSHALL"]).await,
        }
        assert_eq!((site.bought("cy", "k").await, site.bought("bob", "k").await), (second.clone(), first.clone()));
        site.buy("dee", "k").await.refused(409, "sold_out");
        site.buy("bob", "other").await.refused(409, "buyer_limit");
        site.balances_at([0, 2, 0]).await;
    }
}

#[tokio::test]
async fn postgres_stops_what_a_wrong_gate_lets_in_and_the_gate_is_rebuilt() {
    let site = Site::start().await;
    site.create_sale(1, json!({})).await;
    site.bought("ann", "k").await;
    site.balances_at([0, 1, 0]).await;
    site.redis_command::<()>(&["HSET", GATE, "stock", "9", "b:ann", "0"]).await;
    assert_eq!(site.stock().await["balanced"], false);
    site.buy("ann", "other").await.refused(409, "buyer_limit");
    site.buy("bob", "k").await.refused(409, "sold_out");
    site.balances_at([0, 1, 0]).await;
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

#[tokio::test]
async fn with_redis_down_a_sale_refuses_clearly_and_still_answers_retries() {
    let mut site = Site::start().await;
    let link = FaultProxy::start(site.redis.address()).await;
    site.api = Server::start(&site.database.url(), &site.redis.url_via(link.address()), &[]).await;
    site.create_sale(2, json!({})).await;
    let id = site.bought("ann", "k").await;
    link.refuse();
    let refusal = Reply::to(site.buy_request("bob", "k", 1)).await.refused(503, "overloaded");
    assert!(refusal["detail"].as_str().unwrap().contains("Redis"));
    assert_eq!(Reply::to(site.buy_request("ann", "k", 1)).await.is(202)["id"], id);
    site.resolve(&id, "cancelled").await.ok();
    link.heal();
    site.balances_at([2, 0, 0]).await;
}

#[tokio::test]
async fn a_sale_runs_on_a_cluster() {
    let config = || RedisConfig { cluster: true, password: Some("shared".to_owned()), ..RedisConfig::default() };
    let nodes = [Redis::start_with(config()).await.unwrap(), Redis::start_with(config()).await.unwrap()];
    redis_command::<()>(&nodes[0].url(), &["CLUSTER", "ADDSLOTSRANGE", "0", "8191"]).await;
    redis_command::<()>(&nodes[1].url(), &["CLUSTER", "ADDSLOTSRANGE", "8192", "16383"]).await;
    let (port, bus) = (nodes[1].address().port().to_string(), nodes[1].bus_port().unwrap().to_string());
    redis_command::<()>(&nodes[0].url(), &["CLUSTER", "MEET", "127.0.0.1", &port, &bus]).await;
    for node in &nodes {
        let info = async || redis_command::<String>(&node.url(), &["CLUSTER", "INFO"]).await;
        eventually("the cluster", async || info().await.contains("cluster_state:ok")).await;
    }
    let api = Server::start(&Database::create().await.url(), &nodes[0].url(), &[]).await;
    api.create_sale(2, json!({})).await;
    let released = api.bought("ann", "k").await;
    api.bought("bob", "k").await;
    api.buy("cy", "k").await.refused(409, "sold_out");
    api.resolve(&released, "cancelled").await.ok();
    for node in &nodes {
        redis_command::<()>(&node.url(), &["FLUSHALL"]).await;
    }
    api.balances_at([1, 1, 0]).await;
    api.post(admin(), "/v1/sales/drop/cancel", json!({})).await.ok();
    api.buy("cy", "k").await.refused(409, "sale_not_live");
}
