//! Bids that meet each other, a lock or the end.

use futures::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::*;

#[tokio::test]
async fn racing_bidders_on_two_apis_leave_a_history_that_replays_to_the_same_state() {
    let site = Site::start().await;
    let second = site.another_api(&[]).await;
    let terms = json!({ "reserve_price": 1500, "ends_at": in_seconds(3600) });
    site.create("desk", terms.clone()).await;
    let bidders = (0..16).map(|number| {
        let api: &Client = if number % 2 == 0 { &site } else { &second };
        async move {
            let (mut random, mut taken) = (StdRng::seed_from_u64(number), 0);
            for round in 1..=12 {
                let reply = api.bid(&format!("b{number}"), "desk", round * 200 + random.random_range(0..300)).await;
                assert!([200, 201, 409, 422].contains(&reply.status), "{}", reply.text);
                taken += usize::from(reply.status < 300);
            }
            taken
        }
    });
    let taken: usize = join_all(bidders).await.into_iter().sum();

    let log = site.sql.query("SELECT buyer, maximum FROM bids ORDER BY version, entry", &[]).await.unwrap();
    let log: Vec<(&str, i64)> = log.iter().map(|row| (row.get(0), row.get(1))).collect();
    assert!(log.len() == taken && taken >= 12, "{} in the log, {taken} acknowledged", log.len());
    site.create("replay", terms).await;
    site.bids("replay", &log).await;
    let (raced, history) = (site.published("auction", "desk").await, site.history("desk").await);
    assert_eq!(merged(site.published("auction", "replay").await, json!({ "id": "desk" })), raced);
    let names = ["version", "bidder", "amount", "automatic"];
    assert_eq!(columns(&site.history("replay").await, &names), columns(&history, &names));
    assert_eq!(pick(history.last().unwrap(), &["bidder", "amount"]), pick(&raced, &["leader", "price"]));
    assert!(history.is_sorted_by_key(|line| line["amount"].as_i64()));
}

#[tokio::test]
async fn twins_that_race_get_one_bid_and_one_answer() {
    let site = Site::start().await;
    let second = site.another_api(&[]).await;
    site.create("desk", json!({})).await;
    let apis: [&Client; 2] = [&site, &second];
    let twins = join_all((0..20).map(|n| apis[n % 2].bid_with_key("ann", "desk", 150, "k"))).await;
    assert!(twins.iter().filter(|reply| reply.status == 201).count() <= 1);
    assert!(twins.iter().all(|reply| reply.status < 300 && reply.text == twins[0].text));
    assert_eq!(site.count("bids").await, 1);
}

#[tokio::test]
async fn a_key_raced_on_two_lots_fails_no_other_bid() {
    let site = Site::start().await;
    let second = site.another_api(&[]).await;
    for id in ["desk", "lamp", "rug"] {
        site.create(id, json!({})).await;
    }
    // Both batches read no key, then wait here to write it.
    let gate = site.database.connect().await;
    gate.batch_execute("BEGIN; LOCK idempotency_keys IN SHARE MODE").await.unwrap();
    let open_gate = async {
        let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'
            AND query LIKE '%INTO idempotency_keys%'";
        eventually("both writers", async || site.count(waiting).await == 2).await;
        drop(gate);
    };
    let (a, b, other, ()) = tokio::join!(
        site.bid_with_key("ann", "desk", 150, "k"),
        second.bid_with_key("ann", "lamp", 150, "k"),
        site.bid("bob", "rug", 150),
        open_gate,
    );
    let (won, lost) = if a.status < b.status { (a, b) } else { (b, a) };
    lost.refused(409, "idempotency_key_reused");
    assert!(won.status < 300 && other.status < 300);
    assert_eq!(site.count("bids").await, 2);
}

#[tokio::test]
async fn a_bid_that_waits_for_a_lock_until_after_the_end_is_late() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    let lock = site.lock("auctions", "desk").await;
    let bid = tokio::spawn(Reply::patiently(site.bid_request("ann", "desk", 150, "k")));
    site.until_a_lock_is_awaited().await;
    // The end falls after the bid's transaction and statement began, and before it has the lock.
    lock.batch_execute("UPDATE auctions SET ends_at = clock_timestamp(); COMMIT").await.unwrap();
    bid.await.unwrap().refused(409, "auction_not_live");
    assert_eq!(site.count("bids").await, 0);
}

#[tokio::test]
async fn a_locked_lot_holds_up_no_other_and_is_never_a_404() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    site.create("lamp", json!({})).await;
    let lock = site.lock("auctions", "desk").await;
    let stuck = tokio::spawn(Reply::to(site.bid_request("ann", "desk", 150, "k")));
    site.until_a_lock_is_awaited().await;
    site.bids("lamp", &[("bob", 150)]).await;
    stuck.await.unwrap().refused(503, "overloaded");
    drop(lock);
    assert_eq!(site.bid_with_key("ann", "desk", 150, "k").await.body["outcome"], "leading");
}

#[tokio::test]
async fn a_bid_that_the_database_rejects_fails_alone() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    site.execute("ALTER TABLE bidders ADD CHECK (buyer <> 'b7')").await;
    let lock = site.lock("auctions", "desk").await;
    let request =
        |n: i64| site.bid_request(&format!("b{n}"), "desk", if n == 7 { 1 << 40 } else { 1000 * (n + 1) }, "k");
    let bids: Vec<_> = (0..12).map(|n| tokio::spawn(Reply::patiently(request(n)))).collect();
    site.until_a_lock_is_awaited().await;
    drop(lock);
    let failed: Vec<_> = join_all(bids).await.into_iter().map(|reply| reply.unwrap().status >= 500).collect();
    assert_eq!(failed, (0..12).map(|n| n == 7).collect::<Vec<_>>());
    assert_eq!(site.count("idempotency_keys").await, 11);
}
