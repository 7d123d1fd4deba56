//! Times what depends on size: a mass close, a long past, and one large thing beside the rest.
//!
//!     cargo bench -p outcry-bid-api --bench scale -- close 25000
//!     cargo bench -p outcry-bid-api --bench scale -- past 5000000

mod harm;
#[path = "../../tests/api/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use futures::StreamExt;
use outcry_shared::wire::Timestamp;
use support::*;

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    /// This many lots end in one second
    Close,
    /// This many auctions finished long ago
    Past,
    /// A bid is voided on a lot that has this many
    Void,
    /// Each list has a tenth of this many rows, and then this many
    Lists,
    /// Redis comes back empty under a flash sale with this many orders
    RedisRestart,
    /// This many readers stall on a page of 8 MB
    SlowReaders,
}

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "close")]
    scenario: Scenario,
    #[arg(default_value_t = 25_000)]
    count: u64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main]
async fn main() {
    let Arguments { scenario, count, .. } = Arguments::parse();
    match scenario {
        Scenario::Close => mass_close(&Site::start().await, "mass", count).await,
        Scenario::Past => long_past(count).await,
        Scenario::Void => harm::void(count).await,
        Scenario::Lists => harm::long_lists(count).await,
        Scenario::RedisRestart => harm::redis_restart(count).await,
        Scenario::SlowReaders => harm::slow_readers(count).await,
    }
}

async fn long_past(count: u64) {
    for (name, past) in [("short", count.min(1000)), ("long", count)] {
        let site = Site::start().await;
        fill_with_past_auctions(&site.sql, past).await;
        site.execute("VACUUM ANALYZE").await;
        site.execute("CHECKPOINT").await;
        println!("With {past} finished auctions:");
        time_reads(&site, name).await;
        mass_close(&site, name, 1000).await;
    }
}

fn spread(mut samples: Vec<Duration>) -> String {
    samples.sort();
    let at = |share: usize| samples[(samples.len() - 1) * share / 100];
    format!("median {:.2?}, p99 {:.2?}, of {}", at(50), at(99), samples.len())
}

async fn time_reads(site: &Site, id: &str) {
    site.sell(id, "ann", json!({ "group": id })).await;
    for path in every_kind_of_read(id) {
        time_read(site, admin(), &path).await;
    }
}

async fn time_read(site: &Site, who: Who, path: &str) {
    let (request, mut samples) = (site.request(Method::GET, who, path), Vec::new());
    for _ in 0..300 {
        let started = Instant::now();
        Reply::to(request.try_clone().unwrap()).await.ok();
        samples.push(started.elapsed());
    }
    println!("  {path}: {}", spread(samples));
}

/// Every lot has a bid, so every close makes an order. One bidder keeps bidding on another lot meanwhile.
async fn mass_close(site: &Site, name: &str, count: u64) {
    let ids: Vec<_> = (0..count).map(|n| format!("{name}-{n}")).collect();
    for ids in ids.chunks(1000) {
        let lots: Vec<_> = ids.iter().map(|id| lot(id, json!({ "group": "closing" }))).collect();
        site.post(seller("sam"), "/v1/auctions", json!(lots)).await.is(201);
    }
    let bid = async |id: &String| site.bids(id, &[(&format!("buyer-{id}"), 150)]).await;
    futures::stream::iter(&ids).for_each_concurrent(128, bid).await;
    if site.count("bids").await == count as i64 {
        print_row_sizes(site).await;
    }
    site.create("other", json!({})).await;

    let end = in_seconds(4 + count / 10_000);
    site.execute(&format!("UPDATE auctions SET ends_at = '{end}' WHERE group_id = 'closing'")).await;
    let mut link = redis::Client::open(site.redis.url()).unwrap().get_async_pubsub().await.unwrap();
    link.psubscribe(format!("outcry:auction:{name}-*")).await.unwrap();
    assert!(Timestamp::now() < end, "the lots ended before they were watched");
    tokio::time::sleep(end.since(Timestamp::now())).await;

    let is_sold =
        |message: &redis::Msg| std::future::ready(message.get_payload::<String>().unwrap().contains("\"sold\""));
    let published = link.on_message().filter(is_sold).take(ids.len()).count();
    let mut answers = Vec::new();
    let keep_bidding = async {
        for n in 1.. {
            let started = Instant::now();
            site.bids("other", &[(["ann", "bob"][n % 2], 100 * n as i64)]).await;
            answers.push(started.elapsed());
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! { _ = published => {}, () = keep_bidding => {} }
    let taken = Timestamp::now().since(end);
    assert_eq!(site.count("orders WHERE group_id = 'closing'").await, count as i64);
    println!("  {count} lots closed, ordered and published {taken:.2?} after their end");
    println!("  bids on another lot meanwhile: {}", spread(answers));
}

async fn print_row_sizes(site: &Site) {
    for table in ["bids", "bidders", "idempotency_keys"] {
        let size = format!("SELECT pg_total_relation_size('{table}') / count(*) FROM {table}");
        println!(
            "  {table}: {} bytes a row, with indexes",
            site.sql.query_one(&size, &[]).await.unwrap().get::<_, i64>(0)
        );
    }
}
