use std::{fs, time::Duration};

use futures::SinkExt;
use outcry_local::{Certificate, testing::DEADLINE};
use rustls::{CipherSuite, ClientConnection, HandshakeKind, NamedGroup};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_tungstenite::{MaybeTlsStream, tungstenite::Message};

use crate::support::*;

fn session(watcher: &mut Watcher) -> &mut ClientConnection {
    let MaybeTlsStream::Rustls(stream) = watcher.socket().get_mut() else { panic!("it has no TLS") };
    stream.get_mut().1
}

/// Reads the end of the stream, which rustls calls an error unless `close_notify` came first.
async fn read_the_end(watcher: &mut Watcher) -> std::io::Result<usize> {
    timeout(DEADLINE, watcher.socket().get_mut().read(&mut [0])).await.unwrap()
}

#[tokio::test]
async fn every_transport_follows_a_lot() {
    let (_redis, gateway, publisher, _certificate) = tls_stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;

    let ids: Vec<_> = (1..200).map(|number| format!("{number:064}")).collect();
    let mut large = lot(&ids[198], 1);
    large["padding"] = json!("x".repeat(16_000));
    publisher.publish(&large).await;
    crowd.streams[0].send(json!({ "type": "subscribe", "auctions": ids })).await;
    crowd.streams[0].reaches(&ids[198], 1).await;
    assert_eq!(gateway.poll(&format!("auctions={}", ids.join(","))).await["items"][0], large);
}

#[tokio::test]
async fn a_browser_s_key_exchange_is_taken_and_each_visit_resumes_the_last() {
    let (_redis, gateway, _, _certificate) = tls_stack(&[]).await;
    for kind in [HandshakeKind::Full, HandshakeKind::Resumed, HandshakeKind::Resumed] {
        let mut watcher = gateway.websocket("").await;
        assert_eq!(session(&mut watcher).handshake_kind(), Some(kind));
        let suite = session(&mut watcher).negotiated_cipher_suite().unwrap().suite();
        assert_eq!(suite, CipherSuite::TLS13_AES_128_GCM_SHA256, "the client prefers another, and the server chooses");
        assert_eq!(session(&mut watcher).negotiated_key_exchange_group().unwrap().name(), NamedGroup::X25519MLKEM768);
    }
}

#[tokio::test]
async fn a_watcher_may_change_its_keys_and_ours() {
    let (_redis, gateway, publisher, _certificate) = tls_stack(&[]).await;
    let mut watcher = gateway.websocket("auctions=a").await;
    for version in 1..=3 {
        session(&mut watcher).refresh_traffic_keys().unwrap();
        watcher.before_ping().await;
        publisher.publish(&lot("a", version)).await;
        watcher.reaches("a", version).await;
    }
}

#[tokio::test]
async fn every_orderly_ending_has_close_notify() {
    let (_redis, gateway, _, _certificate) = tls_stack(&["--drain-seconds", "0"]).await;
    let mut polite = gateway.websocket("").await;
    polite.socket().close(None).await.unwrap();
    polite.closed().await;
    let mut wordy = gateway.websocket("").await;
    wordy.socket().send(Message::text("x".repeat(40_000))).await.unwrap();
    assert_eq!(wordy.closed().await, Some(1009));
    let mut brief = gateway.websocket("").await;
    session(&mut brief).send_close_notify();
    brief.socket().get_mut().flush().await.unwrap();
    assert_eq!(read_the_end(&mut brief).await.unwrap(), 0);

    let mut last = gateway.websocket("").await;
    gateway.stop.cancel();
    assert_eq!(last.closed().await, Some(1001));
    for watcher in [&mut polite, &mut wordy, &mut last] {
        assert_eq!(read_the_end(watcher).await.unwrap(), 0);
    }
}

#[tokio::test]
async fn a_damaged_record_gets_an_alert_and_frees_its_seat() {
    let (_redis, gateway, _, _certificate) = tls_stack(&[]).await;
    for (bytes, alert) in
        [([&[23, 3, 3, 0, 20][..], &[0; 20]].concat(), "BadRecordMac"), (vec![23, 3, 3, 255, 255], "RecordOverflow")]
    {
        let mut watcher = gateway.websocket("").await;
        let MaybeTlsStream::Rustls(stream) = watcher.socket().get_mut() else { panic!("it has no TLS") };
        stream.get_mut().0.write_all(&bytes).await.unwrap();
        let error = read_the_end(&mut watcher).await.unwrap_err();
        assert!(error.to_string().contains(alert), "{error}");
        gateway.has_connections(0).await;
    }
}

#[tokio::test]
async fn plain_http_is_told_that_the_port_speaks_tls() {
    let (_redis, gateway, _, _certificate) = tls_stack(&[]).await;
    let mut stream = raw_request(gateway.address, "GET /v1/ws HTTP/1.1\r\nHost: gateway\r\n\r\n").await;
    let answer = read_until(&mut stream, "}").await;
    assert!(answer.starts_with("HTTP/1.1 400") && answer.contains("use https:// or wss://"), "{answer}");
}

#[tokio::test]
async fn a_handshake_that_never_ends_is_cut_off_and_holds_nobody_up() {
    let (_redis, gateway, _, _certificate) = tls_stack(&[]).await;
    let mut stalled = Vec::new();
    for _ in 0..100 {
        stalled.push(raw_request(gateway.address, [22, 3, 1, 2, 0, 1]).await);
    }
    gateway.websocket("").await;
    assert!(timeout(Duration::ZERO, stalled[0].read(&mut [0])).await.is_err(), "the watcher waited for the deadline");
    for stream in &mut stalled {
        assert_eq!(read_until(stream, "never").await, "");
    }
}

#[tokio::test]
async fn a_new_key_is_taken_up_and_nobody_is_dropped() {
    let (_redis, gateway, publisher, certificate) = tls_stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let (mut crowd, next) = (Crowd::join(&gateway, 1).await, Certificate::new().unwrap());
    fs::copy(next.chain_file(), certificate.chain_file()).unwrap();
    fs::copy(next.key_file(), certificate.key_file()).unwrap();
    let new_client = reqwest::Certificate::from_pem(&fs::read(next.chain_file()).unwrap()).unwrap();
    let new_client = reqwest::Client::builder().no_proxy().tls_certs_only([new_client]).build().unwrap();
    eventually("the new one is served", async || new_client.get(format!("https://{}", gateway.address)).send().await)
        .await;

    let stream = TcpStream::connect(gateway.address).await.unwrap();
    Watcher::websocket_on(stream, Some(trusting(&next.chain_file())), "auctions=a").await.reaches("a", 1).await;
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
}

#[tokio::test]
async fn a_draining_gateway_refuses_connections_so_that_a_balancer_tries_the_next() {
    let (_redis, gateway, publisher, _certificate) = tls_stack(&["--drain-seconds", "600"]).await;
    let mut watcher = gateway.websocket("auctions=a").await;
    gateway.stop.cancel();
    watcher.until_type("reconnect").await;
    eventually("it stops listening", async || TcpStream::connect(gateway.address).await.is_err()).await;
    publisher.publish(&lot("a", 1)).await;
    watcher.reaches("a", 1).await;
}
