//! The traffic to plan for, and what follows from it by arithmetic alone.

use serde::Serialize;

use crate::options::{above_zero, percent, zero_or_more};

const SECONDS_PER_DAY: f64 = 86_400.0;
const DAYS_PER_YEAR: f64 = 365.0;

#[derive(Clone, Debug, Serialize, clap::Args)]
#[command(next_help_heading = "Traffic model")]
pub struct Model {
    /// Watchers connected at the peak
    #[arg(long, default_value = "2000000", value_name = "N", value_parser = zero_or_more)]
    pub watchers: f64,
    /// Auctions that end each day
    #[arg(long, default_value = "500000", value_name = "N", value_parser = zero_or_more)]
    pub auctions_per_day: f64,
    /// Bids on an average auction
    #[arg(long, default_value = "12", value_name = "N", value_parser = zero_or_more)]
    pub bids_per_auction: f64,
    /// The peak's rate of bids over the day's average
    #[arg(long, default_value = "10", value_name = "N", value_parser = above_zero)]
    pub peak_factor: f64,
    /// Share of a day's auctions that end in the busiest minute
    #[arg(long, default_value = "5", value_name = "PERCENT", value_parser = percent)]
    pub closing_percent: f64,
    /// States sent to each watcher a second at the peak. One busy lot makes 2
    #[arg(long, default_value = "2", value_name = "N", value_parser = zero_or_more)]
    pub sends_per_watcher: f64,
    /// Watchers that one gateway is to hold
    #[arg(long, default_value = "50000", value_name = "N", value_parser = above_zero)]
    pub watchers_per_gateway: f64,
    /// Gateways to add for failures and deploys; at least one is added
    #[arg(long, default_value = "10", value_name = "PERCENT", value_parser = percent)]
    pub spare_percent: f64,
    /// How busy cores may be at the peak
    #[arg(long, default_value = "60", value_name = "PERCENT", value_parser = utilisation)]
    pub utilisation_percent: f64,
    /// Size of one row of the bid log
    #[arg(long, default_value = "100", value_name = "BYTES", value_parser = above_zero)]
    pub row_bytes: f64,
}

fn utilisation(text: &str) -> Result<f64, String> {
    percent(text).ok().filter(|share| *share >= 1.0).ok_or_else(|| "expected a number from 1 to 100".to_owned())
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Arithmetic {
    pub gateways: f64,
    pub gateways_with_spares: f64,
    pub peak_bids_per_second: f64,
    pub peak_closes_per_second: f64,
    pub peak_sends_per_second: f64,
    /// If every gateway follows every lot that changes.
    pub redis_deliveries_per_second: f64,
    pub bids_per_year: f64,
    pub log_bytes_per_year: f64,
}

impl Model {
    pub fn arithmetic(&self) -> Arithmetic {
        let gateways = (self.watchers / self.watchers_per_gateway).ceil().max(1.0);
        let gateways_with_spares = gateways + (gateways * self.spare_percent / 100.0).ceil().max(1.0);
        let bids_per_day = self.auctions_per_day * self.bids_per_auction;
        let peak_bids_per_second = bids_per_day / SECONDS_PER_DAY * self.peak_factor;
        let peak_closes_per_second = self.auctions_per_day * self.closing_percent / 100.0 / 60.0;
        Arithmetic {
            gateways,
            gateways_with_spares,
            peak_bids_per_second,
            peak_closes_per_second,
            peak_sends_per_second: self.watchers * self.sends_per_watcher,
            redis_deliveries_per_second: (peak_bids_per_second + peak_closes_per_second) * gateways_with_spares,
            bids_per_year: bids_per_day * DAYS_PER_YEAR,
            log_bytes_per_year: bids_per_day * DAYS_PER_YEAR * self.row_bytes,
        }
    }
}
