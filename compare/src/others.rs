//! What has no peer to stand beside: joins, polls, churn, reads and webhooks, over TLS straight to the local
//! fleet's servers.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use axum::{Router, routing::post};
use futures::{SinkExt, StreamExt, future::try_join_all};
use outcry_deploy::{Fleet, Front, Server, Settings};
use outcry_loadtest::{drive::Api, measure::usage::Usage};
use outcry_local::{Postgres, Redis, random_secret};
use outcry_shared::service::{http, tokens::TokenOptions};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};
use tokio_util::sync::CancellationToken;

use crate::{
    bids::{BIDDERS, bid_for, create_lots},
    client::{Client, Connection, Endpoint},
    table::Table,
};

const LOTS: u64 = 10_000;
const CONNECTIONS: u64 = 32;
const JOINS_EACH: u64 = 400;

type Socket = WebSocketStream<Box<dyn Connection>>;

/// The local fleet, on stores of its own.
pub struct Site {
    pub fleet: Fleet,
    pub api: Api,
    front: Front,
    postgres: Postgres,
    redis: Redis,
}

impl Site {
    pub async fn start(outcry: &Path, front: Front) -> anyhow::Result<Self> {
        let (postgres, redis, secret) = (Postgres::temporary().await?, Redis::start().await?, random_secret());
        let environment = vec![
            ("OUTCRY_JWT_SECRET", secret.clone()),
            ("OUTCRY_USER_RATE_LIMIT", "0".to_owned()),
            ("OUTCRY_ALLOW_PRIVATE_WEBHOOKS", "true".to_owned()),
        ];
        let binary = outcry.to_owned();
        let settings = Settings { binary, front, postgres: &postgres, redis: &redis, environment, pages: None };
        let fleet = Fleet::start(settings).await?;
        let (url, certificate) = (fleet.proxy.api_url().parse()?, fleet.proxy.certificate().chain_file());
        let api = Api::new(&url, &TokenOptions::with_secret(&secret), "seller", Some(&certificate))?;
        Ok(Self { fleet, api, front, postgres, redis })
    }

    /// The way to `server` that passes the proxy by.
    pub fn straight_to(&self, server: &Server) -> anyhow::Result<Endpoint> {
        let certificate = (self.front == Front::Haproxy).then(|| self.fleet.proxy.certificate().chain_file());
        Endpoint::new(server.address(), certificate.as_deref())
    }
}

struct Bench<'a> {
    table: &'a mut Table,
    pids: Vec<u32>,
    seconds: f64,
}

impl Bench<'_> {
    /// `work` gives the number of things that it did.
    async fn time(&mut self, name: &str, work: impl Future<Output = anyhow::Result<u64>>) -> anyhow::Result<()> {
        eprintln!("others: {name}");
        let cpu_seconds = || Usage::of(&self.pids).map(|usage| usage.cpu_seconds).context("no /proc");
        let (before, started) = (cpu_seconds()?, Instant::now());
        let count = work.await? as f64;
        self.table.add(name, "A second", count / started.elapsed().as_secs_f64());
        self.table.add(name, "Servers' µs each", (cpu_seconds()? - before) * 1e6 / count);
        Ok(())
    }

    async fn time_reads(&mut self, name: &str, server: &Endpoint, path: &str) -> anyhow::Result<()> {
        let until = Instant::now() + Duration::from_secs_f64(self.seconds);
        let reader = async |_| {
            let (mut client, mut reads) = (Client::connect(server).await?, 0);
            while Instant::now() < until {
                client.get(path).await?;
                reads += 1;
            }
            anyhow::Ok(reads)
        };
        self.time(name, async { Ok(try_join_all((0..CONNECTIONS).map(reader)).await?.into_iter().sum()) }).await
    }
}

pub async fn measure(outcry: &Path, table: &mut Table, seconds: f64) -> anyhow::Result<()> {
    let site = Site::start(outcry, Front::Haproxy).await?;
    let Site { fleet, api, postgres, redis, .. } = &site;
    let servers = fleet.servers.iter().map(|server| server.service.process.pid());
    let pids = servers.chain([postgres.pid(), redis.pid(), fleet.proxy.process.pid()]).flatten().collect();
    let mut bench = Bench { table, pids, seconds: seconds / 2.0 };
    let (bid_api, gateway) = (&site.straight_to(&fleet.servers[0])?, &site.straight_to(&fleet.gateways()[0])?);
    create_lots(api, LOTS).await?;
    bid_for(0.5, api, bid_api, 1, BIDDERS).await?;

    for (name, server, path) in [
        ("Polls of 10 lots", gateway, format!("/v1/poll?auctions={}", ids(0..10).join(","))),
        ("Polls of 200 lots", gateway, format!("/v1/poll?auctions={}", ids(0..200).join(","))),
        ("Reads of one auction", bid_api, "/v1/auctions/lot-0".to_owned()),
        ("Reads of 100 history lines", bid_api, "/v1/auctions/lot-0/bids?order=desc&limit=100".to_owned()),
        ("Lists of 100 auctions", bid_api, "/v1/auctions?status=open&limit=100".to_owned()),
        (
            "Lists of 200 states by id",
            bid_api,
            format!("/v1/auctions?view=state&limit=200&ids={}", ids(0..200).join(",")),
        ),
    ] {
        bench.time_reads(name, server, &path).await?;
    }
    let mut sockets = Vec::new();
    bench.time("Joins, to the first state", join(gateway, &mut sockets)).await?;
    bench.time("Swaps of 10 lots for 10 of 10,000", churn(sockets, seconds / 2.0)).await?;
    bench.time("Webhooks to one endpoint, with their bids", webhooks(api, bid_api)).await
}

fn ids(lots: impl Iterator<Item = u64>) -> Vec<String> {
    lots.map(|lot| format!("lot-{}", lot % LOTS)).collect()
}

async fn states(socket: &mut Socket, mut count: usize) -> anyhow::Result<()> {
    while count > 0 {
        let message = socket.next().await.context("the gateway hung up")??;
        count -= usize::from(message.into_data().starts_with(br#"{"type":"auction""#));
    }
    Ok(())
}

async fn join(gateway: &Endpoint, sockets: &mut Vec<Socket>) -> anyhow::Result<u64> {
    let joiner = async |_| {
        let mut joined = Vec::new();
        for _ in 0..JOINS_EACH {
            let config = tokio_tungstenite::tungstenite::protocol::WebSocketConfig::default().read_buffer_size(4096);
            let stream = gateway.connect().await?;
            let url = "wss://outcry/v1/ws?auctions=lot-0";
            let mut socket = tokio_tungstenite::client_async_with_config(url, stream, Some(config)).await?.0;
            states(&mut socket, 1).await?;
            joined.push(socket);
        }
        anyhow::Ok(joined)
    };
    sockets.extend(try_join_all((0..CONNECTIONS).map(joiner)).await?.into_iter().flatten());
    Ok(sockets.len() as u64)
}

/// Each worker goes round its own sockets, so that none passes a connection's limit on messages.
async fn churn(mut sockets: Vec<Socket>, seconds: f64) -> anyhow::Result<u64> {
    let until = Instant::now() + Duration::from_secs_f64(seconds);
    let worker = async |own: &mut [Socket]| {
        let mut swaps = 0;
        while Instant::now() < until {
            let first = rand::random_range(1..LOTS - 10);
            let (socket, page) = (&mut own[swaps % own.len()], ids(first..first + 10));
            socket.send(Message::text(json!({ "type": "subscribe", "auctions": page }).to_string())).await?;
            states(socket, page.len()).await?;
            socket.send(Message::text(json!({ "type": "unsubscribe", "auctions": page }).to_string())).await?;
            swaps += 1;
        }
        anyhow::Ok(swaps as u64)
    };
    Ok(try_join_all(sockets.chunks_mut(JOINS_EACH as usize).map(worker)).await?.into_iter().sum())
}

async fn webhooks(api: &Api, bid_api: &Endpoint) -> anyhow::Result<u64> {
    let (listener, received) = (http::bind(([127, 0, 0, 1], 0).into(), false)?, Arc::new(Semaphore::new(0)));
    let (url, counter) = (format!("http://{}/", listener.local_addr()?), received.clone());
    let receiver = Router::new().route("/", post(async move |_: String| counter.add_permits(1)));
    tokio::spawn(http::serve(listener, receiver, CancellationToken::new()));
    api.create("webhooks", &json!({ "url": url, "events": ["bid.placed"] })).await?;
    // Nobody has bid on these lots, so each bid makes exactly one event.
    let token = api.buyer_token("buyer")?;
    let bidder = async |first| {
        let mut client = Client::connect(bid_api).await?;
        for lot in (1 + first..LOTS).step_by(CONNECTIONS as usize) {
            ensure!(client.bid(&token, lot, 100).await? == 201, "a first bid was refused");
        }
        Ok(())
    };
    try_join_all((0..CONNECTIONS).map(bidder)).await?;
    drop(received.acquire_many(LOTS as u32 - 1).await?);
    Ok(LOTS - 1)
}
