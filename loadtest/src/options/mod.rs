//! The command line of `outcry loadtest`.

mod auctions;
mod file;
mod run;
mod sale;
mod values;

use std::path::PathBuf;

use clap::Arg;

pub use auctions::{AuctionOptions, Ending, Spread, Storm, Workload};
pub use file::with_config_file;
pub use run::{Output, RunOptions, StackOptions};
pub use sale::{Mode, SaleOptions};
pub(crate) use values::{above_zero, percent, zero_or_more};

use crate::capacity::CapacityOptions;
use crate::plan::PlanOptions;

#[derive(Clone, clap::Parser)]
#[command(after_help = "Exit status: 0 passed, 1 failed, 2 could not run, 3 inconclusive.")]
pub struct Options {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Run(Scenario),
    /// Raise a scenario's load until a threshold breaks
    Capacity(CapacityOptions),
    /// Size a fleet from a traffic model and measured reports
    Plan(PlanOptions),
    /// Merge the JSON reports of a run's shards, and judge the whole
    Merge(MergeOptions),
    /// Play part of a crowd for another `outcry loadtest`
    #[command(hide = true)]
    Worker,
}

// The auction scenarios are one workload with different defaults.
type Defaults = &'static [(&'static str, &'static str)];
const CATALOGUE: Defaults =
    &[("lots", "200"), ("lots_per_watcher", "10"), ("bid_rate", "400"), ("ending", "staggered")];
const BIDDING: Defaults =
    &[("watchers", "2000"), ("lots", "2000"), ("bid_rate", "700"), ("ending", "later"), ("spread", "even")];
const MASS_CLOSE: Defaults = &[
    ("watchers", "125"),
    ("lots", "25000"),
    ("lots_per_watcher", "200"),
    ("bid_rate", "1000"),
    ("seconds", "25"),
    ("ending", "together"),
];
const RECONNECT: Defaults = &[("lots", "10"), ("bid_rate", "100"), ("sse_percent", "30"), ("storm", "auto")];
const POLLING: Defaults = &[("lots", "200"), ("lots_per_watcher", "10"), ("poll_percent", "100")];

#[derive(Clone, clap::Subcommand)]
pub enum Scenario {
    /// A hot auction: a crowd watches one lot while bids keep extending it
    Auction(AuctionOptions),
    /// A catalogue whose lots close one after another, each watcher following a page of them
    #[command(mut_args(defaults(CATALOGUE)))]
    Catalogue(AuctionOptions),
    /// Peak bidding over many quiet lots, each with one watcher
    #[command(mut_args(defaults(BIDDING)))]
    Bidding(AuctionOptions),
    /// Many lots get a bid each and then end in the same second
    #[command(mut_args(defaults(MASS_CLOSE)))]
    MassClose(AuctionOptions),
    /// A reconnect storm: halfway through, every watcher loses its connection
    #[command(mut_args(defaults(RECONNECT)))]
    Reconnect(AuctionOptions),
    /// A crowd that can only poll
    #[command(mut_args(defaults(POLLING)))]
    Polling(AuctionOptions),
    /// A flash sale: buyers in a closed loop, queued and synchronous side by side
    Sale(SaleOptions),
}

#[derive(Clone, clap::Args)]
pub struct MergeOptions {
    /// Reports written with --json. A file may hold several, one to a line, among other output
    #[arg(required = true, value_name = "REPORT")]
    pub reports: Vec<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

impl Scenario {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Auction(_) => "auction",
            Self::Catalogue(_) => "catalogue",
            Self::Bidding(_) => "bidding",
            Self::MassClose(_) => "mass-close",
            Self::Reconnect(_) => "reconnect",
            Self::Polling(_) => "polling",
            Self::Sale(_) => "sale",
        }
    }

    pub(crate) fn options(&mut self) -> ScenarioOptions<'_> {
        match self {
            Self::Auction(options)
            | Self::Catalogue(options)
            | Self::Bidding(options)
            | Self::MassClose(options)
            | Self::Reconnect(options)
            | Self::Polling(options) => ScenarioOptions::Auctions(options),
            Self::Sale(options) => ScenarioOptions::Sale(options),
        }
    }

    pub(crate) fn run_options(&mut self) -> &mut RunOptions {
        match self.options() {
            ScenarioOptions::Auctions(options) => &mut options.run,
            ScenarioOptions::Sale(options) => &mut options.run,
        }
    }
}

pub(crate) enum ScenarioOptions<'a> {
    Auctions(&'a mut AuctionOptions),
    Sale(&'a mut SaleOptions),
}

fn defaults(values: Defaults) -> impl FnMut(Arg) -> Arg {
    move |flag| match values.iter().find(|(name, _)| flag.get_id() == name) {
        Some((_, value)) => flag.default_value(value),
        None => flag,
    }
}
