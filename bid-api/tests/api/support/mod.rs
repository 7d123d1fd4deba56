//! A site to test against: a database, a Redis and any number of bid APIs.

mod client;
mod listeners;
mod payments;
mod server;

use std::{ops::Deref, time::Duration};

pub use client::{Client, Reply, Who, admin, anyone, buyer, seller};
pub use listeners::{Receiver, Subscriber};
pub use outcry_local::testing::eventually;
use outcry_local::{
    Redis,
    testing::{Database, FaultProxy, redis},
};
use outcry_shared::wire::{Id, Timestamp};
pub use payments::{GATE, Shop, sale};
pub use reqwest::Method;
pub use serde_json::{Value, json};
pub use server::{Server, options};

/// Derefs to the client of its first bid API.
pub struct Site {
    pub api: Server,
    pub database: Database,
    pub redis: Redis,
    pub sql: tokio_postgres::Client,
}

impl Site {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(flags: &[&str]) -> Self {
        let (database, redis) = (Database::create().await, redis().await);
        let api = Server::start(&database.url(), &redis.url(), flags).await;
        Self { api, sql: database.connect().await, database, redis }
    }

    /// The first bid API reaches Postgres through the proxy.
    pub async fn with_postgres_proxy() -> (Self, FaultProxy) {
        let (database, redis) = (Database::create().await, redis().await);
        let proxy = FaultProxy::start(database.address()).await;
        let api = Server::start(&database.url_via(proxy.address()), &redis.url(), &[]).await;
        (Self { api, sql: database.connect().await, database, redis }, proxy)
    }

    pub async fn another_api(&self, flags: &[&str]) -> Server {
        Server::start(&self.database.url(), &self.redis.url(), flags).await
    }

    pub async fn execute(&self, statements: &str) {
        self.sql.batch_execute(statements).await.unwrap();
    }

    /// `from` is what follows `SELECT count(*) FROM`.
    pub async fn count(&self, from: &str) -> i64 {
        self.sql.query_one(&format!("SELECT count(*) FROM {from}"), &[]).await.unwrap().get(0)
    }

    /// Makes an auction's time run out, and waits for the closer. On a busy machine a slow start is an outage, which
    /// extends the lot, so this may take more than one try.
    pub async fn close(&self, id: &str) -> Value {
        let end =
            format!("UPDATE auctions SET ends_at = date_trunc('ms', now()) WHERE id = '{id}' AND ends_at > now()");
        eventually("the close", async || {
            self.execute(&end).await;
            Some(self.auction(id).await).filter(|lot| !["open", "closing"].contains(&lot["status"].as_str().unwrap()))
        })
        .await
    }

    /// Gives lots new ends, in seconds from now.
    pub async fn set_ends(&self, ends: &[(&str, i64)]) {
        let cases: String = ends.iter().map(|(id, seconds)| format!("WHEN '{id}' THEN {seconds} ")).collect();
        let end = format!("date_trunc('ms', now()) + interval '1 second' * CASE id {cases} END");
        self.execute(&format!("UPDATE auctions SET ends_at = {end} WHERE {end} IS NOT NULL")).await;
    }

    pub async fn end_of(&self, id: &str) -> Timestamp {
        time(&self.auction(id).await["ends_at"])
    }

    /// Waits until the closer has had a round since this was called.
    pub async fn let_the_closer_pass(&self) {
        let id = Id::generate();
        self.create(id.as_str(), json!({ "starts_at": in_seconds(600) })).await;
        self.execute(&format!("UPDATE auctions SET starts_at = now() WHERE id = '{id}'")).await;
        eventually("the lot to open", async || self.auction(id.as_str()).await["version"] != 1).await;
        self.until_the_next_proof().await;
    }

    pub async fn until_the_next_proof(&self) {
        let now: String = self.sql.query_one("SELECT now()::text", &[]).await.unwrap().get(0);
        eventually("a proof", async || self.count(&format!("installation WHERE proved_at > '{now}'")).await == 1).await;
    }

    /// Kills the first bid API, and makes it look as if that had been `seconds` ago.
    pub async fn go_down_for(&mut self, seconds: u64) {
        self.api.kill().await;
        let others = "pg_stat_activity WHERE datname = current_database() AND application_name = 'outcry'";
        eventually("its sessions to end", async || self.count(others).await == 0).await;
        let outage =
            format!("UPDATE installation SET proved_at = now() - interval '{seconds} s'; DELETE FROM bid_apis");
        self.execute(&outage).await;
    }

    /// A session that holds a row's lock until it is dropped.
    pub async fn lock(&self, table: &str, id: &str) -> tokio_postgres::Client {
        let holder = self.database.connect().await;
        holder.batch_execute(&format!("BEGIN; SELECT FROM {table} WHERE id = '{id}' FOR UPDATE")).await.unwrap();
        holder
    }

    pub async fn until_a_lock_is_awaited(&self) {
        let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a wait for a lock", async || self.count(waiting).await > 0).await;
    }

    pub async fn redis_command<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        redis_command(&self.redis.url(), words).await
    }

    /// Waits until Redis holds the state that the API gives, and gives it.
    pub async fn published(&self, kind: &str, id: &str) -> Value {
        eventually("the state in Redis", async || {
            let state = self.get(anyone(), &format!("/v1/{kind}s/{id}?view=state")).await.ok();
            let held: Option<String> = self.redis_command(&["GET", &format!("outcry:{kind}:{id}")]).await;
            held.map(|json| serde_json::from_str::<Value>(&json).unwrap()).filter(|held| *held == state)
        })
        .await
    }
}

impl Deref for Site {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.api
    }
}

pub async fn redis_command<T: redis::FromRedisValue>(url: &str, words: &[&str]) -> T {
    let mut connection = redis::Client::open(url).unwrap().get_multiplexed_async_connection().await.unwrap();
    connection.set_response_timeout(outcry_local::testing::DEADLINE);
    redis::cmd(words[0]).arg(&words[1..]).query_async(&mut connection).await.unwrap()
}

pub fn in_seconds(seconds: u64) -> Timestamp {
    Timestamp::now() + Duration::from_secs(seconds)
}

pub fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// `base` with the members of `more`.
pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// Starts at 100 with a step of 5, and ends in an hour.
pub fn lot(id: &str, more: Value) -> Value {
    let base = json!({
        "id": id, "title": "Walnut desk", "currency": "USD", "starting_price": 100, "increment": 5,
        "ends_at": in_seconds(3600),
    });
    merged(base, more)
}

/// The named members of each item, as a list of lists.
pub fn columns(items: &[Value], names: &[&str]) -> Value {
    items.iter().map(|item| pick(item, names)).collect()
}

pub fn pick(item: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| item[name].clone()).collect()
}

pub async fn fill_with_past_auctions(session: &tokio_postgres::Client, count: u64) {
    session.batch_execute(&format!("SET outcry.past = {count}; {}", include_str!("past.sql"))).await.unwrap();
}

/// One read of each kind, for an admin, given a lot `id` of the group `id` that ann has bid on.
pub fn every_kind_of_read(id: &str) -> [String; 16] {
    [
        "/v1/auctions/ID",
        "/v1/auctions/ID/bids?order=desc",
        "/v1/auctions/ID/bidders",
        "/v1/auctions?limit=3",
        "/v1/auctions?limit=3&status=open",
        "/v1/auctions?limit=3&group=ID",
        "/v1/auctions?ids=ID,past-1&view=state",
        "/v1/orders?limit=3&order=desc",
        "/v1/orders?limit=3&auction=ID",
        "/v1/orders?limit=3&group=ID",
        "/v1/orders?limit=3&buyer=ann",
        "/v1/orders?limit=3&status=needs_reconciliation",
        "/v1/audit?limit=3&order=desc",
        "/v1/audit?limit=3&auction=ID",
        "/v1/audit?limit=3&type=auction.extended",
        "/v1/audit?limit=3&type=bid.voided",
    ]
    .map(|path| path.replace("ID", id))
}

pub async fn fill_long_lists(api: &Client, session: &tokio_postgres::Client, rows: u64) {
    api.create("long", json!({ "group": "long" })).await;
    api.bids("long", &[("ann", 100)]).await;
    session.batch_execute(&format!("SET outcry.rows = {rows}; {}", include_str!("long_lists.sql"))).await.unwrap();
}

/// Reads of what [`fill_long_lists`] made, each with who may send it.
pub fn reads_of_long_lists() -> impl Iterator<Item = (Who, String)> {
    let of_admins = [
        "/v1/auctions?status=closing",
        "/v1/auctions?status=scheduled",
        "/v1/auctions?status=open",
        "/v1/auctions?group=long&status=scheduled",
        "/v1/auctions?group=long&status=sold",
        "/v1/auctions/long/bids?order=asc",
        "/v1/auctions/long/bids?order=desc",
        "/v1/auctions/long/raises?",
        "/v1/auctions/long/bidders?",
        "/v1/auctions/long/bidders?alias=bidder-900",
        "/v1/audit?type=bid.placed",
        "/v1/audit?type=bid.outbid",
        "/v1/audit?auction=long",
        "/v1/audit?auction=long&order=desc",
        "/v1/audit?auction=long&type=auction.extended,bid.outbid,bid.voided",
    ];
    let reads = of_admins.map(|path| (admin(), path)).into_iter().chain([(buyer("collector"), "/v1/me/auctions?")]);
    reads.map(|(who, path)| (who, path.to_owned()))
}
