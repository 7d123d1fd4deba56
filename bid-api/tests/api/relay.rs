//! Redis ends up with the newest state, whatever happens to it or to the publisher.

use outcry_local::{
    Redis, RedisConfig,
    testing::{Database, FaultProxy},
};

use crate::support::*;

#[tokio::test]
async fn redis_that_loses_its_data_is_filled_again() {
    let mut site = Site::start().await;
    site.create("desk", json!({})).await;
    site.create("lamp", json!({})).await;
    site.create_sale(5, json!({})).await;
    site.published("auction", "lamp").await;
    site.redis_command::<()>(&["SAVE"]).await;
    site.bids("desk", &[("ann", 150)]).await;
    site.close("lamp").await;
    eventually("an empty outbox", async || site.count("outbox").await == 0).await;

    for loss in ["behind", "empty", "flushed"] {
        match loss {
            "behind" => site.redis.restart_from_last_save().await.unwrap(),
            "empty" => site.redis.restart().await.unwrap(),
            _ => site.redis_command(&["FLUSHALL"]).await,
        }
        assert_eq!(site.published("auction", "desk").await["version"], 2);
        assert_eq!(site.published("auction", "lamp").await["status"], "no_bids");
        site.published("sale", "drop").await;
    }
}

#[tokio::test]
async fn without_redis_bids_go_on_and_the_outbox_stays_small() {
    let mut site = Site::start().await;
    site.redis.kill();
    site.create("desk", json!({})).await;
    for n in 1..=60 {
        site.bids("desk", &[(&format!("b{n}"), n * 100)]).await;
    }
    eventually("one row", async || site.count("outbox, unnest(auctions)").await == 1).await;
    assert!(site.api.is_ready());
    site.redis.restart().await.unwrap();
    assert_eq!(site.published("auction", "desk").await["bid_count"], 60);
    eventually("an empty outbox", async || site.count("outbox").await == 0).await;
}

#[tokio::test]
async fn another_api_publishes_what_one_committed_before_it_died() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    site.published("auction", "desk").await;
    let link = FaultProxy::start(site.redis.address()).await;
    let mut doomed = Server::start(&site.database.url(), &site.redis.url_via(link.address()), &[]).await;
    link.go_silent();
    doomed.bids("desk", &[("ann", 150)]).await;
    doomed.kill().await;
    assert_eq!(site.published("auction", "desk").await["version"], 2);
}

#[tokio::test]
async fn a_sentinel_failover_to_a_replica_that_is_behind_is_made_good() {
    let start = async |sentinel, lines: Vec<String>| {
        let config = RedisConfig { sentinel, lines, password: Some(String::new()), ..RedisConfig::default() };
        Redis::start_with(config).await.unwrap()
    };
    let mut primary = start(false, vec!["repl-diskless-sync-delay 0".to_owned()]).await;
    let replication = FaultProxy::start(primary.address()).await;
    let replica = start(false, vec![format!("replicaof 127.0.0.1 {}", replication.address().port())]).await;
    let watch = |redis: &Redis| {
        ["SENTINEL", "MONITOR", "main", "127.0.0.1", &redis.address().port().to_string(), "1"].map(String::from)
    };
    let sentinel = start(true, vec![watch(&primary).join(" ")]).await;
    let url = format!("redis+sentinel://{}/main", sentinel.address());
    let api = Server::start(&Database::create().await.url(), &url, &[]).await;
    let holds = async |redis: &Redis, version: u64| {
        let state: Option<String> = redis_command(&redis.url(), &["GET", "outcry:auction:desk"]).await;
        state.is_some_and(|state| state.contains(&format!("\"version\":{version},")))
    };
    api.create("desk", json!({})).await;
    let is_linked = async || redis_command::<String>(&replica.url(), &["INFO"]).await.contains("master_link_status:up");
    eventually("replication", async || is_linked().await && holds(&replica, 1).await).await;
    replication.refuse();
    api.bids("desk", &[("ann", 150)]).await;
    eventually("the bid", async || holds(&primary, 2).await).await;

    // What Sentinel does in a failover, without waiting for its timers.
    primary.kill();
    redis_command::<()>(&replica.url(), &["REPLICAOF", "NO", "ONE"]).await;
    redis_command::<()>(&sentinel.url(), &["SENTINEL", "REMOVE", "main"]).await;
    redis_command::<()>(&sentinel.url(), &watch(&replica).each_ref().map(String::as_str)).await;
    eventually("the bid on the new primary", async || holds(&replica, 2).await).await;
}

#[tokio::test]
async fn a_full_redis_still_gets_every_price() {
    let site = Site::start().await;
    let heard = Subscriber::start(&site).await;
    site.create("desk", json!({})).await;
    site.published("auction", "desk").await;
    site.redis_command::<()>(&["CONFIG", "SET", "maxmemory", "1"]).await;
    site.create("lamp", json!({})).await;
    for id in ["lamp", "desk"] {
        site.bids(id, &[("ann", 150), ("bob", 120)]).await;
        heard.tells("bob", json!({ "id": id, "standing": "outbid" })).await;
        let state = site.get(anyone(), &format!("/v1/auctions/{id}?view=state")).await.text;
        eventually("the price", async || heard.everything().contains(&state)).await;
    }
    assert_eq!(site.published("auction", "desk").await["price"], 125);
    assert!(!site.redis_command::<bool>(&["EXISTS", "outcry:auction:lamp"]).await, "a new key must wait for room");
    site.redis_command::<()>(&["CONFIG", "SET", "maxmemory", "0"]).await;
    assert_eq!(site.published("auction", "lamp").await["price"], 125);
}
