//! A soft-close lot is sold only if bids could be taken.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use outcry_local::{
    Postgres,
    testing::{free_port, redis},
};

use crate::support::*;

const DISK_IS_FULL: &str = "
    CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN RAISE disk_full USING MESSAGE = 'could not extend file'; END $$;
    CREATE TRIGGER disk_full BEFORE INSERT ON idempotency_keys FOR EACH ROW EXECUTE FUNCTION disk_full()";

/// Ann leads a lot that is about to end.
async fn desk_in_its_last_seconds(site: &Site) {
    site.create("desk", json!({})).await;
    site.bids("desk", &[("ann", 150)]).await;
    site.until_the_next_proof().await;
    site.set_ends(&[("desk", 3)]).await;
}

async fn assert_bob_can_still_win(site: &Site, cause: &str) {
    assert_eq!(site.bid_with_key("bob", "desk", 500, "k").await.is(201)["outcome"], "leading");
    assert_eq!(site.extensions("desk").await[0], cause);
    eventually("readiness", async || site.api.is_ready()).await;
}

#[tokio::test]
async fn an_idle_api_notices_that_no_bid_could_be_written() {
    let faults =
        [(DISK_IS_FULL, "DROP TRIGGER disk_full ON idempotency_keys"), ("BEGIN; REINDEX TABLE bids", "COMMIT")];
    let trials = faults.map(async |(fault, repair)| {
        let site = Site::start().await;
        desk_in_its_last_seconds(&site).await;
        let operator = site.database.connect().await;
        operator.batch_execute(fault).await.unwrap();
        eventually("not ready", async || !site.api.is_ready()).await;
        assert_eq!(site.auction("desk").await["status"], "closing");
        operator.batch_execute(repair).await.unwrap();
        assert_bob_can_still_win(&site, "outage").await;
    });
    futures::future::join_all(trials).await;
}

#[tokio::test]
async fn writers_that_cannot_get_a_connection_are_an_outage() {
    let (postgres, redis) = (Postgres::temporary().await.unwrap(), redis().await);
    let session = postgres.connect().await.unwrap();
    // Limits on connections do not bind a superuser.
    session.batch_execute("CREATE ROLE site LOGIN PASSWORD 'site'; GRANT ALL ON SCHEMA public TO site").await.unwrap();
    let mut url: url::Url = postgres.url().parse().unwrap();
    url.set_username("site").and(url.set_password(Some("site"))).unwrap();
    let api = Server::start(url.as_str(), &redis.url(), &[]).await;
    api.create("desk", json!({})).await;
    api.bids("desk", &[("ann", 150)]).await;
    api.create("lamp", json!({})).await;
    api.auction("desk").await;

    session.batch_execute("ALTER ROLE site CONNECTION LIMIT 1").await.unwrap();
    let end_writers =
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'site' AND query = 'ROLLBACK'";
    eventually("not ready", async || session.batch_execute(end_writers).await.is_ok() && !api.is_ready()).await;
    Reply::to(api.bid_request("bob", "desk", 500, "k")).await.refused(503, "overloaded");
    session.batch_execute("UPDATE auctions SET ends_at = now(); ALTER ROLE site CONNECTION LIMIT -1").await.unwrap();
    // No bid failed on the lamp, so only the outage can have reopened it.
    for lot in ["desk", "lamp"] {
        assert_eq!(api.bid_with_key("bob", lot, 500, lot).await.is(201)["outcome"], "leading");
    }
}

#[tokio::test]
async fn a_bid_api_that_alone_has_lost_postgres_still_reports_its_failed_bids() {
    let (mut site, link) = Site::with_postgres_proxy().await;
    let healthy = site.another_api(&[]).await;
    let cut_off = std::mem::replace(&mut site.api, healthy);
    site.create("desk", json!({})).await;
    site.bids("desk", &[("ann", 150)]).await;
    site.let_the_closer_pass().await;
    link.refuse();
    link.cut();
    site.set_ends(&[("desk", 3)]).await;
    Reply::to(cut_off.bid_request("bob", "desk", 500, "k")).await.refused(503, "overloaded");
    eventually("an extension or a sale", async || site.auction("desk").await["version"] != 2).await;
    assert_eq!(site.bid_with_key("bob", "desk", 500, "k").await.is(201)["outcome"], "leading");
}

#[tokio::test]
async fn a_lot_waits_for_a_bid_that_waits_for_the_token_keys() {
    let (site, provider) = (Site::start().await, tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let keys = format!("http://{}/keys", provider.local_addr().unwrap());
    let keyless = site.another_api(&["--jwks-url", &keys, "--jwt-issuer", "site", "--jwt-audience", "outcry"]).await;
    site.create("desk", json!({})).await;
    site.bids("desk", &[("ann", 150)]).await;
    site.let_the_closer_pass().await;
    site.set_ends(&[("desk", 1)]).await;
    let token = format!("{}.e30.e30", URL_SAFE_NO_PAD.encode(r#"{"alg":"RS256","kid":"new"}"#));
    Reply::to(keyless.keyed(Who(Some(token)), "/v1/auctions/desk/bids", "k")).await.refused(503, "overloaded");
    eventually("an extension or a sale", async || site.auction("desk").await["version"] != 2).await;
    assert_eq!(site.bid_with_key("bob", "desk", 500, "k").await.is(201)["outcome"], "leading");
}

#[tokio::test]
async fn a_crash_loop_proves_nothing() {
    let mut site = Site::start().await;
    desk_in_its_last_seconds(&site).await;
    let has_been_an_outage = "installation WHERE proved_at < now() - interval '7 seconds'";
    eventually("an outage", async || {
        site.api.kill().await;
        site.api = site.another_api(&[]).await;
        site.count(has_been_an_outage).await == 1
    })
    .await;
    assert_bob_can_still_win(&site, "outage").await;
}

#[tokio::test]
async fn a_5xx_extends_its_lot_alone_and_within_its_cap_and_a_4xx_extends_none() {
    let site = Site::start().await;
    let ids = ["failed", "capped", "hard", "refused", "early"];
    for id in ids {
        let window_seconds = if id == "hard" { 0 } else { 120 };
        site.create(id, json!({ "group": "g", "soft_close": { "window_seconds": window_seconds } })).await;
    }
    site.until_the_next_proof().await;
    site.execute("ALTER TABLE bids ADD CHECK (buyer <> 'bob')").await;
    site.set_ends(&[("failed", 90), ("capped", 90), ("hard", 90), ("refused", 90)]).await;
    site.execute("UPDATE auctions SET latest_end = ends_at + interval '10 seconds' WHERE id = 'capped'").await;
    let (end, failed_at) = (site.end_of("failed").await, in_seconds(0));

    site.bid("cy", "refused", 1).await.refused(422, "bid_too_low");
    for id in ["early", "hard", "capped", "failed"] {
        site.bid("bob", id, 500).await.refused(500, "internal");
    }
    eventually("the extension", async || site.end_of("failed").await.since(failed_at).as_secs() >= 120).await;
    assert_eq!(site.extensions("failed").await, ["failed_bid"]);
    assert_eq!(site.end_of("capped").await.since(end).as_secs(), 10);
    for id in ["hard", "refused", "early"] {
        assert_eq!(site.auction(id).await["version"], 1, "{id}");
    }
}

#[tokio::test]
async fn a_bid_whose_token_cannot_be_checked_has_failed_too() {
    let (site, keys) = (Site::start().await, format!("http://127.0.0.1:{}/keys", free_port()));
    let keyless = site.another_api(&["--jwks-url", &keys, "--jwt-issuer", "site", "--jwt-audience", "outcry"]).await;
    site.create("desk", json!({})).await;
    site.until_the_next_proof().await;
    site.set_ends(&[("desk", 90)]).await;
    let token = format!("{}.e30.e30", URL_SAFE_NO_PAD.encode(r#"{"alg":"RS256","kid":"new"}"#));
    Reply::to(keyless.keyed(Who(Some(token)), "/v1/auctions/desk/bids", "k")).await.refused(503, "overloaded");
    eventually("the extension", async || site.extensions("desk").await == ["failed_bid"]).await;
}

#[tokio::test]
async fn a_bid_that_fails_only_after_the_end_keeps_every_closer_from_selling() {
    let site = Site::start().await;
    let second = site.another_api(&[]).await;
    site.create("lamp", json!({})).await;
    desk_in_its_last_seconds(&site).await;
    site.set_ends(&[("desk", 2), ("lamp", 2)]).await;
    let lock = site.lock("auctions", "desk").await;
    Reply::to(second.bid_request("bob", "desk", 500, "k")).await.refused(503, "overloaded");
    drop(lock);
    eventually("the lamp to close", async || site.auction("lamp").await["status"] == "no_bids").await;
    assert_bob_can_still_win(&site, "failed_bid").await;
}

#[tokio::test]
async fn a_short_outage_extends_the_soft_close_lots_that_it_caught() {
    let mut site = Site::start().await;
    for id in ["before", "during", "just-after", "later", "capped"] {
        site.create(id, json!({})).await;
    }
    site.create("hard", json!({ "soft_close": { "window_seconds": 0 } })).await;
    site.go_down_for(6).await;
    site.execute("UPDATE auctions SET latest_end = now() WHERE id = 'capped'").await;
    site.set_ends(&[("before", -400), ("during", -1), ("hard", -1), ("capped", -1), ("just-after", 30)]).await;
    let back_at = in_seconds(0);
    let (first, _second) = tokio::join!(site.another_api(&[]), site.another_api(&[]));
    site.api = first;

    for id in ["before", "hard", "capped"] {
        assert_eq!(pick(&site.published("auction", id).await, &["status", "version"]), json!(["no_bids", 2]));
    }
    for id in ["during", "just-after"] {
        eventually("the extension", async || site.end_of(id).await.since(back_at).as_secs() >= 120).await;
        assert_eq!(site.extensions(id).await, ["outage"]);
    }
    assert_eq!(site.auction("later").await["version"], 1);
}

#[tokio::test]
async fn an_outage_moves_a_group_by_one_span_and_a_locked_lot_holds_up_only_itself() {
    let mut site = Site::start().await;
    let ends = [("first", -60), ("locked", -45), ("second", -30), ("third", 0), ("last", 1800)];
    for (id, _) in ends {
        site.create(id, json!({ "group": "g" })).await;
    }
    site.create("hard", json!({ "group": "g", "soft_close": { "window_seconds": 0 } })).await;
    site.go_down_for(300).await;
    site.set_ends(&ends).await;
    site.set_ends(&[("hard", -10)]).await;
    let (lock, back_at) = (site.lock("auctions", "locked").await, in_seconds(0));
    site.api = site.another_api(&[]).await;

    assert_eq!(site.published("auction", "hard").await["status"], "no_bids");
    eventually("the extensions", async || site.count("owed_extensions").await == 1).await;
    let first = site.end_of("first").await;
    assert!((120..180).contains(&first.since(back_at).as_secs()));
    for (id, seconds) in [("second", 30), ("third", 60), ("last", 1860)] {
        assert_eq!(site.end_of(id).await.since(first).as_millis(), seconds * 1000, "{id}");
    }
    assert_eq!(site.auction("locked").await["status"], "closing");
    drop(lock);
    site.bid("ann", "locked", 150).await.is(201);
}

#[tokio::test]
async fn a_bid_that_beats_the_closer_after_an_outage_is_not_told_that_it_is_late() {
    let site = Site::start().await;
    site.create("desk", json!({})).await;
    // Keeps the prover from dealing with the gap, but not from seeing it.
    let delay = site.database.connect().await;
    delay.batch_execute("BEGIN; SELECT FROM installation FOR KEY SHARE").await.unwrap();
    site.execute("UPDATE installation SET proved_at = now() - interval '5 minutes'").await;
    site.until_a_lock_is_awaited().await;
    site.set_ends(&[("desk", -60)]).await;
    let early = Reply::to(site.bid_request("ann", "desk", 150, "k")).await;
    assert!(early.headers.contains_key("retry-after"));
    early.refused(503, "overloaded");
    drop(delay);
    site.bid_with_key("ann", "desk", 150, "k").await.is(201);
}

#[tokio::test]
async fn the_probe_leaves_nothing_behind() {
    let site = Site::with(&["--allow-private-webhooks"]).await;
    let receiver = Receiver::register(&site, Some(200), json!({ "events": ["bid.placed"] })).await;
    site.until_the_next_proof().await;
    for table in ["auctions", "bids", "bidders", "idempotency_keys", "outbox", "webhook_deliveries"] {
        assert_eq!(site.count(table).await, 0, "{table}");
    }
    assert!(receiver.requests().is_empty());
}
