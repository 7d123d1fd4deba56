//! `outcry dev --fleet`, and what the shipped nginx configuration does when a server fails.

use std::collections::BTreeMap;
use std::time::Duration;

use outcry_deploy::{BID_APIS, Fleet, GATEWAYS, Link, Node, Settings};
use outcry_local::testing::{FaultProxy, eventually, free_port, redis};
use outcry_local::{Postgres, Redis, Signal, random_secret};
use outcry_shared::service::tokens::{Claims, Role, TokenOptions};
use outcry_shared::wire::Timestamp;
use reqwest::{Certificate, Client, Response};
use serde_json::{Value, json};

use crate::harness::{Dev, all_end};

#[tokio::test]
async fn the_demo_runs_on_a_fleet_that_restarts_its_servers_and_leaves_nothing_behind() {
    let data = tempfile::tempdir().unwrap();
    let dev = Dev::start(data.path(), "--fleet --lots 2").await;
    assert!(dev.client.get(dev.url("/")).send().await.unwrap().text().await.unwrap().contains("<title>"));
    let mut streams = Vec::new();
    for _ in 0..6 {
        streams.push(dev.client.get(dev.url("/v1/sse")).send().await.unwrap());
    }
    eventually("all gateways' watchers are counted", async || dev.get("/demo/status").await["connections"] == 6).await;

    let banner = dev.process.stdout();
    let pid = banner.lines().find(|line| line.contains("bid-api-1")).unwrap().rsplit(' ').next().unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert!(dev.get("/v1/auctions?status=open").await["items"][0].is_object());
    eventually("the restart", async || dev.process.stderr().contains("bid-api-1 had stopped")).await;

    let family = dev.process.descendants();
    dev.process.signal(Signal::INT);
    assert_eq!(dev.process.finished().await.code, Some(0));
    all_end(&family).await;
}

/// A fleet with one lot, reached over TLS.
struct Site {
    fleet: Fleet,
    links: BTreeMap<Link, FaultProxy>,
    client: Client,
    keys: TokenOptions,
    _stores: (Postgres, Redis),
}

impl Site {
    async fn start() -> Self {
        let (postgres, redis, secret) = (Postgres::temporary().await.unwrap(), redis().await, random_secret());
        let settings = Settings {
            binary: env!("CARGO_BIN_EXE_outcry").into(),
            address: ([127, 0, 0, 1], free_port()).into(),
            postgres: &postgres,
            redis: &redis,
            environment: vec![("OUTCRY_JWT_SECRET", secret.clone()), ("OUTCRY_DRAIN_SECONDS", "600".to_owned())],
            pages: None,
        };
        let (fleet, links) = Fleet::start_breakable(settings).await.unwrap();
        let certificate = Certificate::from_pem(&std::fs::read(fleet.proxy.certificate()).unwrap()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([certificate]).build().unwrap();
        let site = Self { fleet, links, client, keys: TokenOptions::with_secret(&secret), _stores: (postgres, redis) };
        let ends_at = Timestamp::now() + Duration::from_secs(3600);
        let lot = json!({
            "id": "lot", "title": "A lot", "currency": "USD", "starting_price": 100, "increment": 5, "ends_at": ends_at,
        });
        assert_eq!(site.post("seller", "/v1/auctions", lot).await.status(), 201);
        site
    }

    async fn get(&self, path: &str) -> Response {
        self.client.get(format!("https://{}{path}", self.fleet.proxy.tls_address())).send().await.unwrap()
    }

    async fn post(&self, subject: &str, path: &str, body: Value) -> Response {
        let token = self.keys.sign(&Claims::new(subject, &[Role::Buyer, Role::Seller], Duration::from_secs(600)));
        let request = self.client.post(format!("https://{}{path}", self.fleet.proxy.tls_address()));
        request.bearer_auth(token.unwrap()).header("idempotency-key", "key").json(&body).send().await.unwrap()
    }

    /// Asks a bid API directly, past the proxy and its faults.
    async fn version(&self) -> u64 {
        let request = self.client.get(format!("http://{}/v1/auctions/lot", self.fleet.servers[0].address()));
        request.send().await.unwrap().json::<Value>().await.unwrap()["version"].as_u64().unwrap()
    }

    /// Whichever bid API takes the request carries it out and is then cut off before it answers. The other is not,
    /// or a second try could meet a kept connection that is just being cut.
    async fn post_and_lose_the_answer(&self, subject: &str, path: &str, body: Value) -> Response {
        let (links, before) = (BID_APIS.map(|to| &self.links[&Link { from: Node::Proxy, to }]), self.version().await);
        let dropped_before = links.map(FaultProxy::dropped_bytes);
        let answered = || links.iter().zip(dropped_before).filter(|(link, before)| link.dropped_bytes() > *before);
        links.iter().for_each(|link| link.drop_replies());
        let cut = async {
            eventually("it takes effect", async || self.version().await > before && answered().count() > 0).await;
            answered().for_each(|(link, _)| link.cut());
            links.iter().for_each(|link| link.heal());
        };
        tokio::join!(self.post(subject, path, body), cut).0
    }
}

#[tokio::test]
async fn the_proxy_resends_a_bid_but_no_other_post() {
    let site = Site::start().await;
    // Until then they probe through the proxy, and their requests would be cut off too.
    for gateway in &site.fleet.servers[BID_APIS.len()..] {
        let metrics = async || {
            let url = format!("http://{}/metrics", gateway.service.admin_address());
            site.client.get(url).send().await.unwrap().text().await.unwrap()
        };
        eventually("it has reached the bid API", async || metrics().await.contains(r#"source_up{source="api"} 1"#))
            .await;
    }
    let bid = site.post_and_lose_the_answer("ada", "/v1/auctions/lot/bids", json!({ "amount": 100 })).await;
    assert_eq!((bid.status().as_u16(), site.version().await), (200, 2), "{}", site.fleet.proxy.process.log());
    assert_eq!(bid.headers()["idempotent-replayed"], "true");

    let extension = site.post_and_lose_the_answer("seller", "/v1/auctions/lot/extend", json!({ "seconds": 60 })).await;
    assert_eq!((extension.status().as_u16(), site.version().await), (502, 3));
    assert_eq!(extension.headers()["content-type"], "application/problem+json");
    assert_eq!(extension.headers()["access-control-allow-origin"], "*");
    assert_eq!(extension.json::<Value>().await.unwrap()["code"], "unavailable");
}

#[tokio::test]
async fn streams_go_round_draining_gateways_and_the_longest_query_passes() {
    let site = Site::start().await;
    let mut stayers = Vec::new();
    for server in site.fleet.servers.iter().filter(|server| GATEWAYS[..2].contains(&server.node)) {
        let direct = async || site.client.get(format!("http://{}/v1/sse", server.address())).send().await.unwrap();
        stayers.push(direct().await);
        server.service.process.signal(Signal::TERM);
        eventually("it drains", async || direct().await.status() == 503).await;
    }
    let ids: String = (1..200).map(|number| format!("%2C{number:064}")).collect();
    for _ in 0..10 {
        let (mut stream, mut text) = (site.get(&format!("/v1/sse?auctions=lot{ids}")).await, Vec::new());
        assert_eq!(stream.status(), 200);
        while !String::from_utf8_lossy(&text).contains(r#""id":"lot""#) {
            text.extend(stream.chunk().await.unwrap().unwrap());
        }
    }
    let poll = site.get(&format!("/v1/poll?auctions=lot{ids}")).await;
    assert_eq!(poll.json::<Value>().await.unwrap()["items"][0]["id"], "lot");
    for path in ["/client/outcry.js", "/v1/time", "/openapi.json", "/docs/"] {
        assert_eq!(site.get(path).await.status(), 200, "{path}");
    }
}

#[tokio::test]
async fn gateways_that_have_failed_take_watchers_again_at_once() {
    let site = Site::start().await;
    let links = GATEWAYS.map(|to| &site.links[&Link { from: Node::Proxy, to }]);
    links.iter().for_each(|link| link.refuse());
    for _ in 0..10 {
        assert_eq!(site.get("/v1/sse").await.status(), 502);
    }
    links.iter().for_each(|link| link.heal());
    let mut streams = Vec::new();
    for _ in 0..20 {
        streams.push(site.get("/v1/sse").await.error_for_status().unwrap());
    }
}
