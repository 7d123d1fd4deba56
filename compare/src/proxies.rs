//! What a watcher costs by each way in: straight to a gateway, through HAProxy, and with TLS ended at nginx.

use std::{path::Path, time::Duration};

use anyhow::{Context, ensure};
use outcry_deploy::{Front, Server};
use outcry_loadtest::{
    crowd::{Crowd, CrowdPlan, Dialect, Group, Transport, Workers},
    measure::usage::Usage,
};

use crate::{bids::create_lots, client::Client, others::Site, push::crowd_plan, table::Table};

const WATCHERS: u32 = 4_000;
const BIDS_PER_SECOND: u32 = 30;

/// They come first, so that what a process sets up only once is not charged to the crowd.
const EARLY_WATCHERS: u32 = 100;

/// `None` is no proxy at all.
const WAYS: [(&str, Option<Front>); 3] =
    [("Direct", None), ("Through HAProxy", Some(Front::Haproxy)), ("TLS ended at nginx", Some(Front::Nginx))];

/// Each figure counts the three gateways and the proxy, on a fleet that has done nothing else.
pub async fn measure(outcry: &Path, table: &mut Table, seconds: f64) -> anyhow::Result<()> {
    for (name, front) in WAYS {
        eprintln!("proxies: {name}");
        // Gateways have their own TLS in the fleet that HAProxy fronts.
        let site = Site::start(outcry, front.unwrap_or(Front::Haproxy)).await?;
        create_lots(&site.api, 1).await?;
        let gateways = site.fleet.gateways().iter().map(|gateway| gateway.service.process.pid());
        let pids: Vec<_> = gateways.chain([front.and(site.fleet.proxy.process.pid())]).flatten().collect();
        let usage = || Usage::of(&pids).context("the comparison needs Linux's /proc");

        let early = join(&site, front, EARLY_WATCHERS).await?;
        let empty = usage()?;
        let crowd = join(&site, front, WATCHERS).await?;
        let updates = || early.progress().updates + crowd.progress().updates;
        let (joined, updates_before) = (usage()?, updates());
        bid(&site, 2.0 * seconds).await?;
        let (after, updates) = (usage()?, updates() - updates_before);

        let watchers = f64::from(WATCHERS);
        table.add(name, "µs a join", (joined.cpu_seconds - empty.cpu_seconds) * 1e6 / watchers);
        table.add(name, "µs an update", (after.cpu_seconds - joined.cpu_seconds) * 1e6 / updates as f64);
        table.add(name, "Bytes a watcher", (after.memory_bytes as f64 - empty.memory_bytes as f64) / watchers);
    }
    Ok(())
}

async fn join(site: &Site, front: Option<Front>, watchers: u32) -> anyhow::Result<Crowd> {
    let (proxy, name, transport) = (&site.fleet.proxy, "all".to_owned(), Transport::WebSocket);
    let group = Group { name, watchers, lots: 0..1, lots_each: 1, transport, reads_every: None };
    let plan = crowd_plan(Dialect::outcry(), proxy.address(), group, Some(&proxy.certificate().chain_file()))?;
    let addresses = match front {
        Some(_) => vec![proxy.address()],
        None => site.fleet.gateways().iter().map(Server::address).collect(),
    };
    let crowd =
        Crowd::start(&CrowdPlan { url: proxy.gateway_url().parse()?, addresses, ..plan }, &Workers::Threads(1))?;
    crowd.joined().await?;
    let progress = crowd.progress();
    ensure!(progress.watching == crowd.size(), "not every watcher could join: {progress:?}");
    Ok(crowd)
}

/// The bids pass the proxy by, so that it works for the watchers alone.
async fn bid(site: &Site, seconds: f64) -> anyhow::Result<()> {
    let mut client = Client::connect(&site.straight_to(&site.fleet.servers[0])?).await?;
    let tokens = [site.api.buyer_token("a")?, site.api.buyer_token("b")?];
    let mut ticks = tokio::time::interval(Duration::from_secs(1) / BIDS_PER_SECOND);
    for bid in 1..=(seconds * f64::from(BIDS_PER_SECOND)) as u64 {
        ticks.tick().await;
        ensure!(client.bid(&tokens[bid as usize % 2], 0, 10 * bid).await? == 201, "a rising bid was refused");
    }
    Ok(())
}
