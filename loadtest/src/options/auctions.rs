//! The flags of the auction scenarios.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use clap::value_parser;
use outcry_shared::wire::{Id, MAX_IDS_PER_CONNECTION};
use serde::Serialize;

use super::RunOptions;
use super::values::{above_zero, percent, rate, seconds, zero_or_more};
use crate::crowd::{Group, Share, Transport};
use crate::measure::clock;

/// Leaves room in a lot's id for its number.
const MAX_RUN_ID_CHARS: usize = 40;

#[derive(Clone, clap::Args)]
pub struct AuctionOptions {
    #[command(flatten, next_help_heading = "Load")]
    pub workload: Workload,

    /// Fail if the 99th percentile from bid to screen is slower. Pollers get their interval and a second more
    #[arg(long, default_value = "1000", value_name = "MS", value_parser = zero_or_more, help_heading = "Thresholds")]
    pub max_screen_p99_ms: f64,
    /// Fail if any watcher learns of a close later than this after the lot's end
    #[arg(long, default_value = "2000", value_name = "MS", value_parser = zero_or_more, help_heading = "Thresholds")]
    pub max_close_ms: f64,
    /// Fail if any watcher takes longer to come back from a storm
    #[arg(long, default_value = "10000", value_name = "MS", value_parser = zero_or_more, help_heading = "Thresholds")]
    pub max_recovery_ms: f64,
    /// Fail if the 99th percentile of joins, up to the first state, is slower. A storm's do not count
    #[arg(long, default_value = "5000", value_name = "MS", value_parser = zero_or_more, help_heading = "Thresholds")]
    pub max_join_p99_ms: f64,
    /// Fail if the rules refuse more bids than this. Bids that overtake each other make a few too low
    #[arg(long, default_value = "50", value_name = "PERCENT", value_parser = percent, help_heading = "Thresholds")]
    pub max_refused_percent: f64,
    /// Fail if more connections are lost. A storm's and a slow reader's do not count
    #[arg(long, default_value_t = 0, value_name = "N", help_heading = "Thresholds")]
    pub max_dropped: u64,

    #[command(flatten)]
    pub run: RunOptions,
    /// Renew the servers' certificate in place as the bids begin. Nobody may be dropped for it [default: off]
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new(), help_heading = "Private stack")]
    pub renew_certificate: bool,

    /// Processes that play the crowd [default: by the open-file limit and the cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=256), help_heading = "Generator")]
    pub processes: Option<u32>,
    /// A local address for watchers to connect from (repeatable) [default: as many as a loopback target needs]
    #[arg(long, value_name = "IP", value_delimiter = ',', help_heading = "Generator")]
    pub source_address: Vec<IpAddr>,
    /// New watchers a second, before the bids begin
    #[arg(long, default_value = "4000", value_name = "N", value_parser = above_zero, help_heading = "Generator")]
    pub join_rate: f64,
    /// A bid that is due while this many are unanswered is counted as never sent
    #[arg(long, default_value_t = 2000, value_name = "N", help_heading = "Generator")]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    pub max_in_flight: u32,

    /// How many machines share this run. Sizes and rates are the whole run's
    #[arg(long, default_value_t = 1, value_name = "N", help_heading = "Across machines")]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    pub shards: u32,
    /// Which of them this is, from 0 [default: JOB_COMPLETION_INDEX, which an Indexed Job sets]
    #[arg(long, value_name = "N", help_heading = "Across machines")]
    pub shard: Option<u32>,
    /// A name that is new to the target and the same on every shard. Lots are in this group [default: random]
    #[arg(long, value_name = "ID", help_heading = "Across machines")]
    pub run_id: Option<Id>,
}

#[derive(Clone, Debug, Serialize, clap::Args)]
pub struct Workload {
    /// Connections that watch. Lots that end together get as many more as it takes to watch them all
    #[arg(long, default_value_t = 4000, value_name = "N", value_parser = value_parser!(u32).range(..=100_000_000))]
    pub watchers: u32,
    /// Auctions to create
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub lots: u32,
    /// Lots on each connection
    #[arg(long, default_value_t = 1, value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_IDS_PER_CONNECTION as i64))]
    pub lots_per_watcher: u32,
    /// Bids a second over all lots, sent on time whether or not earlier ones were answered
    #[arg(long, default_value = "30", value_name = "N", value_parser = rate)]
    pub bid_rate: f64,
    /// Different buyers that the bids come from
    #[arg(long, default_value_t = 1000, value_name = "N", value_parser = value_parser!(u32).range(2..=1_000_000))]
    pub bidders: u32,
    /// How long bids are sent
    #[arg(long, default_value = "20", value_name = "SECONDS", value_parser = seconds)]
    pub seconds: f64,
    /// When the lots end
    #[arg(long, value_enum, default_value = "extending", ignore_case = true)]
    pub ending: Ending,
    /// Which lot each bid goes to. Lots that end one after another or together have their own order
    #[arg(long, value_enum, default_value = "random", ignore_case = true)]
    pub spread: Spread,
    /// What happens to every connection halfway through
    #[arg(long, value_enum, default_value = "none", ignore_case = true)]
    pub storm: Storm,
    /// Share of the watchers on SSE. Those on no other transport use WebSocket
    #[arg(long, default_value = "0", value_name = "PERCENT", value_parser = percent)]
    pub sse_percent: f64,
    /// Share of the watchers that poll
    #[arg(long, default_value = "0", value_name = "PERCENT", value_parser = percent)]
    pub poll_percent: f64,
    /// Time between one watcher's polls
    #[arg(long, default_value = "3", value_name = "SECONDS", value_parser = seconds)]
    pub poll_seconds: f64,
    /// Share of the watchers that have a WebSocket and seldom read it
    #[arg(long, default_value = "0", value_name = "PERCENT", value_parser = percent)]
    pub slow_percent: f64,
    /// Time between a slow reader's reads
    #[arg(long, default_value = "10", value_name = "SECONDS", value_parser = seconds)]
    pub slow_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// After the run, and bids do not move the end
    Later,
    /// After the run, and inside the soft close, so bids move the end about once a second
    Extending,
    /// One after another during the run, with a short soft close
    Staggered,
    /// All in the same second, just after the last bid
    Together,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Spread {
    /// Any lot, so some bids come during their watchers' rest
    Random,
    /// Each lot in turn, so with enough lots every one is quiet
    Even,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Storm {
    None,
    /// Every watcher hangs up and comes straight back
    HangUp,
    /// The private stack's gateways are killed and started again
    Restart,
    /// `restart` on a private stack, `hang-up` on a target
    Auto,
}

impl AuctionOptions {
    /// This machine's share of the run, once the flags are seen to agree.
    pub(crate) fn check(&self) -> anyhow::Result<Share> {
        let Workload { sse_percent, poll_percent, slow_percent, storm, .. } = self.workload;
        let (has_target, shares) = (self.run.gateway_url.is_some(), sse_percent + poll_percent + slow_percent);
        ensure!(shares <= 100.0, "--sse-percent, --poll-percent and --slow-percent add up to {shares}, over 100");
        ensure!(storm != Storm::Restart || !has_target, "only a private stack can be restarted: use --storm hang-up");
        let has_own_certificate = !has_target && !self.run.stack.no_tls;
        ensure!(!self.renew_certificate || has_own_certificate, "--renew-certificate needs a private stack with TLS");
        let short = self.run_id.as_ref().is_none_or(|id| id.as_str().len() <= MAX_RUN_ID_CHARS);
        ensure!(short, "--run-id has over {MAX_RUN_ID_CHARS} characters");
        ensure!(self.shards == 1 || has_target && self.run_id.is_some(), "--shards needs --gateway-url and --run-id");
        let from_job = || std::env::var("JOB_COMPLETION_INDEX").ok()?.parse().ok();
        let index = self.shard.or_else(|| if self.shards == 1 { Some(0) } else { from_job() });
        let index = index.context("--shards needs --shard, or JOB_COMPLETION_INDEX from an Indexed Job")?;
        ensure!(index < self.shards, "--shard counts from 0, so {index} is not one of {} shards", self.shards);
        Ok(Share { index, count: self.shards })
    }
}

impl Workload {
    /// The slowest close is what such a run is about, and an unwatched one cannot be timed.
    pub(crate) fn watch_every_close(&mut self) {
        if self.ending == Ending::Together && self.watchers > 0 {
            self.watchers = self.watchers.max(self.lots.div_ceil(self.lots_per_watcher));
        }
    }

    pub(crate) fn groups(&self) -> Vec<Group> {
        let kinds = [
            ("slow", self.slow_percent, Transport::WebSocket, Some(clock::from_seconds(self.slow_seconds))),
            ("poll", self.poll_percent, Transport::Poll { every: clock::from_seconds(self.poll_seconds) }, None),
            ("sse", self.sse_percent, Transport::Sse, None),
            ("websocket", 100.0, Transport::WebSocket, None),
        ];
        let (mut percent_so_far, mut placed) = (0.0, 0);
        let groups = kinds.map(|(name, percent, transport, reads_every)| {
            percent_so_far = f64::min(percent_so_far + percent, 100.0);
            let watchers = (f64::from(self.watchers) * percent_so_far / 100.0).round() as u32 - placed;
            placed += watchers;
            let (name, lots, lots_each) = (name.to_owned(), 0..self.lots, self.lots_per_watcher);
            Group { name, watchers, lots, lots_each, transport, reads_every }
        });
        groups.into_iter().filter(|group| group.watchers > 0).collect()
    }
}
