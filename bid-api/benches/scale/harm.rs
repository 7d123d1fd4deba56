//! What one large or stalled thing costs the rest. The bid API runs in this process, so its memory is this one's.

use std::time::{Duration, Instant};

use futures::future::join_all;

use crate::{spread, support::*, time_read};

/// Starts the count of [`peak_megabytes`] again, and gives the memory in use.
fn reset_peak() -> u64 {
    std::fs::write("/proc/self/clear_refs", "5").expect("this needs Linux");
    peak_megabytes()
}

fn peak_megabytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1000
}

pub async fn slow_readers(count: u64) {
    let site = Site::start().await;
    site.create_heavy_lots().await;
    let before = reset_peak();
    let readers = join_all((0..count).map(|_| site.stall_on("/v1/auctions?limit=1000"))).await;
    let answered = readers.iter().filter(|(_, is_answered)| *is_answered).count();
    println!("{count} readers who stall: {answered} answered, the others refused");
    println!("  memory: {before} MB before, {} MB at most", peak_megabytes());
}

/// The first bid is voided, which changes what every later one came to.
pub async fn void(bids: u64) {
    let site = Site::start().await;
    fill_long_lists(&site, &site.sql, bids / 2).await;
    site.execute("VACUUM ANALYZE").await;
    let first = site.get(anyone(), "/v1/auctions/long/bids?limit=1").await.ok();
    let (before, started, mut answers) = (reset_peak(), Instant::now(), Vec::new());
    let keep_bidding = async {
        for n in 1.. {
            let sent = Instant::now();
            Reply::to(site.bid_request("bob", "long", 100_000_000 + 100 * n, &n.to_string())).await.is(201);
            answers.push(sent.elapsed());
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! { reply = site.void(admin(), "long", &first["items"][0]) => drop(reply.ok()), () = keep_bidding => {} }
    println!("A void among {bids} bids took {:.2?}", started.elapsed());
    println!("  memory: {before} MB before, {} MB at most", peak_megabytes());
    println!(
        "  bids on that lot meanwhile: longest {:.2?}, {}",
        answers.iter().max().unwrap(),
        spread(answers.clone())
    );
}

pub async fn long_lists(rows: u64) {
    for rows in [rows / 10, rows] {
        let site = Site::start().await;
        fill_long_lists(&site, &site.sql, rows).await;
        site.execute("VACUUM ANALYZE").await;
        println!("With {rows} rows in each list:");
        for (who, path) in reads_of_long_lists() {
            time_read(&site, who, &path).await;
        }
    }
}

pub async fn redis_restart(orders: u64) {
    let mut site = Site::start().await;
    site.create_sale(2 * orders, json!({})).await;
    site.bought("ann", "k").await;
    site.execute(&format!(
        "INSERT INTO orders (id, version, sale_id, buyer, seller, amount, currency, quantity, status, created_at)
         SELECT 'ord_' || n, 2, 'drop', 'buyer-' || n, 'sam', 2500, 'USD', 1, 'confirmed', now()
         FROM generate_series(1, {orders}) AS n;
         UPDATE sales SET stock = stock - {orders}; ANALYZE"
    ))
    .await;
    site.redis.restart().await.unwrap();
    let (back, mut answers) = (Instant::now(), Vec::new());
    site.bought("bob", "k").await;
    println!("With {orders} orders, the first purchase was taken {:.2?} after Redis came back empty", back.elapsed());
    while !site.redis_command::<bool>(&["HEXISTS", GATE, "ready"]).await {
        let sent = Instant::now();
        Reply::to(site.buy_request(&format!("late-{}", answers.len()), "k", 1)).await.is(202);
        answers.push(sent.elapsed());
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    if !answers.is_empty() {
        println!("  the gate was rebuilt after {:.2?}; purchases meanwhile: {}", back.elapsed(), spread(answers));
    }
    eventually("the stock to balance", async || site.stock().await["balanced"] == true).await;
}
