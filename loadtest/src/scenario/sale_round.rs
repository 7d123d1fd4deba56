//! One flash sale in one mode: buyers in a closed loop, each timed from the moment of ordering.

use std::cell::RefCell;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use super::progress::showing;
use crate::drive::Driven;
use crate::drive::buyer::Buyer;
use crate::measure::clock::{self, MILLISECOND, Micros};
use crate::measure::{Counts, Latency, Outcome};
use crate::options::{Mode, SaleOptions};
use crate::report::grouped;

const CHECK_EVERY: Micros = 10 * MILLISECOND;
/// Buyers make their first orders evenly over this time, so that a closed loop does not march in step.
const ARRIVAL: Duration = Duration::from_secs(1);
/// A buyer whose request failed waits this long, as `Retry-After` would have it.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RoundResult {
    pub driven: Driven,
    /// From ordering to knowing the result.
    pub fulfilment: Latency,
    /// Accepted orders by the status that their buyers last saw.
    pub results: Counts,
}

pub struct Round<'a> {
    pub options: &'a SaleOptions,
    pub mode: Mode,
    pub sale: &'a str,
    pub stop: &'a CancellationToken,
}

impl Round<'_> {
    pub async fn run(&self, buyers: &mut [Buyer]) -> RoundResult {
        let (start, result) = (clock::now(), RefCell::default());
        let shop = async |(number, buyer)| {
            tokio::time::sleep(ARRIVAL * number / self.options.buyers).await;
            self.shop(buyer, start, &result).await;
        };
        let shopping: FuturesUnordered<_> = (0..).zip(buyers).map(shop).collect();
        let status = || {
            let RoundResult { driven: Driven { requests, .. }, results, .. } = &*result.borrow();
            let [tried, ordered, confirmed] =
                [requests.planned, requests.accepted, results.of("confirmed")].map(grouped);
            let (mode, seconds) = (self.mode.name(), clock::to_seconds(clock::now() - start));
            format!("{mode}, {seconds:.0} s: {tried} tried, {ordered} ordered, {confirmed} confirmed")
        };
        tokio::select! {
            () = showing(status, shopping.collect::<()>()) => {}
            () = watch_own_lag(&result) => {}
        }
        let mut result = result.into_inner();
        result.driven.requests.unsettled =
            result.results.total() - result.results.of("confirmed") - result.results.of("declined");
        let longest = if self.options.attempts.is_some() { f64::MAX } else { self.options.seconds };
        result.driven.requests.seconds = clock::to_seconds(clock::now() - start).min(longest);
        result
    }

    /// The number of the next attempt, if there is to be one.
    fn next_attempt(&self, start: Micros, result: &RefCell<RoundResult>) -> Option<u64> {
        let planned = &mut result.borrow_mut().driven.requests.planned;
        let elapsed = clock::to_seconds(clock::now() - start);
        let done = self.options.attempts.map_or(elapsed >= self.options.seconds, |most| *planned >= most);
        (!done && !self.stop.is_cancelled()).then(|| {
            *planned += 1;
            *planned
        })
    }

    async fn shop(&self, buyer: &mut Buyer, start: Micros, result: &RefCell<RoundResult>) {
        let patience = Duration::from_secs_f64(self.options.run.settle_seconds);
        while let Some(attempt) = self.next_attempt(start, result) {
            let asked = clock::now();
            let outcome = buyer.order(self.sale, &format!("{}-{attempt}", self.sale), self.mode).await;
            result.borrow_mut().driven.note(&outcome, start, asked);
            match outcome {
                Outcome::Accepted(order) => {
                    let order = tokio::time::timeout(patience, buyer.result_of(order)).await;
                    let (result, now) = (&mut *result.borrow_mut(), clock::now());
                    result.results.add(order.as_ref().map_or("undecided", |order| &order.status), 1);
                    result.fulfilment.record(now - asked);
                    let second = result.driven.timeline.at(now - start);
                    second.slowest_delivery_us = second.slowest_delivery_us.max(now - asked);
                }
                Outcome::Refused(_) => {}
                Outcome::Failed(_) => tokio::time::sleep(PAUSE_AFTER_FAILURE).await,
            }
        }
    }
}

/// A closed loop has no plan to fall behind, so a timer among the buyers shows how long they wait for the CPU.
async fn watch_own_lag(result: &RefCell<RoundResult>) {
    for due in (clock::now()..).step_by(CHECK_EVERY as usize) {
        clock::sleep_until(due).await;
        result.borrow_mut().driven.send_lag.record(clock::now().saturating_sub(due));
    }
}
