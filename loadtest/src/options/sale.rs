//! The flags of the flash sale scenario.

use clap::value_parser;
use serde::Serialize;

use super::RunOptions;
use super::values::{percent, seconds, zero_or_more};

#[derive(Clone, Serialize, clap::Args)]
#[command(next_help_heading = "Load")]
pub struct SaleOptions {
    /// Buyers, each of whom orders, waits for the result and orders again
    #[arg(long, default_value_t = 300, value_name = "N", value_parser = value_parser!(u32).range(1..=50_000))]
    pub buyers: u32,
    /// Units in each sale
    #[arg(long, default_value_t = 1_000_000, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub stock: u32,
    /// How long buyers go on ordering, in each mode
    #[arg(long, default_value = "20", value_name = "SECONDS", value_parser = seconds)]
    pub seconds: f64,
    /// Go on until this many purchases have been tried, however long that takes [default: go by --seconds]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub attempts: Option<u64>,
    /// How buyers learn the result. Each mode gets a sale of its own, in turn
    #[arg(long, value_enum, value_delimiter = ',', default_value = "queued,synchronous", ignore_case = true)]
    pub mode: Vec<Mode>,
    /// The Stripe customer stored for every buyer
    #[arg(long, default_value = "cus_loadtest", value_name = "ID")]
    #[serde(skip)]
    pub customer: String,
    /// The Stripe payment method stored for every buyer
    #[arg(long, default_value = "pm_card_visa", value_name = "ID")]
    #[serde(skip)]
    pub payment_method: String,

    /// How long the stand-in for Stripe takes to charge, give or take a fifth
    #[arg(long, default_value_t = 1000, value_name = "MS", help_heading = "Private stack")]
    #[arg(value_parser = value_parser!(u64).range(..=20_000))]
    pub charge_ms: u64,
    /// Share of charges that the stand-in declines
    #[arg(long, default_value = "9", value_name = "PERCENT", value_parser = percent, help_heading = "Private stack")]
    pub decline_percent: f64,

    /// Fail if the 95th percentile from purchase to result is slower
    #[arg(long, default_value = "3000", value_name = "MS", value_parser = zero_or_more, help_heading = "Thresholds")]
    #[serde(skip)]
    pub max_fulfilment_p95_ms: f64,
    /// Fail if any mode takes fewer orders a second
    #[arg(long, default_value = "0", value_name = "N", value_parser = zero_or_more, help_heading = "Thresholds")]
    #[serde(skip)]
    pub min_orders_per_second: f64,

    #[command(flatten)]
    #[serde(skip)]
    pub run: RunOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// 202 at once, and the result over a WebSocket
    Queued,
    /// `Prefer: wait`, and the result in the answer
    Synchronous,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Synchronous => "synchronous",
        }
    }
}
