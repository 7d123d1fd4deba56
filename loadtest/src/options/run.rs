//! The flags that every scenario has.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::value_parser;
use outcry_shared::service::tokens::TokenOptions;
use url::Url;

use super::values::{base_url, percent, seconds, zero_or_more};

#[derive(Clone, clap::Args)]
pub struct RunOptions {
    /// Fail if the 99th percentile of answers is slower
    #[arg(long, default_value = "250", value_name = "MS", value_parser = zero_or_more, help_heading = "Thresholds")]
    pub max_answer_p99_ms: f64,
    /// Fail if more bids, purchases, joins or polls than this fail or are never sent.
    /// A refusal by the rules is no error
    #[arg(long, default_value = "0", value_name = "PERCENT", value_parser = percent, help_heading = "Thresholds")]
    pub max_error_percent: f64,
    /// How long the system gets, after the load, to reach its final state
    #[arg(long, default_value = "15", value_name = "SECONDS", value_parser = seconds, help_heading = "Thresholds")]
    pub settle_seconds: f64,

    #[command(flatten, next_help_heading = "Files")]
    pub output: Output,
    /// A TOML file of settings, named as the flags are. Flags and variables override it
    #[arg(long, value_name = "FILE", help_heading = "Files")]
    pub config: Option<PathBuf>,

    /// The gateway to test: http://, https://, ws:// or wss:// [default: start a private stack]
    #[arg(long, value_name = "URL", value_parser = base_url, help_heading = "Target")]
    pub gateway_url: Option<Url>,
    /// The bid API that feeds that gateway [default: the gateway's address]
    #[arg(long, value_name = "URL", value_parser = base_url, help_heading = "Target")]
    pub api_url: Option<Url>,
    /// PEM certificates to trust beside the system's
    #[arg(long, value_name = "FILE", help_heading = "Target")]
    pub ca_file: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Target")]
    pub tokens: TokenOptions,

    #[command(flatten, next_help_heading = "Private stack")]
    pub stack: StackOptions,

    /// Keep the load tester on these cores (Linux) [default: any]
    #[arg(long, value_name = "N,…", value_delimiter = ',', help_heading = "Generator")]
    pub generator_cores: Vec<usize>,
}

#[derive(Clone, Debug, clap::Args)]
pub struct StackOptions {
    /// Gateway processes, all on one port [default: as many as the open-file limit calls for]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=256))]
    pub gateways: Option<u32>,
    /// Keep the gateways on these cores (Linux) [default: any]
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    pub gateway_cores: Vec<usize>,
    /// Keep the bid API, Postgres and Redis on these cores (Linux) [default: any]
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    pub backend_cores: Vec<usize>,
    /// Speak plain HTTP, as servers do behind a proxy that ends TLS [default: TLS, as browsers use]
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub no_tls: bool,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Output {
    /// Write the report as one line of JSON. With `-` it goes to standard output, and the text to standard error
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write the report as one self-contained page with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}
