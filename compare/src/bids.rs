//! The bid path at full speed, beside the textbook designs under pgbench on the same Postgres and the same cores.

use std::{
    io::Write,
    net::SocketAddr,
    path::Path,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use futures::future::try_join_all;
use outcry_loadtest::{
    drive::Api,
    options::StackOptions,
    site::{Needs, Stack},
};
use outcry_shared::{service::tokens::TokenOptions, wire::Timestamp};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::table::Table;

const BASELINES: [(&str, &str); 2] = [
    ("pgbench: a row lock and a transaction for each bid", include_str!("../baselines/row-lock.sql")),
    ("pgbench: one conditional statement", include_str!("../baselines/one-statement.sql")),
];

/// Each baseline is measured at the best of these.
const PGBENCH_CLIENTS: [u32; 6] = [1, 2, 4, 8, 16, 32];

const BIDDERS: u64 = 256;

pub async fn compare(outcry: &Path, repeats: u32, seconds: f64) -> anyhow::Result<Table> {
    let mut table = Table::new("**Bids a second,** in a closed loop, with `fsync` on.");
    for (column, lots) in [("One auction", 1), ("2,000 auctions", 2_000)] {
        for repeat in 1..=repeats {
            eprintln!("bids: {column}, run {repeat}");
            let anywhere = StackOptions { gateways: None, gateway_cores: Vec::new(), backend_cores: Vec::new() };
            let stack = Stack::start(outcry, &anywhere, Needs { gateways: 0, provider: None }).await?;
            let (answered, accepted) = bid_through_http(&stack, lots, seconds).await?;
            table.add("Outcry, through HTTP: answered", column, answered);
            table.add("Outcry, through HTTP: accepted", column, accepted);
            for (name, script) in BASELINES {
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
    let output = tokio::process::Command::new(stack.postgres.programs().join("pgbench"))
        .args(["--no-vacuum", "--protocol=prepared", &format!("--define=lots={lots}"), &format!("--client={clients}")])
        .args([format!("--time={}", seconds.ceil()), format!("--file={}", file.path().display()), stack.postgres.url()])
        .output()
        .await?;
    ensure!(output.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.context("pgbench gave no rate")
}

/// Gives the bids answered and accepted a second.
async fn bid_through_http(stack: &Stack, lots: u64, seconds: f64) -> anyhow::Result<(f64, f64)> {
    let api = Api::new(&stack.api_url(), &TokenOptions::with_secret(stack.secret()), "seller", None)?;
    let ends_at = Timestamp::now() + Duration::from_secs(86_400);
    let terms = |lot| json!({ "id": format!("lot-{lot}"), "title": "A lot", "currency": "USD", "starting_price": 1, "increment": 1, "ends_at": ends_at });
    for batch in (0..lots).map(terms).collect::<Vec<_>>().chunks(1_000) {
        api.create("auctions", &json!(batch)).await?;
    }
    // Statistics from near-empty tables are the planner's worst case for tables that then grow.
    stack.postgres.connect().await?.batch_execute("VACUUM ANALYZE").await?;

    let address = stack.api_url().socket_addrs(|| None)?[0];
    let tokens: Vec<_> =
        (0..BIDDERS).map(|bidder| api.buyer_token(&format!("buyer-{bidder}"))).collect::<Result<_, _>>()?;
    let (sent, started) = (AtomicU64::new(0), Instant::now());
    let until = started + Duration::from_secs_f64(seconds);
    let bidders = (0..).zip(&tokens).map(|(seed, token)| bid_until(until, address, token, lots, &sent, seed));
    let accepted: u64 = try_join_all(bidders).await?.into_iter().sum();
    let elapsed = started.elapsed().as_secs_f64();
    Ok((sent.into_inner() as f64 / elapsed, accepted as f64 / elapsed))
}

/// One bidder on one connection. It is as lean as pgbench, since it shares the cores with the server.
async fn bid_until(
    until: Instant,
    address: SocketAddr,
    token: &str,
    lots: u64,
    sent: &AtomicU64,
    seed: u64,
) -> anyhow::Result<u64> {
    let (mut stream, mut random) = (TcpStream::connect(address).await?, StdRng::seed_from_u64(seed));
    stream.set_nodelay(true)?;
    let (mut accepted, mut bytes) = (0, Vec::with_capacity(2048));
    while Instant::now() < until {
        let body = format!(r#"{{"amount":{}}}"#, 10 + 10 * sent.fetch_add(1, Relaxed));
        let (lot, key): (_, u128) = (random.random_range(0..lots), random.random());
        write!(
            &mut bytes as &mut dyn Write,
            "POST /v1/auctions/lot-{lot}/bids HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer {token}\r\n\
             Idempotency-Key: {key:x}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )?;
        stream.write_all(&bytes).await?;
        bytes.clear();
        match read_status(&mut stream, &mut bytes).await? {
            201 => accepted += 1,
            409 | 422 => {}
            _ => bail!("a bid failed: {}", String::from_utf8_lossy(&bytes)),
        }
        bytes.clear();
    }
    Ok(accepted)
}

async fn read_status(stream: &mut TcpStream, bytes: &mut Vec<u8>) -> anyhow::Result<u16> {
    loop {
        ensure!(stream.read_buf(bytes).await? > 0, "the bid API hung up");
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut response = httparse::Response::new(&mut headers);
        if let httparse::Status::Complete(head) = response.parse(bytes)? {
            let length = response.headers.iter().find(|header| header.name == "content-length");
            if bytes.len() >= head + str::from_utf8(length.context("no length")?.value)?.parse::<usize>()? {
                return response.code.context("no status");
            }
        }
    }
}
