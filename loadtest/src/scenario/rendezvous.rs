//! Lets a run's shards agree on a moment with nothing between them but the bid API.
//!
//! Each shard creates an empty lot whose end says when it arrived, and waits to see everyone else's.

use std::time::Duration;

use anyhow::{Context, ensure};
use outcry_shared::wire::{AuctionState, Timestamp};
use tokio::time::{Instant, sleep};

use super::lots::lot_terms;
use crate::crowd::Share;
use crate::drive::{Api, ServerClock};

const PATIENCE: Duration = Duration::from_secs(600);
const ASK_EVERY: Duration = Duration::from_millis(200);
/// Time for every shard to learn of the last arrival.
const NOTICE: Duration = Duration::from_secs(1);

pub struct Rendezvous {
    pub api: Api,
    pub clock: ServerClock,
    pub run_id: String,
    pub share: Share,
}

impl Rendezvous {
    /// Waits until every shard has reached `stage`. All get the same time, which is about to come.
    pub async fn meet(&self, stage: &str) -> anyhow::Result<Timestamp> {
        if self.share.count == 1 {
            return Ok(self.clock.now());
        }
        let group = format!("{}-{stage}", self.run_id);
        let marker = lot_terms(&format!("{group}-{}", self.share.index), &group, self.clock.now() + PATIENCE, None);
        let created = self.api.create("auctions", &marker).await;
        created.context("cannot announce this shard. Is --run-id new to the target, and --shard unique?")?;
        let began = Instant::now();
        loop {
            let markers: Vec<AuctionState> = self.api.list("auctions", &[("group", &group), ("view", "state")]).await?;
            let (arrived, shards) = (markers.len(), self.share.count as usize);
            if let Some(last) = markers.iter().map(|marker| marker.ends_at).max().filter(|_| arrived >= shards) {
                return Ok(Timestamp::from_unix_ms(last.unix_ms() - PATIENCE.as_millis() as i64) + NOTICE);
            }
            ensure!(began.elapsed() < PATIENCE, "only {arrived} of {shards} shards were {stage} after {PATIENCE:?}");
            sleep(ASK_EVERY).await;
        }
    }
}
