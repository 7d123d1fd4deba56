use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use outcry_local::testing::DEADLINE;
use outcry_shared::{
    service::tokens::{Claims, Role, TokenOptions},
    wire::Id,
};
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use super::lot;

pub const SECRET: &str = "a-secret-for-tests-that-is-long-enough";

/// A token, or none.
#[derive(Clone)]
pub struct Who(pub Option<String>);

impl Who {
    pub fn new(subject: &str, roles: &[Role]) -> Self {
        let claims = Claims::new(subject, roles, Duration::from_secs(3600));
        Self(Some(TokenOptions::with_secret(SECRET).sign(&claims).unwrap()))
    }
}

pub fn anyone() -> Who {
    Who(None)
}

pub fn buyer(name: &str) -> Who {
    Who::new(name, &[Role::Buyer])
}

pub fn seller(name: &str) -> Who {
    Who::new(name, &[Role::Seller])
}

pub fn admin() -> Who {
    Who::new("root", &[Role::Admin])
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// Sends a request until it is not refused as overloaded, as a client should.
    pub async fn patiently(request: RequestBuilder) -> Self {
        let deadline = Instant::now() + DEADLINE;
        loop {
            let reply = Self::to(request.try_clone().unwrap()).await;
            if reply.status != 503 || Instant::now() > deadline {
                return reply;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.body
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        self.is(200)
    }

    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.body["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self.body
    }

    /// A 400 whose detail has `cause`.
    #[track_caller]
    pub fn invalid(self, cause: &str) {
        let problem = self.refused(400, "invalid_request");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem} does not name {cause:?}");
    }

    pub fn is_replay(&self) -> bool {
        self.headers.get("idempotent-replayed").is_some_and(|value| value == "true")
    }
}

#[derive(Clone)]
pub struct Client {
    base: String,
    http: reqwest::Client,
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { base: format!("http://{address}"), http }
    }

    pub fn request(&self, method: Method, who: Who, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        who.0.into_iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, who: Who, path: &str) -> Reply {
        Reply::patiently(self.request(Method::GET, who, path)).await
    }

    pub async fn send(&self, method: Method, who: Who, path: &str, body: Value) -> Reply {
        Reply::patiently(self.request(method, who, path).json(&body)).await
    }

    pub async fn post(&self, who: Who, path: &str, body: Value) -> Reply {
        self.send(Method::POST, who, path, body).await
    }

    /// Every item of a list, read in pages of `limit`.
    pub async fn paged(&self, who: Who, path: &str, limit: usize) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        let joint = if path.contains('?') { '&' } else { '?' };
        loop {
            let page = self.get(who.clone(), &format!("{path}{joint}limit={limit}{cursor}")).await.ok();
            items.extend_from_slice(page["items"].as_array().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            cursor = format!("&cursor={next}");
        }
    }

    pub async fn list(&self, who: Who, path: &str) -> Vec<Value> {
        self.paged(who, path, 1000).await
    }

    /// Creates a [`lot`] that sam sells.
    pub async fn create(&self, id: &str, more: Value) -> Value {
        self.post(seller("sam"), "/v1/auctions", lot(id, more)).await.is(201)
    }

    /// Creates 1,000 lots, each with nearly the most metadata that there can be.
    pub async fn create_heavy_lots(&self) {
        let lots: Vec<_> =
            (0..1000).map(|n| lot(&format!("lot-{n}"), json!({ "metadata": "x".repeat(8000) }))).collect();
        self.post(seller("sam"), "/v1/auctions", json!(lots)).await.is(201);
    }

    /// Reads no more of an answer than its status, and says whether that is 200.
    pub async fn stall_on(&self, path: &str) -> (TcpStream, bool) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(128 * 1024).unwrap();
        let mut reader = socket.connect(self.base.trim_start_matches("http://").parse().unwrap()).await.unwrap();
        reader
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: outcry\r\nConnection: close\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let mut status = [0; "HTTP/1.1 200".len()];
        reader.read_exact(&mut status).await.unwrap();
        (reader, status.ends_with(b"200"))
    }

    pub async fn auction(&self, id: &str) -> Value {
        self.get(anyone(), &format!("/v1/auctions/{id}")).await.ok()
    }

    pub async fn history(&self, id: &str) -> Vec<Value> {
        self.list(anyone(), &format!("/v1/auctions/{id}/bids")).await
    }

    pub fn keyed(&self, who: Who, path: &str, key: &str) -> RequestBuilder {
        self.request(Method::POST, who, path).header("idempotency-key", key)
    }

    pub fn bid_request(&self, name: &str, id: &str, amount: i64, key: &str) -> RequestBuilder {
        self.keyed(buyer(name), &format!("/v1/auctions/{id}/bids"), key).json(&json!({ "amount": amount }))
    }

    pub async fn bid_with_key(&self, name: &str, id: &str, amount: i64, key: &str) -> Reply {
        Reply::patiently(self.bid_request(name, id, amount, key)).await
    }

    pub async fn bid(&self, name: &str, id: &str, amount: i64) -> Reply {
        self.bid_with_key(name, id, amount, Id::generate().as_str()).await
    }

    pub async fn void(&self, who: Who, id: &str, line: &Value) -> Reply {
        self.post(who, &format!("/v1/auctions/{id}/bids/{}/void", line["id"].as_str().unwrap()), json!({})).await
    }

    pub async fn hold_closing(&self, held: bool) -> Value {
        self.send(Method::PUT, admin(), "/v1/closing", json!({ "held": held })).await.ok()
    }

    /// The `cause` of each of a lot's extensions.
    pub async fn extensions(&self, id: &str) -> Vec<Value> {
        let events = self.list(admin(), &format!("/v1/audit?auction={id}&type=auction.extended")).await;
        events.iter().map(|event| event["data"]["cause"].clone()).collect()
    }

    /// Places bids that must all be accepted.
    pub async fn bids(&self, id: &str, bids: &[(&str, i64)]) {
        for &(name, amount) in bids {
            let reply = self.bid(name, id, amount).await;
            assert!(reply.status < 300, "{name} {amount}: {}", reply.text);
        }
    }
}
