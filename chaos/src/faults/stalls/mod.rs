//! Stalls: faults in which every process lives, or keeps coming back, and still cannot work.
//!
//! Nothing else is broken meanwhile, so the stall is what fails any bid, and the auditor need excuse none.

mod database;
mod redis;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use database::Database;
pub use database::{install_clock, install_disk};
use futures::future::try_join_all;
use outcry_deploy::{BID_APIS, Node};
pub(super) use redis::RedisMemory;
use reqwest::Method;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::Saboteur;
use crate::{
    audit::evidence::{Leap, Stall, StallKind},
    load::{Load, duel::Duel},
    now_ms,
};

const LEAP_MS: i64 = 24 * 3_600_000;
/// For the whole of one stall, from waiting for a working fleet to having one again.
const DEADLINE: Duration = Duration::from_secs(180);
/// A stall that begins with less than this left of its duel is repeated, as the rival may have had no time to bid.
const LEAST_TIME_TO_BID_MS: i64 = 2_000;
/// How long a bid API in a crash loop is ready, well short of the 2 seconds after which its proofs count.
const SHORT_LIFE: Duration = Duration::from_millis(200);
const RESTART_DELAY: Duration = Duration::from_millis(1_200);

impl Saboteur {
    /// An error may leave the fleet stalled, so the round cannot go on.
    pub async fn stall(&self, kind: StallKind, lasts: Duration, load: &Arc<Load>) -> anyhow::Result<()> {
        let attempts = async {
            let database = Database::connect(&self.database_url).await?;
            database.until_bids_are_taken().await?;
            loop {
                let duel = Duel::open(load).await?;
                let began = self.stall_once(kind, lasts, &database, &duel, load).await?;
                if duel.ends_at - began >= LEAST_TIME_TO_BID_MS {
                    return anyhow::Ok(());
                }
            }
        };
        let outcome = timeout(DEADLINE, attempts).await.context("the fleet did not come back to work").flatten();
        outcome.with_context(|| format!("{}: see faults.log", kind.name()))
    }

    /// Gives the time at which it began.
    async fn stall_once(
        &self,
        kind: StallKind,
        lasts: Duration,
        database: &Database,
        duel: &Duel,
        load: &Arc<Load>,
    ) -> anyhow::Result<i64> {
        self.log(format_args!("{} for {lasts:?}, as {} ends", kind.name(), duel.lot))?;
        let asked = now_ms();
        self.begin(kind, database, load).await?;
        let began = now_ms();
        let bites = tokio::select! {
            bites = self.keep_up(kind, lasts, database) => bites?,
            never = duel.keep_outbidding(load) => match never {},
        };
        let ended = if kind == StallKind::ClockLeap {
            self.end_leap(asked, database, load).await?
        } else {
            let ended = now_ms();
            self.repair(kind, database).await?;
            ended
        };
        self.log(format_args!("{} is over, after {bites} {}", kind.name(), kind.bite()))?;
        self.record.lock().stalls.push(Stall { kind, during: began..ended, duel: duel.lot.clone(), bites });
        database.until_bids_are_taken().await?;
        duel.outbid(load);
        Ok(began)
    }

    async fn begin(&self, kind: StallKind, database: &Database, load: &Load) -> anyhow::Result<()> {
        match kind {
            StallKind::FullDisk => database.set_disk_full(true).await,
            StallKind::NoConnections => database.take_connections().await,
            StallKind::LockedTable => database.lock_bids().await,
            StallKind::FullRedis => self.redis.set_full(true).await,
            StallKind::ClockLeap => {
                *load.clock_wrong_until.lock() = i64::MAX;
                database.set_clock_ahead(LEAP_MS).await
            }
            StallKind::CrashLoop => {
                let kills = BID_APIS.map(async |node| self.victims[&node].lock().await.kill().await);
                try_join_all(kills).await.map(drop)
            }
        }
    }

    /// Counts the times that the stall bit, as [`StallKind::bite`] names them.
    async fn keep_up(&self, kind: StallKind, lasts: Duration, database: &Database) -> anyhow::Result<usize> {
        let in_postgres_log = async |phrase| {
            let mut postgres = self.victims[&Node::Postgres].lock().await;
            let before = postgres.process().log().matches(phrase).count();
            sleep(lasts).await;
            Ok(postgres.process().log().matches(phrase).count() - before)
        };
        match kind {
            StallKind::FullDisk => in_postgres_log("No space left on device").await,
            StallKind::NoConnections => in_postgres_log("too many connections").await,
            StallKind::LockedTable => database.count_waits_for_bids(lasts).await,
            StallKind::FullRedis => {
                let before = self.redis.refused_writes().await?;
                sleep(lasts).await;
                Ok(self.redis.refused_writes().await? - before)
            }
            StallKind::ClockLeap => {
                let leapt = now_ms() + LEAP_MS;
                sleep(lasts).await;
                database.until_all_report_since(leapt).await
            }
            StallKind::CrashLoop => {
                Ok(try_join_all(BID_APIS.map(|node| self.crash_again_and_again(node, lasts))).await?.iter().sum())
            }
        }
    }

    async fn repair(&self, kind: StallKind, database: &Database) -> anyhow::Result<()> {
        match kind {
            StallKind::FullDisk => database.set_disk_full(false).await,
            StallKind::NoConnections => database.give_back_connections().await,
            StallKind::LockedTable => database.unlock_bids().await,
            StallKind::FullRedis => self.redis.set_full(false).await,
            StallKind::ClockLeap => database.set_clock_ahead(0).await,
            StallKind::CrashLoop => {
                let starts =
                    BID_APIS.map(async |node| self.start(node, &mut *self.victims[&node].lock().await, false).await);
                try_join_all(starts).await.map(drop)
            }
        }
    }

    /// Gives the number of lives, and leaves the process dead.
    async fn crash_again_and_again(&self, node: Node, lasts: Duration) -> anyhow::Result<usize> {
        let (mut victim, began, mut lives) = (self.victims[&node].lock().await, Instant::now(), 0);
        sleep(RESTART_DELAY).await;
        while began.elapsed() < lasts {
            victim.start(false).await?;
            sleep(SHORT_LIFE).await;
            victim.kill().await?;
            lives += 1;
            sleep(RESTART_DELAY).await;
        }
        Ok(lives)
    }

    /// Does as an admin must: sets the clock right, and then releases the hold. Gives the time of asking for that.
    async fn end_leap(&self, leapt_at: i64, database: &Database, load: &Load) -> anyhow::Result<i64> {
        self.repair(StallKind::ClockLeap, database).await?;
        let set_right_at = now_ms();
        *load.clock_wrong_until.lock() = set_right_at;
        // Going back is a leap too, and a bid API that saw it only after the release would hold closing again.
        database.until_all_report_since(set_right_at).await?;
        let (asked, release) = (now_ms(), json!({ "held": false, "reason": "The clock is right again" }));
        load.api.as_staff(Method::PUT, "/v1/closing", Some(release)).await?;
        // Each bid API learns of the release as it reports.
        database.until_all_report_since(now_ms()).await?;
        let leap = Leap { by_ms: LEAP_MS, during: leapt_at..set_right_at, released_at: now_ms() };
        self.record.lock().leaps.push(leap);
        Ok(asked)
    }
}
