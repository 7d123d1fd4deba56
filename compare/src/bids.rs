//! The bid path at full speed, beside the textbook designs under pgbench on the same Postgres and the same cores.

use std::{cell::Cell, io::Write, path::Path, time::Duration};

use anyhow::{Context, ensure};
use futures::{TryStreamExt, stream::FuturesUnordered};
use outcry_loadtest::{
    drive::Api,
    options::StackOptions,
    site::{Needs, Stack},
};
use outcry_shared::{service::tokens::TokenOptions, wire::Timestamp};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{
    client::{Client, Endpoint},
    table::Table,
};

const BASELINES: [(&str, &str); 2] = [
    ("pgbench: a row lock and a transaction for each bid", include_str!("../baselines/row-lock.sql")),
    ("pgbench: one conditional statement", include_str!("../baselines/one-statement.sql")),
];

/// Each baseline is measured at the best of these.
const PGBENCH_CLIENTS: [u32; 6] = [1, 2, 4, 8, 16, 32];

pub const BIDDERS: u64 = 256;

/// Five times as many as may wait for the database. Each obeys the `Retry-After` of a 503.
const TOO_MANY_BIDDERS: u64 = 10_000;

/// Answers a second.
pub struct Rates {
    decided: f64,
    accepted: f64,
    shed: f64,
}

pub async fn compare(outcry: &Path, repeats: u32, seconds: f64) -> anyhow::Result<Table> {
    let mut table = Table::new("**Bids a second,** in a closed loop, with `fsync` on.");
    for (column, lots, bidders) in [
        ("One auction", 1, BIDDERS),
        ("2,000 auctions", 2_000, BIDDERS),
        ("The same, overloaded", 2_000, TOO_MANY_BIDDERS),
    ] {
        for repeat in 1..=repeats {
            eprintln!("bids: {column}, run {repeat}");
            let anywhere =
                StackOptions { gateways: None, gateway_cores: Vec::new(), backend_cores: Vec::new(), no_tls: false };
            let stack = Stack::start(outcry, &anywhere, Needs { gateways: 0, provider: None }).await?;
            let rates = bid_through_http(&stack, lots, bidders, seconds).await?;
            table.add("Outcry, through HTTPS: decided", column, rates.decided);
            table.add("Of those, accepted", column, rates.accepted);
            table.add("Refused with 503", column, rates.shed);
            for (name, script) in BASELINES.into_iter().filter(|_| bidders == BIDDERS) {
                let mut best = (0.0, 0);
                for clients in PGBENCH_CLIENTS {
                    let rate = pgbench(&stack, script, lots, clients, 1.0).await?;
                    best = if rate > best.0 { (rate, clients) } else { best };
                }
                table.add(name, column, pgbench(&stack, script, lots, best.1, seconds).await?);
            }
        }
    }
    Ok(table)
}

async fn pgbench(stack: &Stack, script: &str, lots: u64, clients: u32, seconds: f64) -> anyhow::Result<f64> {
    stack.postgres.connect().await?.batch_execute(include_str!("../baselines/schema.sql")).await?;
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(script.as_bytes())?;
    let output = tokio::process::Command::new(outcry_local::find_program("pgbench")?)
        .args(["--no-vacuum", "--protocol=prepared", &format!("--define=lots={lots}"), &format!("--client={clients}")])
        .args([format!("--time={}", seconds.ceil()), format!("--file={}", file.path().display()), stack.postgres.url()])
        .output()
        .await?;
    ensure!(output.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.context("pgbench gave no rate")
}

async fn bid_through_http(stack: &Stack, lots: u64, bidders: u64, seconds: f64) -> anyhow::Result<Rates> {
    let (url, certificate) = (stack.api_url(), stack.ca_file());
    let api = Api::new(&url, &TokenOptions::with_secret(stack.secret()), "seller", certificate.as_deref())?;
    create_lots(&api, lots).await?;
    // Statistics from near-empty tables are the planner's worst case for tables that then grow.
    stack.postgres.connect().await?.batch_execute("VACUUM ANALYZE").await?;
    let server = Endpoint::new(url.socket_addrs(|| None)?[0], certificate.as_deref())?;
    bid_for(seconds, &api, &server, lots, bidders).await
}

pub async fn create_lots(api: &Api, lots: u64) -> anyhow::Result<()> {
    let ends_at = Timestamp::now() + Duration::from_secs(86_400);
    let terms = |lot| {
        json!({
            "id": format!("lot-{lot}"), "title": "A lot", "currency": "USD",
            "starting_price": 1, "increment": 1, "ends_at": ends_at,
        })
    };
    for batch in (0..lots).map(terms).collect::<Vec<_>>().chunks(1_000) {
        api.create("auctions", &json!(batch)).await?;
    }
    Ok(())
}

/// Each bidder has a connection and bids more than the last amount sent, on a lot chosen at random.
pub async fn bid_for(seconds: f64, api: &Api, server: &Endpoint, lots: u64, bidders: u64) -> anyhow::Result<Rates> {
    let mut crowd = Vec::new();
    for number in 0..bidders {
        let token = api.buyer_token(&format!("buyer-{number}"))?;
        let mut client = Client::connect(server).await?;
        // A connection that asks for nothing would be closed before the last of 10,000 had shaken hands.
        client.get("/v1/auctions/lot-0").await?;
        crowd.push((client, token, StdRng::seed_from_u64(number)));
    }
    let [sent, decided, accepted, shed] = [const { Cell::new(0) }; 4];
    let bidding =
        FuturesUnordered::from_iter(crowd.iter_mut().map(async |(client, token, random)| -> anyhow::Result<()> {
            loop {
                sent.update(|count| count + 1);
                let status = client.bid(token, random.random_range(0..lots), 10 * sent.get()).await?;
                accepted.update(|count| count + u64::from(status == 201));
                if status == 503 {
                    shed.update(|count| count + 1);
                    sleep(Duration::from_secs(1)).await;
                } else {
                    decided.update(|count| count + 1);
                }
            }
        }));
    // Only a failure ends the bidding before its time.
    timeout(Duration::from_secs_f64(seconds), bidding.try_collect::<()>()).await.ok().transpose()?;
    let [decided, accepted, shed] = [decided, accepted, shed].map(|count| count.get() as f64 / seconds);
    Ok(Rates { decided, accepted, shed })
}
