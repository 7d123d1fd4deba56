//! The shipped HAProxy configuration, with TLS ended in the servers.

use std::net::Ipv4Addr;

use futures::future::join_all;
use outcry_deploy::Server;
use outcry_loadtest::crowd::{Crowd, CrowdPlan, Dialect, Final, Group, Share, Transport, Workers};
use outcry_local::Signal;
use outcry_local::testing::{DEADLINE, eventually};
use outcry_shared::service::open_files;
use reqwest::{Client, Response};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::ALL_CORES;
use super::site::{LOT, Site};

/// Open files that are not a watcher's: HAProxy's own, and its connections for the gateways' reads and the bids.
const OTHER_FILES: usize = 200;

/// Where the limit on open files is huge. The crowd's one address has about 28,000 ports.
const MOST_WATCHERS: usize = 20_000;

impl Site {
    /// Gives the lot's new version.
    async fn bid(&self, buyer: &str, amount: u64) -> u64 {
        let answer = self.post(buyer, &format!("/v1/auctions/{LOT}/bids"), json!({ "amount": amount })).await;
        assert_eq!(answer.status(), 201);
        let lot = self.client.get(format!("{}/v1/auctions/{LOT}", self.fleet.proxy.api_url())).send().await.unwrap();
        lot.json::<Value>().await.unwrap()["version"].as_u64().unwrap()
    }

    /// SSE streams of the lot, opened all at once.
    async fn streams(&self, count: usize) -> Vec<Response> {
        let path = format!("/v1/sse?auctions={LOT}");
        join_all((0..count).map(async |_| self.get(&path).await.error_for_status().unwrap())).await
    }

    /// Enough streams that every gateway has one.
    async fn streams_on_every_gateway(&self) -> Vec<Response> {
        let mut streams = Vec::new();
        for gateway in self.fleet.gateways() {
            let has_one = async || {
                streams.extend(self.streams(1).await);
                self.connections(gateway).await > 0
            };
            eventually("it has a watcher", has_one).await;
        }
        streams
    }

    async fn connections(&self, gateway: &Server) -> u64 {
        self.admin(gateway, "/status").await.json::<Value>().await.unwrap()["connections"].as_u64().unwrap()
    }

    async fn haproxy_says(&self, phrase: &str) {
        eventually(phrase, async || self.fleet.proxy.process.log().contains(phrase)).await;
    }

    /// Each of its requests is on a new connection, so HAProxy shares them out.
    fn client_at(&self, address: [u8; 4]) -> Client {
        let client = self.fleet.proxy.client().unwrap().pool_max_idle_per_host(0);
        client.local_address(Some(Ipv4Addr::from(address).into())).build().unwrap()
    }

    fn crowd(&self, groups: &[(Transport, usize)]) -> Crowd {
        let group = |&(transport, watchers): &(_, usize)| Group {
            name: format!("{transport:?}"),
            watchers: watchers as u32,
            lots: 0..1,
            lots_each: 1,
            transport,
            reads_every: None,
        };
        let plan = CrowdPlan {
            url: self.fleet.proxy.gateway_url().parse().unwrap(),
            addresses: vec![self.fleet.proxy.address()],
            sources: Vec::new(),
            ca_file: Some(self.fleet.proxy.certificate().chain_file()),
            post_quantum: false,
            dialect: Dialect::outcry(),
            id_prefix: "lot-".to_owned(),
            groups: groups.iter().map(group).collect(),
            joins_per_second: 500.0,
            share: Share::WHOLE,
        };
        Crowd::start(&plan, &Workers::Threads(1)).unwrap()
    }

    /// Bids twice, and requires that all of `crowd` see the outcome without losing a connection.
    async fn show_bids_to(&self, crowd: Crowd) {
        crowd.joined().await.unwrap();
        let size = crowd.size();
        assert_eq!(crowd.progress().watching, size, "{:?}", crowd.progress());
        self.bid("ada", 100).await;
        let last = Final { version: self.bid("bob", 200).await, closed_at: None };
        let counts = crowd.finish(vec![last], DEADLINE).await.unwrap().counts;
        let faults = (counts.behind, counts.out_of_order, counts.dropped.total());
        assert_eq!((counts.watching, faults), (size, (0, 0, 0)), "{counts:?}");
    }
}

async fn all_show(streams: &mut [Response], wanted: &str) {
    for stream in streams {
        let mut text = Vec::new();
        while !String::from_utf8_lossy(&text).contains(wanted) {
            text.extend(stream.chunk().await.unwrap().expect("the stream goes on"));
        }
    }
}

#[tokio::test]
async fn a_bid_by_one_host_name_is_shown_by_the_other_over_every_transport() {
    let site = Site::balanced(&[]).await;
    let mut streams = site.streams(1).await;
    let crowd =
        site.crowd(&[(Transport::WebSocket, 6), (Transport::Sse, 6), (Transport::Poll { every: 1_000_000 }, 6)]);
    site.show_bids_to(crowd).await;
    all_show(&mut streams, r#""price":105"#).await;

    assert_eq!(site.get("/v1/auctions").await.status(), 404);
    let plain = site.client.get(format!("http://{}/", site.fleet.proxy.address())).send().await.unwrap();
    assert!(plain.text().await.unwrap().contains("this port speaks TLS"));
}

#[tokio::test]
async fn as_many_watchers_as_haproxy_has_files_for_all_reach_the_last_version() {
    let _alone = ALL_CORES.lock().await;
    let watchers = MOST_WATCHERS.min((open_files::raise_limit() - OTHER_FILES) / 2);
    let site = Site::balanced(&[]).await;
    site.show_bids_to(site.crowd(&[(Transport::WebSocket, watchers)])).await;
}

#[tokio::test]
async fn a_draining_gateway_keeps_its_streams_and_no_newcomer_is_lost() {
    let site = Site::balanced(&[]).await;
    let mut streams = site.streams_on_every_gateway().await;
    let draining = &site.fleet.gateways()[0];
    let held = site.connections(draining).await;
    draining.service.process.signal(Signal::TERM);
    eventually("it drains", async || TcpStream::connect(draining.address()).await.is_err()).await;

    // These do not wait for HAProxy's next check.
    streams.extend(site.streams(30).await);
    site.haproxy_says("gateways/gateway-1 is DOWN").await;
    streams.extend(site.streams(30).await);
    site.bid("ada", 100).await;
    all_show(&mut streams, r#""bid_count":1"#).await;
    assert_eq!(site.connections(draining).await, held);
}

#[tokio::test]
async fn newcomers_go_round_dead_servers_at_once_and_come_back_to_them() {
    let mut site = Site::balanced(&[]).await;
    let dead = [0, 2, 3];
    dead.iter().for_each(|&server| site.fleet.servers[server].service.process.kill());
    let (url, client) = (site.fleet.proxy.api_url() + "/v1/auctions", site.client_at([127, 0, 0, 1]));
    let reads = join_all((0..20).map(async |_| client.get(&url).send().await.unwrap().error_for_status().unwrap()));
    tokio::join!(site.streams(20), reads);

    for server in dead {
        site.fleet.servers[server].start().await.unwrap();
    }
    site.streams_on_every_gateway().await;
}

#[tokio::test]
async fn each_limit_counts_the_clients_own_address_and_not_one_that_it_claims() {
    let site = Site::balanced(&[("OUTCRY_MAX_CONNECTIONS_PER_ADDRESS", "1"), ("OUTCRY_ADDRESS_RATE_LIMIT", "1")]).await;
    let proxy = &site.fleet.proxy;
    for url in [proxy.gateway_url() + "/v1/sse", proxy.api_url() + "/v1/auctions"] {
        let (greedy, mut held) = (site.client_at([127, 0, 3, 1]), Vec::new());
        let is_refused = async || {
            let claim = Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 0).to_bits() + held.len() as u32).to_string();
            held.push(greedy.get(&url).header("x-forwarded-for", claim).send().await.unwrap());
            held.last().unwrap().status() == 429
        };
        eventually("one address is refused, whoever it claims to be", is_refused).await;

        // More than all the servers together would allow HAProxy's own addresses.
        let others = (2..30).map(async |host| {
            let request = site.client_at([127, 0, 3, host]).get(&url).header("x-forwarded-for", "127.0.3.1");
            request.send().await.unwrap().error_for_status().unwrap()
        });
        join_all(others).await;
    }
}

#[tokio::test]
async fn without_redis_gateways_read_prices_from_the_bid_api_over_https() {
    let mut site = Site::balanced(&[]).await;
    let mut streams = site.streams_on_every_gateway().await;
    site.gateways_have_reached_the_bid_api().await;
    site.redis.process().kill();
    site.bid("ada", 100).await;
    all_show(&mut streams, r#""bid_count":1"#).await;
}

#[tokio::test]
async fn without_postgres_callers_are_told_to_try_again() {
    let mut site = Site::balanced(&[]).await;
    site.postgres.process().stop();
    site.haproxy_says("Running on backup").await;
    let request = site.client_at([127, 0, 0, 1]).get(site.fleet.proxy.api_url() + "/v1/auctions");
    let answer = request.send().await.unwrap();
    assert_eq!(answer.status(), 503);
    assert!(answer.headers().contains_key("retry-after"));
}

#[tokio::test]
async fn a_gateway_is_dialled_from_both_source_addresses() {
    let site = Site::balanced(&[]).await;
    let (gateway, mut streams) = (site.fleet.gateways()[0].address().port(), Vec::new());
    let from_both = async || {
        streams.extend(site.streams(1).await);
        // Each line has the local and the remote end in hexadecimal, and then 01 if it is established.
        let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
        let is_from =
            |host, line: &str| line.contains(&format!(":{gateway:04X} 0{host}00007F:")) && line.contains(" 01 ");
        [1, 2].iter().all(|host| sockets.lines().any(|line| is_from(host, line)))
    };
    eventually("it has streams from 127.0.0.1 and 127.0.0.2", from_both).await;
}
