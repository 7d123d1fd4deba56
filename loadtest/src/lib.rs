//! Outcry's load tester: `scenario` → `drive` and `crowd` → `measure` → `report`.
//!
//! The crowd and the open loop know nothing of Outcry, so a program can point them at another server:
//! see [`crowd::Dialect`] and [`drive::OpenLoop`].

mod capacity;
pub mod crowd;
pub mod drive;
pub mod measure;
pub mod options;
mod plan;
pub mod report;
pub mod scenario;
pub mod site;
pub mod tls;

use std::process::ExitCode;

use tokio_util::sync::CancellationToken;

use options::Command;
pub use options::{Options, with_config_file};

/// Runs `outcry loadtest`. This program must be `outcry`, which it runs again for servers and workers.
/// Cores are chosen for the calling thread, so it wants a runtime with only that thread.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<ExitCode> {
    let outcry = std::env::current_exe()?;
    let (report, output) = match options.command {
        Command::Run(mut scenario) => {
            let output = scenario.run_options().output.clone();
            output.check()?;
            (scenario::run(scenario, &outcry, &stop).await?, output)
        }
        Command::Merge(options) => (report::merge(report::read_reports(&options.reports)?)?, options.output),
        Command::Capacity(options) => return Ok(capacity::run(options, &outcry, &stop).await?.exit_code()),
        Command::Plan(options) => return plan::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Worker => return crowd::serve_as_worker().map(|()| ExitCode::SUCCESS),
    };
    output.write_report(&report)?;
    Ok(report.judge().verdict.exit_code())
}
