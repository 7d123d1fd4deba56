//! Scenarios: each sets a site up, drives it, audits it and gives a report.

mod auctions;
mod audit;
mod costs;
mod lots;
mod progress;
mod rendezvous;
mod sale;
mod sale_round;

use std::path::Path;

use anyhow::Context;
use outcry_shared::wire::Id;
use tokio_util::sync::CancellationToken;

use crate::options::{Scenario, ScenarioOptions};
use crate::report::Report;

/// `outcry` is the binary that runs a private stack and the crowd's workers.
pub async fn run(mut scenario: Scenario, outcry: &Path, stop: &CancellationToken) -> anyhow::Result<Report> {
    let name = scenario.name();
    let mut report = match scenario.options() {
        ScenarioOptions::Auctions(options) => {
            options.workload.watch_every_close();
            auctions::run(name, options, outcry, stop).await?
        }
        ScenarioOptions::Sale(options) => sale::run(options, outcry, stop).await?,
    };
    report.interrupted = stop.is_cancelled();
    Ok(report)
}

fn new_run_id() -> String {
    format!("load-{}", &Id::generate().as_str()[..8].to_lowercase())
}

/// Before anything is measured, Ctrl-C has nothing to report.
async fn unless_stopped<T>(
    stop: &CancellationToken,
    step: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    stop.run_until_cancelled(step).await.context("interrupted before anything was measured")?
}
