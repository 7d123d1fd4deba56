use std::time::Instant;

use futures::SinkExt;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

#[tokio::test]
async fn a_watcher_gets_hello_then_the_current_states_then_changes() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    let mut sale = lot("a", 7);
    sale["type"] = json!("sale");
    publisher.publish(&lot("a", 3)).await;
    publisher.publish(&sale).await;

    let mut watchers = [gateway.websocket("auctions=a&sales=a").await, gateway.sse("auctions=a&sales=a").await];
    for watcher in &mut watchers {
        assert_eq!((&watcher.hello["heartbeat_ms"], &watcher.hello["live"]), (&json!(25_000), &json!(true)));
        let snapshots = [watcher.next().await, watcher.next().await];
        assert!(snapshots.contains(&lot("a", 3)) && snapshots.contains(&sale), "{snapshots:?}");
    }
    publisher.publish(&lot("a", 4)).await;
    for watcher in &mut watchers {
        assert_eq!(watcher.next().await, lot("a", 4));
    }
    assert_eq!(gateway.poll("auctions=a,nobody&sales=a").await, json!({ "items": [lot("a", 4), sale], "live": true }));
}

#[tokio::test]
async fn a_burst_of_prices_is_coalesced_and_ends_on_the_last() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut watcher = gateway.websocket("auctions=a").await;
    watcher.reaches("a", 1).await;

    let started = Instant::now();
    for version in 2..=300 {
        publisher.publish(&lot("a", version)).await;
    }
    let mut prices = 1;
    while watcher.next().await["version"] != 300 {
        prices += 1;
    }
    assert!(prices <= 1 + started.elapsed().as_millis() / 500, "{prices} prices in {:?}", started.elapsed());
}

#[tokio::test]
async fn no_extension_or_change_of_status_is_coalesced_away_by_a_rest() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut watcher = gateway.websocket("auctions=a").await;
    watcher.reaches("a", 1).await;

    let mut state = lot("a", 1);
    for version in 2..40 {
        state["version"] = json!(version);
        match version % 2 {
            0 => state["ends_at"] = json!(format!("2099-01-01T00:00:{version:02}Z")),
            _ => state["status"] = json!(format!("status-{version}")),
        }
        publisher.publish(&state).await;
        eventually("the gateway has it", async || gateway.poll("auctions=a").await["items"][0] == state).await;
        // Had it waited for a rest, the answer to the ping would overtake it.
        assert_eq!(watcher.before_ping().await, [state.clone()]);
    }
}

#[tokio::test]
async fn old_repeated_and_bad_events_never_reach_a_watcher() {
    let (redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 5)).await;
    assert!(!publisher.publish(&lot("a", 4)).await, "the script lowered a key's version");
    let mut watcher = gateway.sse("auctions=a").await;
    watcher.reaches("a", 5).await;

    let mut oversized = lot("a", 9);
    oversized["padding"] = json!("x".repeat(20_000));
    let events = [lot("a", 4), lot("a", 5), lot("b", 9), oversized, json!({ "version": 9 }), json!("not an object")];
    let pretty = serde_json::to_string_pretty(&lot("a", 6)).unwrap();
    for event in events.iter().map(ToString::to_string).chain(["{".to_owned(), pretty]) {
        ask::<()>(&redis.url(), &["PUBLISH", "outcry:auction:a", &event]).await.unwrap();
    }
    assert_eq!(watcher.next().await, lot("a", 6));
}

#[tokio::test]
async fn an_unknown_id_is_named_and_followed_until_it_exists() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    let mut watcher = gateway.websocket("auctions=later").await;
    let error = json!({ "type": "error", "code": "unknown_id", "detail": "there is no auction later", "id": "later" });
    assert_eq!(watcher.next().await, error);
    publisher.publish(&lot("later", 1)).await;
    assert_eq!(watcher.next().await, lot("later", 1));
}

#[tokio::test]
async fn a_bad_message_is_named_and_the_connection_and_its_ids_stay() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut watcher = gateway.websocket("").await;
    watcher.send(json!({ "type": "subscribe", "auctions": ["a", "a"] })).await;
    assert_eq!(watcher.next().await, lot("a", 1));

    let too_many = json!({ "type": "subscribe", "sales": (0..200).map(|id| id.to_string()).collect::<Vec<_>>() });
    for (message, code, cause) in [
        (Message::text("{"), "invalid_message", "EOF"),
        (Message::text(r#"{"type":"bid"}"#), "invalid_message", "unknown variant `bid`"),
        (Message::text(r#"{"type":"subscribe","auction":["b"]}"#), "invalid_message", "`auctions`"),
        (Message::text(r#"{"type":"subscribe","auctions":["b","c d"]}"#), "invalid_message", "\"c d\" is not an id"),
        (Message::binary(vec![1]), "invalid_message", "text frame"),
        (Message::text(too_many.to_string()), "too_many_ids", "201 ids"),
        (Message::text(r#"{"type":"auth","token":"x"}"#), "invalid_token", "no key"),
    ] {
        watcher.socket().send(message).await.unwrap();
        let error = watcher.next().await;
        assert!(error["code"] == code && error["detail"].as_str().unwrap().contains(cause), "{cause}: {error}");
    }
    publisher.publish(&lot("a", 2)).await;
    assert_eq!(watcher.next().await, lot("a", 2));
}

#[tokio::test]
async fn watchers_share_one_subscription_which_goes_with_the_last_of_them() {
    let (redis, gateway, publisher) = stack(&[]).await;
    let subscribers =
        async || ask::<(String, u32)>(&redis.url(), &["PUBSUB", "NUMSUB", "outcry:auction:a"]).await.unwrap().1;
    publisher.publish(&lot("a", 1)).await;
    let (mut leaves, mut stays) = (gateway.websocket("auctions=a").await, gateway.sse("auctions=a").await);
    leaves.reaches("a", 1).await;
    assert_eq!(subscribers().await, 1);

    leaves.send(json!({ "type": "unsubscribe", "auctions": ["a", "never"] })).await;
    leaves.before_ping().await;
    publisher.publish(&lot("a", 2)).await;
    stays.reaches("a", 2).await;
    assert!(leaves.before_ping().await.is_empty());

    drop(stays);
    eventually("the subscription is dropped", async || subscribers().await == 0).await;
    assert_eq!(gateway.status().await["topics"], 0);
}

#[tokio::test]
async fn joining_in_the_middle_of_the_last_bid_leaves_no_gap() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    for id in (0..100).map(|id| id.to_string()) {
        publisher.publish(&lot(&id, 1)).await;
        let (query, last) = (format!("auctions={id}"), lot(&id, 2));
        let (mut watcher, _) = tokio::join!(gateway.websocket(&query), publisher.publish(&last));
        watcher.reaches(&id, 2).await;
    }
}

#[tokio::test]
async fn a_quiet_stream_gets_heartbeats() {
    let (_redis, gateway, _) = stack(&["--heartbeat-seconds", "1"]).await;
    for mut watcher in [gateway.websocket("").await, gateway.sse("").await] {
        let heartbeat = watcher.next().await;
        assert_eq!((&heartbeat["type"], &heartbeat["live"]), (&json!("heartbeat"), &json!(true)));
        assert!(heartbeat["server_time"].as_str() > watcher.hello["server_time"].as_str());
    }
}

#[tokio::test]
async fn a_poll_is_cacheable_and_conditional() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let first = gateway.get("/v1/poll?auctions=a").send().await.unwrap();
    assert_eq!(first.headers()["cache-control"], "public, max-age=1");
    let weakened = format!("\"other\", W/{}", first.headers()["etag"].to_str().unwrap());
    let again =
        async || gateway.get("/v1/poll?auctions=a").header("if-none-match", &weakened).send().await.unwrap().status();
    assert_eq!(again().await, 304);
    publisher.publish(&lot("a", 2)).await;
    eventually("the tag changes", async || again().await == 200).await;
    assert_eq!(gateway.get("/v1/time").send().await.unwrap().headers()["cache-control"], "no-store");
}

#[tokio::test]
async fn installations_with_other_prefixes_do_not_hear_each_other() {
    let (redis, gateway, publisher) = stack(&["--redis-prefix", "eu"]).await;
    let european = Publisher::with(&outcry_shared::service::redis::RedisOptions::new(&redis.url(), "eu"));
    european.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    publisher.publish(&lot("a", 9)).await;
    european.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
}
