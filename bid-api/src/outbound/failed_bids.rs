//! Failed bids, passed through Redis by a bid API that cannot reach Postgres to one that can.

use std::collections::HashMap;

use outcry_shared::{service::redis::Session, wire::Id};

use crate::rules::outage::FailedBids;

/// Nobody takes them while no bid API reaches Postgres, and that outage makes up for them.
const MAX_REPORTS: usize = 100;
const KEEP_SECONDS: u32 = 30;

pub type Report = HashMap<Id, FailedBids>;

fn key(redis: &Session) -> String {
    format!("{}:failed-bids", redis.names().prefix())
}

pub async fn leave(redis: &Session, report: &Report) -> anyhow::Result<()> {
    let key = key(redis);
    redis.query::<()>(redis::cmd("LPUSH").arg(&key).arg(serde_json::to_vec(report)?)).await?;
    redis.query::<()>(redis::cmd("LTRIM").arg(&key).arg(0).arg(MAX_REPORTS - 1)).await?;
    Ok(redis.query(redis::cmd("EXPIRE").arg(&key).arg(KEEP_SECONDS)).await?)
}

pub async fn take(redis: &Session) -> anyhow::Result<Option<Report>> {
    let report: Option<Vec<u8>> = redis.query(redis::cmd("RPOP").arg(key(redis))).await?;
    Ok(report.map(|json| serde_json::from_slice(&json)).transpose()?)
}
