//! The `outcry` binary.

mod command_line;
mod data_dir;
mod dev;
mod logs;
mod serve;
mod token;

use std::io::Write;
use std::process::ExitCode;

use outcry_shared::service::shutdown;
use tokio::runtime::Builder;

use command_line::{Cli, Command};

/// With the system's allocator, a sixth of a bid's time in the bid API went to `malloc` and `free`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As for a bad flag. It keeps a load test that could not run apart from one that failed.
const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let cli = match Cli::from_arguments() {
        Ok(cli) => cli,
        Err(error) => return report(&error, COULD_NOT_RUN),
    };
    cli.logs.install();
    let is_load_test = matches!(cli.command, Command::Loadtest(_));
    let mut builder = if is_load_test { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let outcome =
        builder.enable_all().build().map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli.command)));
    outcome.unwrap_or_else(|error| report(&error, if is_load_test { COULD_NOT_RUN } else { 1 }))
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Dev(options) => dev::run(options, shutdown::on_signal()?).await?,
        Command::Serve(options) => serve::run(options, shutdown::on_signal()?).await?,
        Command::Gateway(options) => outcry_gateway::run(options, shutdown::on_signal()?).await?,
        Command::BidApi(options) => outcry_bid_api::run(options, shutdown::on_signal()?).await?,
        Command::Token(options) => println!("{}", options.sign()?),
        Command::Loadtest(options) => return outcry_loadtest::run(options, shutdown::on_signal()?).await,
        Command::LiftVersions(options) => println!("{}", outcry_bid_api::lift_versions(&options).await?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::definition(), "outcry", &mut script);
            std::io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn report(error: &anyhow::Error, status: u8) -> ExitCode {
    eprintln!("error: {error:#}");
    ExitCode::from(status)
}
