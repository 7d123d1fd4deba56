//! What the shipped nginx configuration does when a server fails.

use outcry_deploy::{BID_APIS, Front, GATEWAYS, Link, Node};
use outcry_local::Signal;
use outcry_local::testing::{FaultProxy, eventually};
use reqwest::Response;
use serde_json::{Value, json};

use super::site::{LOT, Site};

impl Site {
    /// Asks a bid API directly, past the proxy and its faults.
    async fn version(&self) -> u64 {
        let request = self.client.get(format!("http://{}/v1/auctions/lot-0", self.fleet.servers[0].address()));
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
    let site = Site::breakable(Front::Nginx).await;
    // Until then they probe through the proxy, and their requests would be cut off too.
    site.gateways_have_reached_the_bid_api().await;
    let bid = site.post_and_lose_the_answer("ada", "/v1/auctions/lot-0/bids", json!({ "amount": 100 })).await;
    assert_eq!((bid.status().as_u16(), site.version().await), (200, 2), "{}", site.fleet.proxy.process.log());
    assert_eq!(bid.headers()["idempotent-replayed"], "true");

    let extension =
        site.post_and_lose_the_answer("seller", "/v1/auctions/lot-0/extend", json!({ "seconds": 60 })).await;
    assert_eq!((extension.status().as_u16(), site.version().await), (502, 3));
    assert_eq!(extension.headers()["content-type"], "application/problem+json");
    assert_eq!(extension.headers()["access-control-allow-origin"], "*");
    assert_eq!(extension.json::<Value>().await.unwrap()["code"], "unavailable");
}

#[tokio::test]
async fn streams_go_round_draining_gateways_and_the_longest_query_passes() {
    let site = Site::breakable(Front::Nginx).await;
    let mut stayers = Vec::new();
    for server in &site.fleet.gateways()[..2] {
        let direct = async || site.client.get(format!("http://{}/v1/sse", server.address())).send().await.unwrap();
        stayers.push(direct().await);
        server.service.process.signal(Signal::TERM);
        eventually("it drains", async || direct().await.status() == 503).await;
    }
    let ids: String = (1..200).map(|number| format!("%2C{number:064}")).collect();
    for _ in 0..10 {
        let (mut stream, mut text) = (site.get(&format!("/v1/sse?auctions={LOT}{ids}")).await, Vec::new());
        assert_eq!(stream.status(), 200);
        while !String::from_utf8_lossy(&text).contains(r#""id":"lot-0""#) {
            text.extend(stream.chunk().await.unwrap().unwrap());
        }
    }
    let poll = site.get(&format!("/v1/poll?auctions={LOT}{ids}")).await;
    assert_eq!(poll.json::<Value>().await.unwrap()["items"][0]["id"], LOT);
    for path in ["/client/outcry.js", "/v1/time", "/openapi.json", "/docs/"] {
        assert_eq!(site.get(path).await.status(), 200, "{path}");
    }
}

#[tokio::test]
async fn gateways_that_have_failed_take_watchers_again_at_once() {
    let site = Site::breakable(Front::Nginx).await;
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
