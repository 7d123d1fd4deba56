//! A flash sale's gate in Redis. It answers "may another order enter?"; Postgres answers "what sold?".
//!
//! The gate is a hash of the stock, the length of the queue, each buyer's units (`b:<buyer>`) and each order
//! (`o:<id>`, as `version:units:queued:buyer`). An order at version 0 is a reservation, and is also in a sorted set
//! by its deadline. The sale's id is the hash tag of both keys, so on a Cluster they share a slot.

use std::{sync::LazyLock, time::Duration};

use outcry_shared::{
    service::redis::Session,
    wire::{Id, Timestamp},
};
use redis::{RedisResult, Script, ScriptInvocation};

use crate::rules::{
    order::{Installation, Order, OrderStatus},
    sale::Sale,
};

static RESERVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("reserve.lua")));
static APPLY: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("apply.lua")));
static BEGIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("begin.lua")));
static FLAG: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("flag.lua")));

/// A reservation this old is checked against Postgres. A commit that comes later still takes its units back.
const RESERVATION: Duration = Duration::from_secs(5);

const KEEP_AFTER_END: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Reserved,
    /// The order is already reserved or committed.
    Known,
    /// The gate must be built first.
    Missing,
    NotLive,
    BuyerLimit,
    SoldOut,
    QueueFull,
}

pub struct Gate<'a> {
    session: &'a Session,
    key: String,
    reservations: String,
}

impl<'a> Gate<'a> {
    pub fn new(session: &'a Session, sale: &Id) -> Self {
        let key = format!("{}:gate:{{{sale}}}", session.names().prefix());
        Self { session, reservations: format!("{key}:reserved"), key }
    }

    fn call(&self, script: &'static Script) -> ScriptInvocation<'static> {
        let mut call = script.key(&self.key);
        call.key(&self.reservations);
        call
    }

    pub async fn reserve(&self, sale: &Sale, order: &Order, is_open: bool, max_queued: u32) -> RedisResult<Admission> {
        let mut call = self.call(&RESERVE);
        call.arg(order.id.as_str()).arg(&*order.buyer).arg(order.quantity).arg(u8::from(is_open));
        call.arg(sale.terms.per_buyer).arg(max_queued).arg((order.created_at + RESERVATION).unix_ms());
        Ok(match self.session.invoke::<String>(&call).await?.as_str() {
            "reserved" => Admission::Reserved,
            "known" => Admission::Known,
            "not_live" => Admission::NotLive,
            "buyer_limit" => Admission::BuyerLimit,
            "sold_out" => Admission::SoldOut,
            "full" => Admission::QueueFull,
            _ => Admission::Missing,
        })
    }

    /// Tells the gate what Postgres has committed.
    pub async fn apply(&self, order: &Order) -> RedisResult<()> {
        let units = if order.status.is_released() { 0 } else { order.quantity };
        let mut call = self.call(&APPLY);
        call.arg(order.id.as_str()).arg(order.version).arg(units);
        self.session.invoke(call.arg(u8::from(order.status == OrderStatus::Pending)).arg(&*order.buyer)).await
    }

    /// Gives back a reservation's units, unless the gate has heard that its order was committed.
    pub async fn drop_reservation(&self, order: &Id) -> RedisResult<()> {
        self.session.invoke(self.call(&APPLY).arg(order.as_str()).arg(0).arg(0).arg(0).arg("")).await
    }

    pub async fn overdue_reservations(&self, now: Timestamp) -> RedisResult<Vec<Id>> {
        let mut range = redis::cmd("ZRANGEBYSCORE");
        range.arg(&self.reservations).arg(0).arg(now.unix_ms()).arg("LIMIT").arg(0).arg(1000);
        Ok(self.session.query::<Vec<String>>(&range).await?.iter().filter_map(|id| id.parse().ok()).collect())
    }

    /// Gives a name for [`Self::finish_build`]. A gate of another database, or from before a restore, is replaced.
    pub async fn begin_build(&self, installation: &Installation, sale: &Sale, now: Timestamp) -> RedisResult<String> {
        let mut call = self.call(&BEGIN);
        call.arg(format!("{}:{}", installation.id, installation.first_version)).arg(Id::generate().as_str());
        call.arg(sale.terms.initial_stock).arg((sale.terms.ends_at.since(now) + KEEP_AFTER_END).as_secs());
        self.session.invoke(&call).await
    }

    /// False if Redis lost the gate while it was being built.
    pub async fn finish_build(&self, name: &str) -> RedisResult<bool> {
        self.session.invoke(self.call(&FLAG).arg("ready").arg(name)).await
    }

    pub async fn cancel(&self) -> RedisResult<()> {
        self.session.invoke(self.call(&FLAG).arg("cancelled").arg("")).await
    }

    pub async fn discard(&self) -> RedisResult<()> {
        self.session.query(redis::cmd("UNLINK").arg(&self.key).arg(&self.reservations)).await
    }

    /// The stock and the number of reservations, if the gate is ready.
    pub async fn counters(&self) -> RedisResult<Option<(i64, u64)>> {
        let (ready, stock): (Option<u8>, Option<i64>) =
            self.session.query(redis::cmd("HMGET").arg(&self.key).arg("ready").arg("stock")).await?;
        let reserved = self.session.query(redis::cmd("ZCARD").arg(&self.reservations)).await?;
        Ok(ready.and(stock).map(|stock| (stock, reserved)))
    }
}
