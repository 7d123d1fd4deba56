//! Migrations, restarts, TLS, pruning, plans, and restoring a backup.

use std::process::Command;

use futures::future::join_all;
use outcry_bid_api::{LiftOptions, lift_versions};
use outcry_local::{
    Postgres, find_program,
    testing::{Database, redis},
};

use crate::support::*;

async fn start_error(options: outcry_bid_api::Options) -> String {
    format!("{:#}", Server::try_start(options).await.err().expect("it should not start"))
}

#[tokio::test]
async fn four_apis_migrate_at_once_and_none_runs_on_a_newer_schema() {
    let (database, redis) = (Database::create().await, redis().await);
    let (database_url, redis_url) = (database.url(), redis.url());
    for (number, api) in
        join_all((0..4).map(|_| Server::start(&database_url, &redis_url, &[]))).await.iter().enumerate()
    {
        api.create(&format!("lot-{number}"), json!({})).await;
    }
    let mut keyless = options(&database_url, &redis_url, &[]);
    keyless.tokens.jwt_secret = None;
    assert!(start_error(keyless).await.contains("OUTCRY_JWT_SECRET"));
    database.connect().await.batch_execute("INSERT INTO outcry_migrations VALUES (99)").await.unwrap();
    assert!(start_error(options(&database_url, &redis_url, &[])).await.contains("schema version 99"));
}

/// The schema and a few rows as version 0.1 left them.
async fn database_of_the_first_release() -> (Database, tokio_postgres::Client) {
    let database = Database::create().await;
    let session = database.connect().await;
    let schema = [
        include_str!("../../migrations/0001_schema.sql"),
        include_str!("../../migrations/0002_audit_log_in_order.sql"),
    ];
    session.batch_execute(&schema.concat()).await.unwrap();
    session.batch_execute(include_str!("support/first_release.sql")).await.unwrap();
    (database, session)
}

#[tokio::test]
async fn the_first_releases_groups_edits_and_grids_are_carried_over() {
    let ((database, _), redis) = (database_of_the_first_release().await, redis().await);
    let api = Server::start(&database.url(), &redis.url(), &[]).await;
    let group = api.get(admin(), "/v1/groups/shared").await.ok();
    assert_eq!(group, json!({ "id": "shared", "owner": "sue", "sellers": ["sam"] }));
    api.create("new", json!({ "group": "shared" })).await;
    let edit =
        async |id| api.send(Method::PATCH, admin(), &format!("/v1/auctions/{id}"), json!({ "bidding": "flat" })).await;
    edit("postponed").await.refused(409, "term_fixed");
    edit("waiting").await.ok();
    assert_eq!(pick(&api.auction("grid").await, &["minimum_bid", "version"]), json!([32_000, 3]));
    assert_eq!(columns(&api.list(buyer("ann"), "/v1/me/auctions").await, &["id"]), json!([["grid"]]));
}

#[tokio::test]
async fn a_first_release_that_is_still_running_is_fenced_out_and_its_failed_bids_are_made_up_for() {
    let ((database, session), redis) = (database_of_the_first_release().await, redis().await);
    // That release closes lots only after this, and is ready only while it works.
    let old_heartbeat = "UPDATE installation SET heartbeat_at = clock_timestamp()";
    let soon = "UPDATE auctions SET window_seconds = 120, ends_at = date_trunc('ms', now()) + interval '90 seconds'
        WHERE id = 'grid'";
    session.batch_execute(&format!("{soon}; {old_heartbeat}")).await.unwrap();
    let api = Server::start(&database.url(), &redis.url(), &[]).await;
    assert!(session.batch_execute(old_heartbeat).await.is_err());
    eventually("the extension", async || api.auction("grid").await["version"] == 4).await;
}

#[tokio::test]
async fn a_migration_that_waits_for_a_backup_keeps_nothing_else_waiting() {
    let ((database, session), redis) = (database_of_the_first_release().await, redis().await);
    let backup = database.connect().await;
    backup.batch_execute("BEGIN; LOCK installation, auctions, bids IN ACCESS SHARE MODE").await.unwrap();
    let starting = tokio::spawn(Server::try_start(options(&database.url(), &redis.url(), &[])));
    let waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    eventually("the migration to wait", async || !session.query(waiting, &[]).await.unwrap().is_empty()).await;
    session.batch_execute("SET lock_timeout = '20s'; SELECT FROM installation, auctions, bids").await.unwrap();
    assert!(!starting.is_finished());
    drop(backup);
    starting.await.unwrap().unwrap().auction("grid").await;
}

#[tokio::test]
async fn a_crash_of_postgres_gives_503s_and_loses_no_bid() {
    let (mut postgres, redis) = (Postgres::temporary().await.unwrap(), redis().await);
    let api = Server::start(&postgres.url(), &redis.url(), &[]).await;
    api.create("desk", json!({})).await;
    api.bids("desk", &[("ann", 150)]).await;
    postgres.kill();
    eventually("not ready", async || !api.is_ready()).await;
    Reply::to(api.bid_request("bob", "desk", 120, "k")).await.refused(503, "overloaded");
    Reply::to(api.request(Method::GET, anyone(), "/v1/auctions/desk")).await.refused(503, "overloaded");
    postgres.restart().await.unwrap();
    assert_eq!(api.bid_with_key("bob", "desk", 120, "k").await.is(201)["auction"]["price"], 125);
    eventually("ready", async || api.is_ready()).await;
}

#[tokio::test]
async fn an_api_that_freezes_in_a_transaction_frees_its_locks() {
    let (site, postgres) = Site::with_postgres_proxy().await;
    let second = site.another_api(&[]).await;
    site.create("desk", json!({})).await;
    let lock = site.lock("auctions", "desk").await;
    let frozen = tokio::spawn(Reply::to(site.bid_request("ann", "desk", 900, "k")));
    site.until_a_lock_is_awaited().await;
    postgres.go_silent();
    drop(lock);
    assert_eq!(second.bid("bob", "desk", 150).await.body["outcome"], "leading");
    frozen.await.unwrap().refused(503, "overloaded");
}

#[tokio::test]
async fn tls_is_checked_as_far_as_sslmode_asks() {
    let (mut postgres, redis) = (Postgres::temporary().await.unwrap(), redis().await);
    let files = tempfile::tempdir().unwrap();
    let [own, other] = ["own", "other"].map(|name| {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        std::fs::write(files.path().join(name), made.cert.pem()).unwrap();
        (files.path().join(name).display().to_string(), made)
    });
    // The server writes its own files, so that they have the owner and mode that it insists on.
    let session = postgres.connect().await.unwrap();
    for (file, pem) in [("server.crt", own.1.cert.pem()), ("server.key", own.1.signing_key.serialize_pem())] {
        let lines = format!("SELECT unnest(string_to_array('{pem}', E'\\n'))");
        session.batch_execute(&format!("COPY ({lines}) TO PROGRAM 'umask 077; cat > {file}'")).await.unwrap();
    }
    let url = |host: &str, query: &str| {
        format!("{}?{query}", postgres.url().split('?').next().unwrap().replace("127.0.0.1", host))
    };
    let cases = [
        (url("127.0.0.1", "sslmode=require"), None),
        (url("localhost", &format!("hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={}", own.0)), None),
        (url("127.0.0.1", &format!("sslmode=verify-ca&sslrootcert={}", own.0)), None),
        (url("127.0.0.1", &format!("sslmode=verify-full&sslrootcert={}", own.0)), Some("not valid for name")),
        (url("127.0.0.1", &format!("sslmode=require&sslrootcert={}", other.0)), Some("invalid peer certificate")),
        (url("127.0.0.1", "sslmode=verify-full"), Some("invalid peer certificate")),
    ];
    assert!(start_error(options(&cases[0].0, &redis.url(), &[])).await.contains("TLS"));
    session.batch_execute("ALTER SYSTEM SET ssl = on").await.unwrap();
    postgres.restart().await.unwrap();
    for (url, failure) in cases {
        let options = options(&url, &redis.url(), &[]);
        match failure {
            None => drop(Server::try_start(options).await.unwrap()),
            Some(cause) => {
                let error = start_error(options).await;
                assert!(error.contains(cause), "{error}");
            }
        }
    }
}

#[tokio::test]
async fn old_keys_are_pruned_unless_their_auction_is_open() {
    let site = Site::start().await;
    for id in ["open", "closed"] {
        site.create(id, json!({})).await;
        site.bid_with_key("ann", id, 150, id).await.is(201);
    }
    site.bid("bob", "open", 1).await.refused(422, "bid_too_low");
    site.close("closed").await;
    site.execute(
        "UPDATE idempotency_keys SET keep_until = now();
         INSERT INTO webhook_endpoints VALUES ('hook', 'http://localhost/', '', '{}', now());
         INSERT INTO webhook_deliveries (endpoint_id, status, due_at, payload)
         SELECT 'hook', status, now() - days * interval '1 day', '{}'
         FROM (VALUES ('delivered', 0), ('delivered', 2), ('dead', 29), ('dead', 31)) AS ages (status, days)",
    )
    .await;
    site.bid("cy", "open", 1).await.refused(422, "bid_too_low");
    let _pruner = site.another_api(&[]).await;
    eventually("pruning", async || {
        (site.count("idempotency_keys").await, site.count("webhook_deliveries").await) == (2, 2)
    })
    .await;
    assert!(site.bid_with_key("ann", "open", 150, "open").await.is_replay());
}

fn run(program: &str, arguments: &[&str]) {
    assert!(Command::new(find_program(program).unwrap()).args(arguments).status().unwrap().success(), "{program}");
}

#[tokio::test]
async fn after_a_restore_lifted_versions_replace_the_states_that_were_lost() {
    let mut site = Site::start().await;
    site.create("desk", json!({})).await;
    site.create_sale(5, json!({})).await;
    site.bids("desk", &[("ann", 150)]).await;
    let kept = site.bought("ann", "k").await;
    let backup = tempfile::NamedTempFile::new().unwrap();
    let backup = backup.path().to_str().unwrap();
    run("pg_dump", &["--format=custom", "--file", backup, &site.database.url()]);

    // The second time round, what is lost is already lifted.
    for _ in 0..2 {
        site.bids("desk", &[("bob", 200), ("cy", 300)]).await;
        site.create("lost", json!({})).await;
        site.bids("lost", &[("bob", 200)]).await;
        site.bought("bob", "k").await;
        site.published("auction", "lost").await;
        let highest = site.published("auction", "desk").await["version"].as_u64();
        site.api.kill().await;

        site.database = Database::create().await;
        run("pg_restore", &["--no-owner", "--exit-on-error", "--dbname", &site.database.url(), backup]);
        // As in an old backup. The order may have been paid since, so its unit must not go back on sale.
        let hold_is_over = "UPDATE orders SET hold_until = now(), due_at = now()";
        site.database.connect().await.batch_execute(hold_is_over).await.unwrap();
        let outcry_bid_api::Options { database, redis, .. } = options(&site.database.url(), &site.redis.url(), &[]);
        let lifted = lift_versions(&LiftOptions { database, redis }).await.unwrap();
        assert_eq!((lifted.auctions, lifted.sales, lifted.orders), (1, 1, 1));
        let held: Value =
            serde_json::from_str(&site.redis_command::<String>(&["GET", "outcry:auction:desk"]).await).unwrap();
        assert!(held["version"].as_u64() > highest && held["leader"] == "bidder-1", "{held}");

        site.api = site.another_api(&[]).await;
        assert_eq!(site.get(admin(), "/v1/closing").await.ok()["cause"], "restore");
        assert_eq!(site.bought("ann", "k").await, kept);
        site.balances_at([4, 1, 0]).await;
        assert!(time(&site.order(&kept).await["hold_until"]) > in_seconds(3600));
        assert_eq!(site.history("desk").await.len(), 1);
        site.hold_closing(false).await;
    }
}

#[tokio::test]
async fn the_manuals_commands_archive_a_year_old_log_and_nothing_newer() {
    let site = Site::start().await;
    fill_with_past_auctions(&site.sql, 3).await;
    site.execute(
        "UPDATE auctions SET ends_at = now() - interval '13 months' WHERE id = 'past-1';
         INSERT INTO audit_log (at, type, data) VALUES (now() - interval '13 months', 'buyer.blocked', '{}')",
    )
    .await;
    let section = include_str!("../../../docs/database.md").split("## Keeping a year's log").nth(1).unwrap();
    let files = tempfile::tempdir().unwrap();
    let script = files.path().join("archive.sql");
    let commands = section.split("```").nth(1).unwrap().trim_start_matches("sql");
    std::fs::write(&script, format!("\\cd {}\n{commands}", files.path().display())).unwrap();
    for _ in 0..2 {
        run("psql", &["-qX", "-f", script.to_str().unwrap(), &site.database.url()]);
    }
    for table in ["bids", "audit_log"] {
        let files = files.path().read_dir().unwrap().map(Result::unwrap);
        let own = files.filter(|file| file.file_name().to_str().unwrap().starts_with(table));
        let rows = own.map(|file| std::fs::read_to_string(file.path()).unwrap().lines().count() - 1);
        assert_eq!(rows.sum::<usize>(), 1, "the second run leaves the first one's file alone");
    }
    assert_eq!((site.count("bids").await, site.count("audit_log").await), (2, 3));
}
