//! The commands, and the rule that each flag is also a variable.

use clap::{Arg, CommandFactory, FromArgMatches};

use crate::{dev, logs, serve, token};

#[derive(clap::Parser)]
#[command(name = "outcry", version, about)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub logs: logs::Options,
}

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process has one")]
pub enum Command {
    /// Run everything on one port, with a private Postgres and Redis and a demo
    Dev(dev::Options),
    /// Run a site on one port: the bid API, a gateway and the pages, on your own Postgres and Redis
    Serve(serve::Options),
    /// Push live prices to watchers over WebSocket, SSE and polling
    Gateway(outcry_gateway::Options),
    /// Take bids and purchases, close auctions and settle them
    BidApi(outcry_bid_api::Options),
    /// Print a signed token
    Token(token::Options),
    /// Test a private stack or your own servers under load, and plan capacity
    Loadtest(outcry_loadtest::Options),
    /// After restoring a backup, lift every version above those that watchers may hold
    LiftVersions(outcry_bid_api::LiftOptions),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn definition() -> clap::Command {
        with_variables(Self::command())
    }

    /// Exits, as clap does, on a bad flag or `--help`.
    pub fn from_arguments() -> anyhow::Result<Self> {
        let command = outcry_loadtest::with_config_file(Self::definition(), &Self::definition().get_matches())?;
        Ok(Self::from_arg_matches(&command.get_matches())?)
    }
}

fn with_variables(command: clap::Command) -> clap::Command {
    let name_variable = |flag: Arg| match flag.get_long().filter(|_| flag.get_env().is_none()) {
        Some(long) => {
            let variable = format!("OUTCRY_{}", long.to_uppercase().replace('-', "_"));
            flag.env(variable)
        }
        None => flag,
    };
    // A URL can hold a password, and people paste --help into bug reports.
    command.mut_args(|flag| name_variable(flag).hide_env_values(true)).mut_subcommands(with_variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_flags(command: &clap::Command) {
        for (flag, long) in command.get_arguments().filter_map(|flag| Some((flag, flag.get_long()?))) {
            let variable = flag.get_env().unwrap().to_str().unwrap();
            assert_eq!(variable.to_lowercase().replace('_', "-"), format!("outcry-{long}"));
            assert!(flag.get_help().is_some(), "--{long} of {} has no help", command.get_name());
        }
        command.get_subcommands().for_each(check_flags);
    }

    #[test]
    fn every_flag_has_help_and_a_variable_of_the_same_name() {
        check_flags(&Cli::definition());
        Cli::definition().debug_assert();
    }
}
