//! Structured logs on standard error.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Its debug lines show a statement's parameters, which can be a secret maximum or reserve.
const NEVER_VERBOSE: [&str; 3] = ["tokio_postgres", "tokio_postgres::query", "tokio_postgres::prepare"];

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
#[group(id = "logs")]
pub struct Options {
    /// What to log: a level, and levels for parts, such as `warn,outcry_gateway=debug`
    #[arg(long, global = true, default_value = "info", value_name = "FILTER", value_parser = filter)]
    log: Targets,
    /// `auto` is text on a terminal and JSON elsewhere
    #[arg(long, global = true, value_enum, default_value = "auto", value_name = "FORMAT", ignore_case = true)]
    log_format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Auto,
    Text,
    Json,
}

/// A misspelt level would be read as the name of a part, and would silence everything else.
fn filter(text: &str) -> Result<Targets, String> {
    let text = text.replace(' ', "");
    match text.split(',').find(|rule| !rule.contains('=') && rule.parse::<LevelFilter>().is_err()) {
        Some(rule) => Err(format!("{rule:?} is not a level: use off, error, warn, info, debug or trace")),
        None => text.parse::<Targets>().map_err(|error| error.to_string()),
    }
}

impl Options {
    pub fn install(&self) {
        let on_terminal = stderr().is_terminal();
        let lines = tracing_subscriber::fmt::layer().with_writer(stderr).log_internal_errors(false);
        let lines = if self.log_format == Format::Text || self.log_format == Format::Auto && on_terminal {
            if on_terminal { lines.boxed() } else { lines.with_ansi(false).boxed() }
        } else {
            lines.json().flatten_event(true).boxed()
        };
        let filter = self.log.clone().with_targets(NEVER_VERBOSE.map(|target| (target, tracing::Level::WARN)));
        tracing_subscriber::registry().with(lines).with(filter).init();
    }
}
