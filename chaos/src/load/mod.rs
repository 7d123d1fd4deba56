//! The sellers, buyers, watchers and webhook receiver, who all write down what they are told.

pub mod api;
mod bidders;
pub mod duel;
mod flash_sales;
mod lots;
mod poller;
mod stream;
mod watcher;
mod webhooks;

use std::{
    sync::{Arc, atomic::AtomicU32},
    time::Duration,
};

use anyhow::Context;
use api::Api;
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use serde_json::json;
use tokio::time::{Interval, MissedTickBehavior, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Options, audit::evidence::Clients};

const BUYERS: u32 = 60;
const START_DEADLINE: Duration = Duration::from_secs(120);

pub struct Load {
    pub api: Api,
    pub record: Mutex<Clients>,
    /// Requests that never got a definite answer, or a staff request that was refused.
    pub failures: Mutex<Vec<String>>,
    /// When the database's clock was last wrong. It is in the future while it still is.
    pub clock_wrong_until: Mutex<i64>,
    market: Mutex<lots::Market>,
    duels: AtomicU32,
    /// Ends selling, bidding and buying.
    closing: CancellationToken,
    requests: TaskTracker,
    /// Ends the watchers and the webhook receiver too.
    pub ended: CancellationToken,
}

impl Load {
    /// Returns once bids and purchases are getting through, and leaves the load running. The long lots last for `span`.
    pub async fn start(api: Api, options: &Options, span: Duration) -> anyhow::Result<Arc<Self>> {
        let ended = CancellationToken::new();
        let (record, failures, clock_wrong_until, market, duels) = Default::default();
        let load = Arc::new(Self {
            api,
            record,
            failures,
            clock_wrong_until,
            market,
            duels,
            closing: ended.child_token(),
            requests: TaskTracker::new(),
            ended,
        });
        webhooks::receive(&load).await?;
        for buyer in (0..BUYERS).map(buyer_name) {
            let card = json!({ "customer": "cus_chaos", "payment_method": "pm_card_visa" });
            load.api.as_staff(Method::PUT, &format!("/v1/buyers/{buyer}/payment-method"), Some(card)).await?;
        }

        let mut seeds = StdRng::seed_from_u64(options.seed);
        let mut dice = || StdRng::from_rng(&mut seeds);
        lots::open(&load, span, dice()).await?;
        load.until_closing(bidders::bid(load.clone(), options.bids_per_second, dice()));
        load.until_closing(flash_sales::hold(load.clone(), dice()));
        for number in 0..options.watchers {
            tokio::spawn(load.ended.clone().run_until_cancelled_owned(watcher::watch(load.clone(), number, dice())));
        }
        let under_way = timeout(START_DEADLINE, load.under_way(options.bids_per_second as usize)).await;
        under_way.with_context(|| {
            format!("the unharmed fleet took too few bids or purchases: {:?}", load.failures.lock())
        })?;
        Ok(load)
    }

    /// A slow machine spends its first seconds on handshakes. Faults that began then could leave nothing to audit.
    async fn under_way(&self, bids: usize) {
        let mut ticks = every(Duration::from_millis(50));
        loop {
            ticks.tick().await;
            let record = self.record.lock();
            let accepted = record.bids.iter().filter(|bid| bid.answer.is_ok()).count();
            if accepted >= bids && record.purchases.iter().any(|purchase| purchase.answer.is_ok()) {
                return;
            }
        }
    }

    /// Starts no more requests, and waits for the answers to those that were sent.
    pub async fn close(&self) {
        self.closing.cancel();
        self.requests.close();
        self.requests.wait().await;
    }

    fn until_closing(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.requests.spawn(self.closing.clone().run_until_cancelled_owned(work));
    }

    /// Runs a request to its end, however long the fleet takes to answer.
    fn send(self: &Arc<Self>, request: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        let load = self.clone();
        self.requests.spawn(self.ended.clone().run_until_cancelled_owned(async move {
            if let Err(error) = request.await {
                load.failures.lock().push(format!("{error:#}"));
            }
        }));
    }
}

fn buyer_name(number: u32) -> String {
    format!("buyer-{number}")
}

fn any_buyer(dice: &mut StdRng) -> String {
    buyer_name(dice.random_range(0..BUYERS))
}

fn every(period: Duration) -> Interval {
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}
