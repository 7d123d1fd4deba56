use outcry_local::testing::free_port;

use crate::support::*;

#[tokio::test]
async fn a_drain_turns_readiness_off_spreads_the_moves_and_keeps_prices_flowing_until_all_have_left() {
    let (_redis, gateway, publisher) = stack(&["--drain-seconds", "600"]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut watchers = Vec::new();
    for _ in 0..30 {
        watchers.extend(Crowd::join(&gateway, 1).await.streams);
    }
    gateway.stop.cancel();
    assert_eq!(gateway.admin_get("/readyz").await.status(), 503);
    assert_eq!(gateway.get("/v1/sse").send().await.unwrap().status(), 503);

    let mut delays = Vec::new();
    for watcher in &mut watchers {
        delays.push(watcher.next().await["after_ms"].as_u64().unwrap());
    }
    delays.sort_unstable();
    assert!(delays[0] < 150_000 && (330_000..600_000).contains(&delays[59]), "{delays:?}");

    publisher.publish(&lot("a", 2)).await;
    for mut watcher in watchers {
        assert_eq!(watcher.next().await, lot("a", 2));
    }
    tokio::time::timeout(outcry_local::testing::DEADLINE, gateway.task).await.unwrap().unwrap().unwrap();
}

#[tokio::test]
async fn watchers_that_do_not_move_are_closed_when_the_time_is_up() {
    let (_redis, gateway, _) = stack(&["--drain-seconds", "1"]).await;
    let (mut websocket, mut sse) = (gateway.websocket("").await, gateway.sse("").await);
    gateway.stop.cancel();
    assert_eq!((websocket.closed().await, sse.closed().await), (Some(1001), None));
    gateway.task.await.unwrap().unwrap();
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn gateways_share_a_port_and_a_draining_one_takes_no_more() {
    let (redis, address) = (redis().await, format!("127.0.0.1:{}", free_port()));
    let flags = ["--listen", &address, "--reuse-port", "--drain-seconds", "600"];
    let (old, new) = (Gateway::start(&redis.url(), &flags).await, Gateway::start(&redis.url(), &flags).await);
    let mut watchers = Vec::new();
    for _ in 0..40 {
        watchers.push(old.websocket("").await);
    }
    let on_new = new.status().await["connections"].as_u64().unwrap() as usize;
    assert!((1..40).contains(&on_new), "{on_new} of 40");

    old.stop.cancel();
    assert_eq!(old.admin_get("/readyz").await.status(), 503);
    for _ in 0..40 {
        watchers.push(old.websocket("").await);
    }
    new.has_connections(on_new + 40).await;
}

#[tokio::test]
async fn a_reconnect_storm_costs_one_subscription_and_one_read_for_each_auction() {
    let (redis, gateway, publisher) = stack(&[]).await;
    for id in 0..5 {
        publisher.publish(&lot(&id.to_string(), 1)).await;
    }
    ask::<()>(&redis.url(), &["CONFIG", "RESETSTAT"]).await.unwrap();
    let started = std::time::Instant::now();
    let join = async |id: usize| {
        let id = (id % 5).to_string();
        let mut watcher = gateway.websocket(&format!("auctions={id}")).await;
        watcher.reaches(&id, 1).await;
        watcher
    };
    let _storm = futures::future::join_all((0..500).map(join)).await;

    let stats: String = ask(&redis.url(), &["INFO", "everything"]).await.unwrap();
    let hits: u64 = stats.lines().find_map(|line| line.strip_prefix("keyspace_hits:")).unwrap().parse().unwrap();
    // A slow run also sees the routine rereads.
    assert!(hits <= 5 * (1 + started.elapsed().as_secs() / 4), "{hits} reads");
    assert!(stats.contains("cmdstat_subscribe:calls=5,"), "{stats}");
}
