//! After a database is restored from a backup.

use std::{fmt, time::Duration};

use anyhow::Context;
use outcry_shared::service::redis::{RedisLink, RedisOptions};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{
    actions::{closing_hold, republish::republish},
    rules::closing_hold::HoldCause,
    store::{DatabaseOptions, Store},
};

const REDIS_DEADLINE: Duration = Duration::from_secs(10);

/// Lift versions after restoring a backup, so that watchers leave the states that were lost, and hold closing.
/// Stop every bid API first
#[derive(Clone, clap::Parser)]
pub struct LiftOptions {
    #[command(flatten)]
    pub database: DatabaseOptions,

    #[command(flatten)]
    pub redis: RedisOptions,
}

/// How many of each were lifted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifted {
    pub auctions: u64,
    pub sales: u64,
    pub orders: u64,
}

impl fmt::Display for Lifted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { auctions, sales, orders } = self;
        writeln!(f, "Lifted and published. Auctions: {auctions}. Sales: {sales}. Orders: {orders}.")?;
        write!(f, r#"Closing is held until an admin sends {{"held":false}} to PUT /v1/closing."#)
    }
}

/// Redis and watchers hold versions that the restored database has yet to reach, and would ignore it until it did.
/// This holds closing, lifts its versions above theirs and publishes them. It is safe to repeat.
pub async fn lift_versions(options: &LiftOptions) -> anyhow::Result<Lifted> {
    let store = Store::new(&options.database)?;
    let stop = CancellationToken::new();
    let _stop_link = stop.clone().drop_guard();
    let redis = RedisLink::start(&options.redis, None, stop)?;
    let session =
        timeout(REDIS_DEADLINE, redis.connected()).await.context("cannot reach Redis; nothing was changed")?;

    store.upkeep.migrate(false).await?;
    // Bids made since the backup are gone, so a close now could sell a lot to someone who had been outbid.
    closing_hold::hold(&store.upkeep, HoldCause::Restore, None, None).await?;
    let [auctions, sales, orders] = store.upkeep.get().await?.lift_versions().await?;
    let now = store.upkeep.get().await?.now().await?;
    republish(&store.upkeep, &session, now).await.context("the versions are lifted, but publishing them failed")?;
    Ok(Lifted { auctions, sales, orders })
}
