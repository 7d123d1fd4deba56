use futures::SinkExt;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

/// The status and code of a refusal that says when to try again.
async fn refusal(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    assert!(response.headers().contains_key("retry-after"), "{response:?}");
    (response.status().as_u16(), response.json::<Value>().await.unwrap()["code"].take())
}

#[tokio::test]
async fn a_full_gateway_refuses_streams_answers_polls_and_reuses_a_freed_seat() {
    let (_redis, gateway, _) = stack(&["--max-connections", "2"]).await;
    let (first, _second) = (gateway.websocket("").await, gateway.sse("").await);
    assert_eq!(refusal(gateway.get("/v1/sse")).await, (503, json!("overloaded")));
    assert_eq!(gateway.poll("").await["live"], true);
    drop(first);
    gateway.has_connections(1).await;
    gateway.websocket("").await;
}

#[tokio::test]
async fn an_address_is_limited_by_what_a_trusted_proxy_says_and_not_by_what_a_client_claims() {
    for (proxy, second_is_admitted) in [("127.0.0.1", true), ("192.0.2.0/24", false)] {
        let (_redis, gateway, _) = stack(&["--max-connections-per-address", "1", "--trusted-proxy", proxy]).await;
        let from = |client| gateway.get("/v1/sse").header("x-forwarded-for", client);
        let _first = Watcher::sse(from("198.51.100.1")).await;
        assert_eq!(refusal(from("198.51.100.1")).await, (429, json!("rate_limited")));
        assert_eq!(from("198.51.100.2").send().await.unwrap().status() == 200, second_is_admitted);
    }
}

#[tokio::test]
async fn past_the_limit_on_topics_only_new_ones_are_refused() {
    let (_redis, gateway, publisher) = stack(&["--max-topics", "1"]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    assert_eq!(refusal(gateway.get("/v1/poll?auctions=b")).await, (503, json!("overloaded")));
    assert_eq!(refusal(gateway.get("/v1/sse?auctions=a,b")).await, (503, json!("overloaded")));
    crowd.streams[0].send(json!({ "type": "subscribe", "auctions": ["b"] })).await;
    let error = crowd.streams[0].next().await;
    assert_eq!((&error["code"], &error["id"]), (&json!("too_many_ids"), &json!("b")));
    gateway.has_connections(2).await;
}

#[tokio::test]
async fn one_address_s_made_up_ids_do_not_crowd_out_anyone_else() {
    let (_redis, gateway, _) = stack(&["--max-topics-per-address", "2", "--trusted-proxy", "127.0.0.1"]).await;
    let from = |client, path| gateway.get(path).header("x-forwarded-for", client);
    let _held = Watcher::sse(from("198.51.100.1", "/v1/sse?auctions=x,y")).await;
    assert_eq!(refusal(from("198.51.100.1", "/v1/poll?auctions=z")).await, (429, json!("rate_limited")));
    for client in ["198.51.100.2", "198.51.100.1"] {
        assert_eq!(from(client, "/v1/poll?auctions=z").send().await.unwrap().status(), 200);
    }
}

#[tokio::test]
async fn made_up_ids_from_any_number_of_addresses_leave_room_for_real_ones() {
    let (_redis, gateway, publisher) = stack(&["--max-topics", "2000"]).await;
    let made_up = |round| (0..200).map(|id| format!("made-up-{round}-{id}")).collect::<Vec<_>>().join(",");
    let mut streams = Vec::new();
    for round in 0..20 {
        let (mut stream, code) = (gateway.websocket(&format!("auctions={}", made_up(round))).await, round / 5);
        for _ in 0..200 {
            assert_eq!(stream.next().await["code"], if code == 0 { "unknown_id" } else { "too_many_ids" });
        }
        streams.push(stream);
    }
    let polls = (20..70).map(async |round| gateway.poll(&format!("auctions={}", made_up(round))).await);
    let real_watchers = async {
        for id in ["a", "b", "c"] {
            publisher.publish(&lot(id, 1)).await;
            let mut watcher = gateway.websocket(&format!("auctions={id}")).await;
            watcher.reaches(id, 1).await;
            publisher.publish(&lot(id, 2)).await;
            watcher.reaches(id, 2).await;
        }
    };
    for poll in tokio::join!(futures::future::join_all(polls), real_watchers).0 {
        assert_eq!(poll, json!({ "items": [], "live": false }));
    }

    let mut sse = gateway.sse("auctions=a,not-yet").await;
    assert_eq!(sse.until_type("error").await["code"], "too_many_ids");
    sse.closed().await;

    // An id that is created gives its place up.
    publisher.publish(&lot("made-up-0-0", 1)).await;
    streams[0].reaches("made-up-0-0", 1).await;
    assert_eq!(gateway.websocket("auctions=later").await.next().await["code"], "unknown_id");
}

#[tokio::test]
async fn two_hundred_of_the_longest_ids_fit_in_a_query_and_in_a_message() {
    let (_redis, gateway, _) = stack(&[]).await;
    let ids: Vec<_> = (0..200).map(|id| format!("{id:064}")).collect();
    let mut watchers = [gateway.sse(&format!("auctions={}", ids.join("%2C"))).await, gateway.websocket("").await];
    watchers[1].send(json!({ "type": "subscribe", "auctions": ids })).await;
    for watcher in &mut watchers {
        for _ in &ids {
            assert_eq!(watcher.next().await["code"], "unknown_id");
        }
    }
}

#[tokio::test]
async fn a_client_that_sends_too_much_learns_why_it_is_closed() {
    let (_redis, gateway, _) = stack(&[]).await;
    let mut large = gateway.websocket("").await;
    large.send("x".repeat(200_000)).await;
    assert_eq!(large.closed().await, Some(1009));

    let mut fast = gateway.websocket("").await;
    for _ in 0..5_000 {
        fast.socket().feed(Message::text(r#"{"type":"ping"}"#)).await.unwrap();
    }
    fast.socket().flush().await.unwrap();
    assert_eq!(fast.closed().await, Some(1008));

    let mut polite = gateway.websocket("").await;
    polite.socket().close(None).await.unwrap();
    polite.closed().await;
    gateway.has_connections(0).await;
}

#[tokio::test]
async fn a_huge_or_unfinished_request_is_cut_short() {
    let (_redis, gateway, _) = stack(&[]).await;
    let huge = format!("GET /v1/sse HTTP/1.1\r\nCookie: {}", "c".repeat(64 * 1024 - 30));
    assert!(read_until(&mut raw_request(gateway.address, huge).await, "\r\n").await.starts_with("HTTP/1.1 431"));
    let mut unfinished = [raw_request(gateway.address, "").await, raw_request(gateway.address, "GET /v1/s").await];
    for stream in &mut unfinished {
        assert_eq!(read_until(stream, "anything").await, "");
    }
}
