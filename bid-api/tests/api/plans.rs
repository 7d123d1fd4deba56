//! Plans are made once for each connection. Those made on near-empty tables must still be right for large ones.

use outcry_local::{Postgres, testing::redis};

use crate::support::*;

/// Enough for a few descents of each index. Scanning any index of the filled tables takes more.
const MAX_BUFFERS: u64 = 130;

async fn use_everything(api: &Client, session: &tokio_postgres::Client, id: &str) {
    api.create(id, json!({ "group": id })).await;
    api.bids(id, &[("ann", 150), ("bob", 200), ("cy", 900)]).await;
    let mistake = api.history(id).await.pop().unwrap();
    api.void(admin(), id, &mistake).await.ok();
    api.post(seller("sam"), &format!("/v1/groups/{id}/extend"), json!({ "seconds": 1 })).await.ok();
    session.execute("UPDATE auctions SET ends_at = now() WHERE id = $1", &[&id]).await.unwrap();
    let order =
        eventually("the order", async || api.list(seller("sam"), &format!("/v1/orders?auction={id}")).await.pop())
            .await;
    api.resolve(order["id"].as_str().unwrap(), "confirmed").await.ok();
    api.bought("ann", id).await;
    api.stock().await;
    for path in every_kind_of_read(id) {
        api.get(admin(), &path).await.ok();
    }
    api.list(buyer("ann"), "/v1/me/auctions").await;
    api.list(buyer("ann"), "/v1/orders?sale=drop").await;
    api.get(seller("sam"), "/v1/orders?limit=3").await.ok();
    api.list(seller("sam"), "/v1/orders?status=awaiting_payment").await;
}

#[tokio::test]
async fn no_statement_planned_on_empty_tables_reads_more_as_they_grow() {
    check_plans(true).await;
}

#[tokio::test]
async fn no_statement_planned_on_small_tables_reads_more_as_they_grow() {
    check_plans(false).await;
}

#[tokio::test]
async fn no_page_of_a_long_list_reads_the_rest() {
    let (mut postgres, session) = explaining_postgres().await;
    let redis = redis().await;
    let api = Server::start(&postgres.url(), &redis.url(), &[]).await;
    fill_long_lists(&api, &session, 30_000).await;
    for is_analysed in [false, true] {
        if is_analysed {
            session.batch_execute("ANALYZE").await.unwrap();
        }
        let logged_before = postgres.process().log().len();
        for (who, path) in reads_of_long_lists() {
            let first = api.get(who.clone(), &format!("{path}&limit=3")).await.ok();
            let cursor = first["next"].as_str().unwrap_or_default();
            api.get(who, &format!("{path}&limit=3&cursor={cursor}")).await.ok();
        }
        assert_none_is_wasteful(&postgres.process().log()[logged_before..]);
    }
}

/// A server that logs every plan, but for those of the session.
async fn explaining_postgres() -> (Postgres, tokio_postgres::Client) {
    let explain =
        ["log_min_duration=0", "log_analyze=on", "log_buffers=on", "log_timing=off", "log_nested_statements=on"];
    let explain = explain.map(|setting| format!("auto_explain.{setting}"));
    let mut settings = vec!["shared_preload_libraries=auto_explain", "autovacuum=off"];
    settings.extend(explain.iter().map(String::as_str));
    let postgres = Postgres::temporary_with(&settings).await.unwrap();
    let session = postgres.connect().await.unwrap();
    session.batch_execute("SET auto_explain.log_min_duration = -1").await.unwrap();
    (postgres, session)
}

#[track_caller]
fn assert_none_is_wasteful(log: &str) {
    let plans: Vec<_> = log.split("Query Text:").skip(1).collect();
    assert!(plans.len() > 50, "the plans were not logged");
    let wasteful: Vec<_> = plans.into_iter().filter(|plan| buffers(plan) > MAX_BUFFERS).collect();
    assert!(wasteful.is_empty(), "{}", wasteful.concat());
}

async fn check_plans(is_empty_when_analysed: bool) {
    let ((mut postgres, session), redis) = (explaining_postgres().await, redis().await);
    // A session's first temporary table makes a schema, which would drop every plan just as the tables are filled.
    session.batch_execute("CREATE TEMPORARY TABLE first ()").await.unwrap();
    let api = Server::start(&postgres.url(), &redis.url(), &[]).await;
    api.create_sale(9, json!({ "per_buyer": 9 })).await;

    session.batch_execute("VACUUM ANALYZE").await.unwrap();
    use_everything(&api, &session, "first").await;
    if !is_empty_when_analysed {
        session.batch_execute("VACUUM ANALYZE").await.unwrap();
        use_everything(&api, &session, "small").await;
    }
    fill_with_past_auctions(&session, 40_000).await;
    for (id, is_analysed) in [("stale", false), ("fresh", true)] {
        if is_analysed {
            session.batch_execute("ANALYZE").await.unwrap();
        }
        let logged_before = postgres.process().log().len();
        use_everything(&api, &session, id).await;
        assert_none_is_wasteful(&postgres.process().log()[logged_before..]);
    }
}

/// The most that any scan in the plan touched. A function's statements have plans of their own.
fn buffers(plan: &str) -> u64 {
    let scans = plan
        .split(" Scan ")
        .skip(1)
        .filter(|node| !node.starts_with("on take_units"))
        .filter_map(|node| node.split("Buffers: shared ").nth(1)?.lines().next());
    let count =
        |line: &str| line.split([' ', ',']).filter_map(|part| part.split_once('=')?.1.parse::<u64>().ok()).sum();
    scans.map(count).max().unwrap_or(0)
}
