use std::path::PathBuf;

use clap::value_parser;
use outcry_deploy::Front;

/// Drives bids, closes, flash sales and watchers on a local fleet, breaks it meanwhile, and audits the result
#[derive(Clone, clap::Parser)]
pub struct Options {
    /// The `outcry` program to test
    #[arg(long, value_name = "PATH")]
    pub binary: PathBuf,

    /// What the clients go through
    #[arg(long, value_name = "PROXY", default_value = "haproxy")]
    pub front: Front,

    /// Decides the faults, their times, the lots' terms and the bidders' choices [default: random]
    #[arg(long, default_value_t = rand::random::<u32>().into(), hide_default_value = true)]
    pub seed: u64,

    /// How long the kills, freezes and partitions go on. The six stalls add about a minute
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u64).range(10..=14_400))]
    pub seconds: u64,

    /// Kills, freezes and partitions, spread over that time. Rolling restarts come on top, and from five minutes up
    /// one long outage
    #[arg(long, value_name = "N", default_value_t = 36, value_parser = value_parser!(u64).range(..=100_000))]
    pub faults: u64,

    /// Of every eight, five use WebSocket, two SSE and one polls
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u64).range(1..=100_000))]
    pub watchers: u64,

    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(1..=1000))]
    pub bids_per_second: u32,

    /// After the last fault, end the leases of killed workers in the database instead of waiting them out
    #[arg(long)]
    pub skip_leases: bool,

    /// Where the journal of faults, the servers' logs, the memory samples and the report go
    #[arg(long, value_name = "DIRECTORY", default_value = "target/chaos")]
    pub output: PathBuf,
}
