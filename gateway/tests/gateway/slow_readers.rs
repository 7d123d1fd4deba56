use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::support::*;

/// Urgent, so that no rest thins the stream out, and large, so that buffers fill soon.
fn extension(version: u64) -> Value {
    let mut state = lot("a", version);
    state["ends_at"] = json!(format!("{}-01-01T00:00:00Z", 2100 + version));
    state["padding"] = json!("x".repeat(4_000));
    state
}

async fn reader_with_a_small_buffer(gateway: &Gateway) -> Watcher {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    Watcher::websocket_on(socket.connect(gateway.address).await.unwrap(), gateway.tls.clone(), "auctions=a").await
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_thousand_stalled_readers_are_sent_nothing_more_and_resume_on_the_newest_state() {
    stall_and_resume(1000, &["--stall-seconds", "600"]).await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn so_are_they_without_io_uring() {
    stall_and_resume(100, &["--stall-seconds", "600", "--no-io-uring"]).await;
}

/// The client decrypts records strictly in order, so it fails on one that is lost, sent twice or sealed again.
#[tokio::test]
#[cfg(target_os = "linux")]
async fn over_tls_they_resume_in_the_middle_of_a_record() {
    let certificate = outcry_local::Certificate::new().unwrap();
    let [chain, key] = certificate.flags();
    stall_and_resume(100, &["--stall-seconds", "600", &chain, &key]).await;
    stall_and_resume(100, &["--stall-seconds", "600", &chain, &key, "--no-io-uring"]).await;
}

#[tokio::test]
async fn over_tls_private_events_keep_their_order_behind_an_unfinished_write() {
    let (_redis, gateway, publisher, _certificate) = tls_stack(&["--jwt-secret", SECRET]).await;
    let mut slow = reader_with_a_small_buffer(&gateway).await;
    slow.send(json!({ "type": "auth", "token": token("buyer-1", 600) })).await;
    slow.until_type("authenticated").await;
    for number in 1..=30 {
        publisher.publish(&extension(number)).await;
        publisher.tell("buyer-1", &json!({ "type": "order", "number": number, "padding": "x".repeat(5_000) })).await;
    }
    for number in 1..=30 {
        assert_eq!(slow.until_type("order").await["number"], number);
    }
    slow.reaches("a", 30).await;
}

#[cfg(target_os = "linux")]
async fn stall_and_resume(readers: usize, flags: &[&str]) {
    let (_redis, gateway, publisher) = stack(flags).await;
    publisher.publish(&extension(1)).await;
    let mut stalled = Vec::new();
    for _ in 0..readers {
        stalled.push(reader_with_a_small_buffer(&gateway).await);
    }
    let mut healthy = gateway.sse("auctions=a").await;
    let mut writes_at_100 = 0;
    for version in 2..=300 {
        publisher.publish(&extension(version)).await;
        healthy.reaches("a", version).await;
        if version == 100 {
            writes_at_100 = gateway.status().await["writes"].as_u64().unwrap();
        }
    }
    let later_writes = gateway.status().await["writes"].as_u64().unwrap() - writes_at_100;
    assert!(later_writes < 1000, "{later_writes} writes for one healthy reader's 200 states");

    for reader in stalled.iter_mut().step_by(50) {
        let mut old_states = 0;
        while reader.next().await["version"] != 300 {
            old_states += 1;
        }
        assert!(old_states < 30, "a backlog of {old_states}");
    }
}

#[tokio::test]
async fn a_reader_that_takes_nothing_is_dropped() {
    let (_redis, gateway, publisher) = stack(&["--stall-seconds", "1"]).await;
    publisher.publish(&extension(1)).await;
    let _stalled = reader_with_a_small_buffer(&gateway).await;
    let mut version = 1;
    eventually("it is dropped", async || {
        version += 1;
        publisher.publish(&extension(version)).await;
        gateway.status().await["connections"] == 0
    })
    .await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_peer_that_vanishes_from_a_quiet_lot_is_reaped() {
    let (_redis, gateway, _) = stack(&["--heartbeat-seconds", "1", "--stall-seconds", "1"]).await;
    let mut watcher = gateway.websocket("").await;
    // No packet has so high a TTL: the socket stays open and acknowledges nothing, like a phone out of reach.
    // A socket filter would do the same, but newer kernels keep those for root.
    let (socket, lowest_ttl) =
        (std::os::fd::AsRawFd::as_raw_fd(watcher.socket().get_ref().get_ref()), 255 as libc::c_int);
    // SAFETY: the socket is open, and the pointer and length are those of one `int`.
    #[expect(unsafe_code)]
    let status =
        unsafe { libc::setsockopt(socket, libc::IPPROTO_IP, libc::IP_MINTTL, (&raw const lowest_ttl).cast(), 4) };
    assert_eq!(status, 0);
    gateway.has_connections(0).await;
}

#[tokio::test]
async fn private_events_do_not_pile_up_for_a_reader_that_takes_none() {
    let (_redis, gateway, publisher) = stack(&["--jwt-secret", SECRET, "--stall-seconds", "600"]).await;
    let mut stalled = reader_with_a_small_buffer(&gateway).await;
    stalled.send(json!({ "type": "auth", "token": token("buyer-1", 600) })).await;
    stalled.until_type("authenticated").await;
    eventually("it is dropped", async || {
        publisher.tell("buyer-1", &json!({ "type": "order", "padding": "x".repeat(15_000) })).await;
        gateway.status().await["connections"] == 0
    })
    .await;
}
