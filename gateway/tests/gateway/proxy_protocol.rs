use std::net::SocketAddr;

use tokio::{
    io::AsyncWriteExt,
    net::{TcpSocket, TcpStream},
};

use crate::support::*;

const FLAGS: [&str; 4] = ["--proxy-protocol", "--trusted-proxy=127.0.0.1", "--max-connections-per-address", "1"];

fn version_1(client: u8) -> Vec<u8> {
    format!("PROXY TCP4 203.0.113.{client} 10.0.0.1 4711 443\r\n").into()
}

fn version_2(client: u8) -> Vec<u8> {
    [&b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c"[..], &[203, 0, 113, client, 10, 0, 0, 1, 0x12, 0x67, 1, 187]].concat()
}

/// The stream, and the start of its answer.
async fn watch(gateway: SocketAddr, from: [u8; 4], header: &[u8], forwarded_for: &str) -> (TcpStream, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((from, 0).into()).unwrap();
    let mut stream = socket.connect(gateway).await.unwrap();
    let request = format!("GET /v1/sse HTTP/1.1\r\nHost: gateway\r\nX-Forwarded-For: {forwarded_for}\r\n\r\n");
    stream.write_all(&[header, request.as_bytes()].concat()).await.unwrap();
    let answer = read_until(&mut stream, "}").await;
    (stream, answer)
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn only_a_trusted_peer_names_its_client_and_it_must() {
    let (_redis, gateway, _) = stack(&FLAGS).await;
    let (balancer, stranger, mut held) = ([127, 0, 0, 1], [127, 0, 0, 2], Vec::new());
    for (from, header, forwarded_for, expected) in [
        (balancer, version_1(1), "198.51.100.1", "hello"),
        (balancer, version_2(2), "198.51.100.1", "hello"),
        (balancer, version_2(1), "198.51.100.2", "one address may hold 1"),
        (balancer, vec![], "198.51.100.3", "it must send a PROXY header"),
        (stranger, version_1(3), "198.51.100.4", "400 Bad Request"),
        (stranger, vec![], "198.51.100.5", "hello"),
        (stranger, vec![], "198.51.100.6", "one address may hold 1"),
    ] {
        let (stream, answer) = watch(gateway.address, from, &header, forwarded_for).await;
        assert!(answer.contains(expected), "{forwarded_for}: {answer}");
        held.push(stream);
    }
}

#[tokio::test]
async fn tls_follows_the_header() {
    let (_redis, gateway, _, _certificate) = tls_stack(&FLAGS).await;
    let mut watchers = Vec::new();
    for header in [version_1(1), version_2(2)] {
        let stream = raw_request(gateway.address, header).await;
        watchers.push(Watcher::websocket_on(stream, gateway.tls.clone(), "").await);
    }
    gateway.has_connections(2).await;
}
