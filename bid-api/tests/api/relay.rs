//! Redis ends up with the newest state, whatever happens to it or to the publisher.

use outcry_local::testing::FaultProxy;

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
