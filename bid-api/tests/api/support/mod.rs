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
use outcry_shared::wire::Timestamp;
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

    /// Makes an auction's time run out, and waits for the closer.
    pub async fn close(&self, id: &str) -> Value {
        self.execute(&format!("UPDATE auctions SET ends_at = date_trunc('ms', now()) WHERE id = '{id}'")).await;
        eventually("the close", async || {
            Some(self.auction(id).await).filter(|lot| !["open", "closing"].contains(&lot["status"].as_str().unwrap()))
        })
        .await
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
