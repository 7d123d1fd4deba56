use tokio::io::AsyncWriteExt;

use crate::support::*;

const KEY: &str = "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n";
const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\n";

#[tokio::test]
async fn handshakes_as_browsers_and_proxies_send_them() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let line = "GET /v1/ws?auctions=a HTTP/1.1\r\nHost: gateway\r\n";
    for request in [
        format!("{line}{KEY}Connection: keep-alive, Upgrade\r\nUpgrade: websocket\r\nOrigin: null\r\n\r\n"),
        format!("{line}{KEY}connection: UPGRADE\r\nUPGRADE: WebSocket\r\nContent-Length: 0\r\n\r\n"),
        format!("{line}{KEY}Connection: keep-alive\r\n{UPGRADE}\r\n"),
        format!("{line}{KEY}{UPGRADE}Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n\r\n"),
        format!("{line}{KEY}{UPGRADE}Cookie: a={}\r\nAuthorization: Basic YTpi\r\n\r\n", "c".repeat(30_000)),
        format!("{line}{KEY}{UPGRADE}\r\n").replace("\r\n", "\n"),
        format!("GET http://gateway/v1/ws?auctions=a%2C HTTP/1.0\r\n{KEY}{UPGRADE}\r\n"),
        format!("GET /v1/time HTTP/1.1\r\nHost: gateway\r\n\r\n{line}{KEY}{UPGRADE}\r\n"),
    ] {
        let answer = read_until(&mut raw_request(gateway.address, &request).await, "\"version\":1").await;
        let head = &answer[answer.find("HTTP/1.1 101 Switching Protocols\r\n").expect(&request)..];
        assert!(head.contains("sec-websocket-accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"), "{head}");
        assert!(
            head.contains("\"version\":1") && !head.contains("deflate") && !head.contains("content-length"),
            "{head}"
        );
    }
}

#[tokio::test]
async fn a_handshake_may_trickle_in_and_have_a_frame_right_behind_it() {
    let (_redis, gateway, publisher) = stack(&[]).await;
    publisher.publish(&lot("a", 1)).await;
    let subscribe = br#"{"type":"subscribe","auctions":["a"]}"#;
    let head = format!("GET /v1/ws HTTP/1.1\r\nHost: gateway\r\n{KEY}{UPGRADE}\r\n");
    let bytes = [head.as_bytes(), &[0x81, 0x80 | subscribe.len() as u8, 0, 0, 0, 0], subscribe].concat();
    for piece in [bytes.len(), 1] {
        let mut stream = raw_request(gateway.address, "").await;
        stream.set_nodelay(true).unwrap();
        for piece in bytes.chunks(piece) {
            stream.write_all(piece).await.unwrap();
            tokio::task::yield_now().await;
        }
        assert!(read_until(&mut stream, "\"version\":1").await.contains("\"version\":1"));
    }
}

#[tokio::test]
async fn a_wrong_request_gets_a_problem_that_names_the_cause() {
    let (_redis, gateway, _) = stack(&[]).await;
    for (method, path, status, code) in [
        ("GET", "/v1/ws", 426, "upgrade_required"),
        ("GET", "/v1/sse?auctions=a!", 400, "invalid_request"),
        ("GET", "/v1/poll?auction=a", 400, "invalid_request"),
        ("POST", "/v1/poll", 405, "method_not_allowed"),
        ("GET", "/v2/poll", 404, "not_found"),
    ] {
        let response = gateway
            .request(method.parse().unwrap(), path)
            .header("origin", "https://shop.example")
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), status, "{path}");
        assert_eq!(response.headers()["content-type"], "application/problem+json");
        assert_eq!(response.headers()["access-control-allow-origin"], "*");
        assert_eq!(response.json::<serde_json::Value>().await.unwrap()["code"], code);
    }
    assert_eq!(gateway.request(reqwest::Method::HEAD, "/v1/sse").send().await.unwrap().status(), 200);
    assert_eq!(gateway.status().await["connections"], 0);
}

#[tokio::test]
async fn allow_origin_narrows_every_route_and_websockets_too() {
    let (_redis, gateway, _) = stack(&["--allow-origin", "https://shop.example"]).await;
    for (origin, allowed) in [("https://shop.example", true), ("https://other.example", false)] {
        for path in ["/v1/sse", "/v1/poll", "/v1/time", "/client/outcry.js"] {
            let response = gateway.get(path).header("origin", origin).send().await.unwrap();
            let granted = response.headers().get("access-control-allow-origin");
            assert_eq!(granted.is_some_and(|granted| granted == origin), allowed, "{path}");
        }
        let request = format!("GET /v1/ws HTTP/1.1\r\nHost: gateway\r\nOrigin: {origin}\r\n{KEY}{UPGRADE}\r\n");
        let answer = read_until(&mut raw_request(gateway.address, request).await, "\r\n").await;
        assert!(answer.starts_with(if allowed { "HTTP/1.1 101" } else { "HTTP/1.1 403" }), "{answer}");
    }
    let preflight = (gateway.request(reqwest::Method::OPTIONS, "/v1/sse").header("origin", "https://shop.example"))
        .header("access-control-request-method", "GET")
        .header("access-control-request-headers", "authorization");
    assert_eq!(preflight.send().await.unwrap().headers()["access-control-allow-headers"], "authorization");
}
