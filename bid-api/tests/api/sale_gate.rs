//! Flash sales when Redis is wrong, down or a Cluster.

use outcry_local::{
    Redis, RedisConfig,
    testing::{Database, FaultProxy},
};
use outcry_stripe::{Call, stand_in::Step};

use crate::support::*;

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

#[tokio::test]
async fn while_a_gate_cannot_be_used_postgres_answers_buyers_as_it_would() {
    let shop = Shop::with(&["--max-queued-orders", "2"]).await;
    for name in ["ann", "bob", "cy", "dee"] {
        shop.store_card(name, "pm_visa").await;
    }
    shop.redis_command::<()>(&["CONFIG", "SET", "maxmemory", "1"]).await;
    shop.create_sale(3, json!({})).await;
    let charges = [(); 2].map(|()| shop.stripe.hold(Call::Confirm, Step::Before));
    let first = shop.bought("ann", "k").await;
    shop.buy("ann", "other").await.refused(409, "buyer_limit");
    shop.bought("bob", "k").await;
    Reply::to(shop.buy_request("cy", "k", 1)).await.refused(503, "overloaded");
    charges.into_iter().for_each(|charge| charge.release());
    shop.bought("cy", "k").await;
    shop.buy("dee", "k").await.refused(409, "sold_out");
    assert_eq!(shop.bought("ann", "k").await, first);
    shop.redis_command::<()>(&["CONFIG", "SET", "maxmemory", "0"]).await;
    shop.balances_at([0, 0, 3]).await;
}
