//! A lot that a stall could sell wrongly: one buyer leads it in its soft close, its cap is far off, and a rival bids more.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use super::{Load, bidders, buyer_name, every, lots};
use crate::{audit::evidence::Lot, now_ms};

const SOFT_CLOSE_MS: i64 = 3_000;
const RIVAL_BIDS_EVERY: Duration = Duration::from_millis(400);
const LEADERS_MAXIMUM: i64 = 200;
const RIVALS_STEP: i64 = 100;

pub struct Duel {
    pub lot: String,
    /// As the leader's bid left it.
    pub ends_at: i64,
    last_amount: AtomicI64,
}

impl Duel {
    /// Lists lots until the leader's bid on one is in time.
    pub async fn open(load: &Arc<Load>) -> anyhow::Result<Self> {
        loop {
            let lot = format!("lot-duel-{}", load.duels.fetch_add(1, Ordering::Relaxed));
            let terms = Lot {
                starting_price: 100,
                tiers: vec![(0, 10)],
                ends_at: now_ms() + SOFT_CLOSE_MS,
                window_ms: SOFT_CLOSE_MS,
                extend_ms: SOFT_CLOSE_MS,
                cap_ms: lots::LONG_CAP_MS,
                ..Lot::default()
            };
            if !lots::offer(load, &lot, terms, false, false).await? {
                continue;
            }
            if let Some(ends_at) = bidders::place(load, lot.clone(), buyer_name(0), LEADERS_MAXIMUM, false).await? {
                return Ok(Self { lot, ends_at, last_amount: LEADERS_MAXIMUM.into() });
            }
        }
    }

    pub async fn keep_outbidding(&self, load: &Arc<Load>) -> Infallible {
        let mut ticks = every(RIVAL_BIDS_EVERY);
        loop {
            ticks.tick().await;
            self.outbid(load);
        }
    }

    pub fn outbid(&self, load: &Arc<Load>) {
        let amount = self.last_amount.fetch_add(RIVALS_STEP, Ordering::Relaxed) + RIVALS_STEP;
        bidders::send(load, self.lot.clone(), buyer_name(1), amount, false);
    }
}
