//! `--config`: a TOML file's values become the flags' defaults, so both are checked by the same parsers.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::builder::Resettable;
use clap::{ArgAction, ArgMatches, Command};
use toml::Value;

/// `command` with the defaults of the file that `matches` names, ready to parse the same arguments again.
pub fn with_config_file(command: Command, matches: &ArgMatches) -> anyhow::Result<Command> {
    if let Some((name, inner)) = matches.subcommand() {
        let subcommand = command.find_subcommand(name).cloned().context("the matches are another command's")?;
        let subcommand = with_config_file(subcommand, inner)?;
        return Ok(command.mut_subcommand(name, |_| subcommand));
    }
    match matches.try_get_one::<PathBuf>("config") {
        Ok(Some(file)) => apply(command, file).with_context(|| format!("in {}", file.display())),
        _ => Ok(command),
    }
}

fn apply(mut command: Command, file: &Path) -> anyhow::Result<Command> {
    let settings: toml::Table = std::fs::read_to_string(file)?.parse()?;
    for (key, value) in settings {
        let long = key.to_lowercase().replace('_', "-");
        let Some(flag) = command.get_arguments().find(|flag| flag.get_long() == Some(&long) && long != "config") else {
            bail!("`{key}` is not a setting of `{}`: settings are named as its flags are", command.get_name());
        };
        let values = match value {
            Value::Array(values) if values.is_empty() => bail!("`{key}` is an empty list"),
            Value::Array(values) => values.into_iter().map(|value| spell(&key, value)).collect::<Result<_, _>>()?,
            value => vec![spell(&key, value)?],
        };
        let trial = values.iter().map(|value| format!("--{long}={value}"));
        // A switch takes no value on a command line, but has one here.
        let alone = flag.clone().requires(Resettable::Reset).action(ArgAction::Append).num_args(1);
        let alone = Command::new("config").no_binary_name(true).arg(alone);
        if let Err(error) = alone.try_get_matches_from(trial) {
            bail!("`{key}`: {}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "));
        }
        let id = flag.get_id().clone();
        command = command.mut_arg(id, |flag| flag.default_values(values));
    }
    Ok(command)
}

fn spell(key: &str, value: Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(switch) => Ok(switch.to_string()),
        other => bail!("`{key}` takes text, a number, true or false, not a {}", other.type_str()),
    }
}
