//! A run's lots: their terms, their ends, and which one each bid goes to.

use std::time::Duration;

use anyhow::Context;
use outcry_shared::wire::{AuctionState, Timestamp};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};

use crate::crowd::Share;
use crate::drive::Api;
use crate::drive::bids::{INCREMENT, STARTING_PRICE};
use crate::options::{Ending, Spread, Workload};

const LOTS_PER_REQUEST: usize = 1000;
/// Lots that outlast the run end this long after it.
const AFTERLIFE_SECONDS: u64 = 600;
/// A staggered lot's soft-close window, extension and cap.
const SHORT_SOFT_CLOSE_SECONDS: u64 = 2;
/// The part of the run that passes before the first staggered lot ends.
const BEFORE_FIRST_CLOSE: f64 = 0.25;

#[derive(Clone, Debug)]
pub struct Lots {
    pub run_id: String,
    pub workload: Workload,
    /// When bids are expected to begin, on a whole second.
    pub start: Timestamp,
}

/// `soft_close` is the window, which is also the extension, and the cap. Nothing here is ever charged.
pub fn lot_terms(id: &str, group: &str, ends_at: Timestamp, soft_close: Option<(u64, u64)>) -> Value {
    let soft_close = match soft_close {
        Some((window, cap)) => json!({ "window_seconds": window, "extend_seconds": window, "cap_seconds": cap }),
        None => json!({ "window_seconds": 0 }),
    };
    json!({
        "id": id, "group": group, "title": format!("Load test {id}"), "currency": "USD", "charge": false,
        "starting_price": STARTING_PRICE, "increment": INCREMENT, "ends_at": ends_at, "soft_close": soft_close,
    })
}

impl Lots {
    pub fn id_prefix(&self) -> String {
        format!("{}-", self.run_id)
    }

    /// When the last lot closes at the latest, if lots close during the run.
    pub fn last_close(&self) -> Option<Timestamp> {
        let last = self.first_end(self.workload.lots - 1);
        match self.workload.ending {
            Ending::Later | Ending::Extending => None,
            Ending::Staggered => Some(last + Duration::from_secs(SHORT_SOFT_CLOSE_SECONDS)),
            Ending::Together => Some(last),
        }
    }

    fn first_end(&self, lot: u32) -> Timestamp {
        let Workload { seconds, lots, ending, .. } = self.workload;
        let place = f64::from(lot + 1) / f64::from(lots);
        let after_start = match ending {
            Ending::Later => seconds + AFTERLIFE_SECONDS as f64,
            Ending::Extending => seconds + AFTERLIFE_SECONDS as f64 / 2.0,
            Ending::Staggered => seconds * (BEFORE_FIRST_CLOSE + (1.0 - BEFORE_FIRST_CLOSE) * place),
            Ending::Together => seconds.ceil() + 1.0,
        };
        self.start + Duration::from_secs_f64(after_start)
    }

    pub async fn create(&self, api: &Api, share: Share) -> anyhow::Result<()> {
        // A window longer than the run puts every bid inside it, and lets no lot close for want of one.
        let long_window = (self.workload.seconds as u64 + AFTERLIFE_SECONDS).min(86_400);
        let soft_close = match self.workload.ending {
            Ending::Later | Ending::Together => None,
            Ending::Extending => Some((long_window, 2 * long_window)),
            Ending::Staggered => Some((SHORT_SOFT_CLOSE_SECONDS, SHORT_SOFT_CLOSE_SECONDS)),
        };
        let (ours, prefix): (Vec<_>, _) =
            ((0..self.workload.lots).filter(|lot| share.has(u64::from(*lot))).collect(), self.id_prefix());
        for batch in ours.chunks(LOTS_PER_REQUEST) {
            let terms = |&lot| lot_terms(&format!("{prefix}{lot}"), &self.run_id, self.first_end(lot), soft_close);
            api.create("auctions", &batch.iter().map(terms).collect()).await.context("cannot create the lots")?;
        }
        Ok(())
    }

    /// Each lot's state according to the bid API, by number.
    pub async fn read(&self, api: &Api) -> anyhow::Result<Vec<Option<AuctionState>>> {
        let (mut states, prefix) = (vec![None; self.workload.lots as usize], self.id_prefix());
        for state in api.list::<AuctionState>("auctions", &[("group", &self.run_id), ("view", "state")]).await? {
            let number = state.id.as_str().strip_prefix(&prefix).and_then(|number| number.parse::<usize>().ok());
            if let Some(place) = number.and_then(|number| states.get_mut(number)) {
                *place = Some(state);
            }
        }
        Ok(states)
    }

    /// The lot that the run's bid number `number` goes to. It is the same in every run.
    pub fn target_of(&self, number: u64) -> u32 {
        let Workload { seconds, lots, bid_rate, ending, spread, .. } = self.workload;
        let chance: f64 = SmallRng::seed_from_u64(number).random();
        let place = match ending {
            Ending::Later | Ending::Extending if spread == Spread::Random => chance,
            Ending::Later | Ending::Extending | Ending::Together => return (number % u64::from(lots)) as u32,
            // Among the lots still open, those that end soonest draw the most bids.
            Ending::Staggered => {
                let elapsed = number as f64 / bid_rate / seconds;
                let ended = ((elapsed - BEFORE_FIRST_CLOSE) / (1.0 - BEFORE_FIRST_CLOSE)).max(0.0);
                ended + (1.0 - ended) * chance * chance
            }
        };
        ((place * f64::from(lots)) as u32).min(lots - 1)
    }
}
