//! A gateway with `--api-url`.

use std::time::{Duration, Instant};

use outcry_local::Redis;

use crate::support::*;

async fn with_api(flags: &[&str]) -> (Redis, FakeApi, Gateway) {
    let api = FakeApi::start().await;
    api.set(lot("a", 1));
    let (redis, gateway, _) = stack(&[&["--api-url", &api.url()], flags].concat()).await;
    (redis, api, gateway)
}

#[tokio::test]
async fn the_api_says_what_exists_and_supplies_what_never_reached_redis() {
    let (_redis, api, gateway) = with_api(&[]).await;
    let mut watcher = gateway.websocket("auctions=a").await;
    assert_eq!(watcher.next().await, lot("a", 1));
    assert_eq!(gateway.websocket("auctions=nobody").await.next().await["code"], "unknown_id");
    api.set(lot("a", 2));
    assert_eq!(watcher.next().await, lot("a", 2));
}

#[tokio::test]
async fn prices_flow_without_redis_and_live_ends_only_with_the_last_source() {
    let (mut redis, api, gateway) = with_api(&[]).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    redis.kill();
    for version in 2..=4 {
        api.set(lot("a", version));
        for stream in &mut crowd.streams {
            assert_eq!(stream.next().await, lot("a", version), "`live` must not flicker");
        }
    }
    api.set(lot("b", 7));
    gateway.websocket("auctions=b").await.reaches("b", 7).await;

    api.proxy.go_silent();
    crowd.until_live(false).await;
    api.set(lot("a", 5));
    api.proxy.heal();
    crowd.until_live(true).await;
    crowd.reaches(5).await;
}

#[tokio::test]
async fn a_crowd_of_watchers_pollers_and_made_up_ids_stays_within_the_read_budget() {
    let started = Instant::now();
    let (mut redis, api, gateway) = with_api(&["--api-reads-per-second", "4"]).await;
    redis.kill();
    let mut watchers = Vec::new();
    for index in 0..100 {
        watchers.push(gateway.websocket(&format!("auctions=a,made-up-{index}")).await);
        gateway.poll("auctions=a").await;
    }
    for watcher in &mut watchers {
        assert_eq!(watcher.until_type("error").await["code"], "unknown_id");
    }
    for version in 2..=4 {
        api.set(lot("a", version));
        watchers[0].reaches("a", version).await;
    }

    let requests = api.requests();
    assert!(requests.len() as f64 <= 1.0 + 4.0 * started.elapsed().as_secs_f64(), "{} requests", requests.len());
    let times_asked = requests.iter().filter(|(_, ids)| ids.iter().any(|id| id == "made-up-50")).count();
    let cached_for = Duration::from_secs(7);
    assert!(times_asked as u64 <= 2 + started.elapsed().as_secs() / cached_for.as_secs(), "asked {times_asked} times");
}

#[tokio::test]
async fn a_gateway_that_starts_in_a_redis_outage_is_ready_on_the_api_alone() {
    let (mut redis, api) = (redis().await, FakeApi::start().await);
    redis.kill();
    api.set(lot("a", 1));
    let gateway = Gateway::start(&redis.url(), &["--api-url", &api.url()]).await;
    Crowd::join(&gateway, 1).await;
}

#[tokio::test]
async fn higher_versions_from_another_installation_end_live_until_the_api_passes_them() {
    let (redis, api, gateway) = with_api(&[]).await;
    Publisher::new(&redis.url()).publish(&lot("a", 50)).await;
    let mut crowd = Crowd::join(&gateway, 50).await;
    crowd.until_live(false).await;
    api.set(lot("a", 1_000));
    crowd.until_live(true).await;
    crowd.reaches(1_000).await;
}

#[tokio::test]
async fn a_redis_that_is_up_and_gets_no_states_is_treated_as_down() {
    let (redis, api, gateway) = with_api(&[]).await;
    api.set(lot("b", 1));
    let mut watcher = gateway.websocket("auctions=a,b").await;
    watcher.reaches("a", 1).await;
    api.set(lot("a", 2));
    // Audits are 7 seconds apart. The other lot is read more often too, before it has missed anything.
    eventually("it reads each second", async || {
        let reads: Vec<_> = api.requests().into_iter().filter(|(_, ids)| ids.contains(&"b".to_owned())).collect();
        reads.windows(6).any(|run| run[5].0 - run[0].0 < Duration::from_secs(14))
    })
    .await;
    api.proxy.refuse();
    api.proxy.cut();
    watcher.until_live(false).await;
    Publisher::new(&redis.url()).publish(&lot("a", 2)).await;
    watcher.until_live(true).await;
}
