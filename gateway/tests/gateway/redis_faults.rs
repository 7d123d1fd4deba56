//! After each fault every watcher comes to hold the newest state, with no further bid to help.

use std::{net::SocketAddr, sync::Arc};

use outcry_local::Redis;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::Barrier,
};

use crate::support::*;

/// A gateway that reaches Redis through a proxy, and a publisher that does not.
async fn proxied() -> (Redis, FaultProxy, Gateway, Publisher) {
    let redis = redis().await;
    let proxy = FaultProxy::start(redis.address()).await;
    let gateway = Gateway::start(&redis.url_via(proxy.address()), &[]).await;
    let publisher = Publisher::new(&redis.url());
    publisher.publish(&lot("a", 1)).await;
    (redis, proxy, gateway, publisher)
}

#[tokio::test]
async fn a_link_that_goes_silent_without_closing() {
    let (_redis, proxy, gateway, publisher) = proxied().await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    proxy.strand();
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
    publisher.publish(&lot("a", 3)).await;
    crowd.reaches(3).await;
}

#[tokio::test]
async fn an_outage_turns_live_off_keeps_the_gateway_ready_and_is_never_given_up_on() {
    let (_redis, proxy, gateway, publisher) = proxied().await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    proxy.refuse();
    crowd.until_live(false).await;
    publisher.publish(&lot("a", 2)).await;
    publisher.publish(&lot("b", 1)).await;

    let mut latecomer = gateway.websocket("auctions=a,b").await;
    assert_eq!(latecomer.hello["live"], false);
    assert_eq!(latecomer.next().await, lot("a", 1));
    // Well past the longest pause between attempts, from where on every minute is like the last.
    eventually("many attempts", async || proxy.accepted() > 12).await;
    assert_eq!(gateway.admin_get("/readyz").await.status(), 200);

    proxy.heal();
    crowd.until_live(true).await;
    assert!(crowd.streams.iter().all(|stream| stream.versions["auction:a"] == 2), "`live` came before the prices");
    assert_ne!(latecomer.next().await["code"], "unknown_id");
    latecomer.reaches("b", 1).await;
}

#[tokio::test]
async fn a_restart_with_no_data() {
    let (mut redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 5)).await;
    let mut crowd = Crowd::join(&gateway, 5).await;
    redis.kill();
    crowd.until_live(false).await;
    redis.restart().await.unwrap();
    crowd.until_live(true).await;
    crowd.reaches(5).await;
    // An empty Redis takes any version, but watchers must not.
    assert!(publisher.publish(&lot("a", 4)).await);
    publisher.publish(&lot("a", 6)).await;
    crowd.reaches(6).await;
}

#[tokio::test]
async fn a_subscriber_cut_off_at_the_output_buffer_limit() {
    let (mut redis, proxy, gateway, publisher) = proxied().await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    ask::<()>(&redis.url(), &["CONFIG", "SET", "client-output-buffer-limit", "pubsub 64kb 0 0"]).await.unwrap();
    proxy.hold_replies();
    let burst = "for i = 1, 100 do redis.call('PUBLISH', KEYS[1], string.rep('x', 10000)) end";
    ask::<()>(&redis.url(), &["EVAL", burst, "1", "outcry:auction:a"]).await.unwrap();
    eventually("Redis cuts it off", async || redis.process().log().contains("output buffer limits")).await;
    publisher.publish(&lot("a", 2)).await;
    proxy.heal();
    crowd.reaches(2).await;
}

#[tokio::test]
async fn a_last_message_that_is_lost_without_a_sign() {
    let (redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    ask::<()>(&redis.url(), &["SET", "outcry:auction:a", &lot("a", 2).to_string()]).await.unwrap();
    crowd.reaches(2).await;
}

/// Relays one connection, but stops at its first UNSUBSCRIBE: it passes `gate` on arriving, and again to go on.
async fn delay_unsubscribe(listener: TcpListener, redis: SocketAddr, gate: Arc<Barrier>) {
    let (mut from_gateway, mut to_gateway) = listener.accept().await.unwrap().0.into_split();
    let (mut from_redis, mut to_redis) = TcpStream::connect(redis).await.unwrap().into_split();
    tokio::spawn(async move { tokio::io::copy(&mut from_redis, &mut to_gateway).await });
    let mut bytes = Vec::new();
    while !String::from_utf8_lossy(&bytes).contains("UNSUBSCRIBE") {
        to_redis.write_all(&std::mem::take(&mut bytes)).await.unwrap();
        from_gateway.read_buf(&mut bytes).await.unwrap();
    }
    gate.wait().await;
    gate.wait().await;
    _ = tokio::io::copy(&mut bytes.chain(from_gateway), &mut to_redis).await;
}

#[tokio::test]
async fn a_subscribe_that_races_the_unsubscribe_of_the_same_auction() {
    let (redis, listener) = (redis().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (url, gate) = (redis.url_via(listener.local_addr().unwrap()), Arc::new(Barrier::new(2)));
    tokio::spawn(delay_unsubscribe(listener, redis.address(), gate.clone()));
    let gateway = Gateway::start(&url, &[]).await;
    Publisher::new(&redis.url()).publish(&lot("a", 1)).await;
    gateway.websocket("auctions=a").await.reaches("a", 1).await;

    gate.wait().await;
    let mut watcher = gateway.websocket("auctions=a").await;
    gate.wait().await;
    watcher.reaches("a", 1).await;
    // With no key to reread, only the subscription can bring this.
    ask::<()>(&redis.url(), &["PUBLISH", "outcry:auction:a", &lot("a", 2).to_string()]).await.unwrap();
    watcher.reaches("a", 2).await;
}

#[tokio::test]
async fn a_gateway_that_starts_before_redis_is_unready_until_it_answers() {
    let mut redis = redis().await;
    redis.kill();
    let gateway = Gateway::launch(&redis.url(), &[]);
    assert_eq!(gateway.admin_get("/healthz").await.status(), 200);
    assert_eq!(gateway.admin_get("/readyz").await.status(), 503);
    redis.restart().await.unwrap();
    eventually("it is ready", async || gateway.admin_get("/readyz").await.status() == 200).await;
}
