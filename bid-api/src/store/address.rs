//! Reads `--database-url`, in the forms that hosted databases hand out.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio_postgres::{Config, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{Check, TlsSettings};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, clap::Args)]
pub struct DatabaseOptions {
    /// postgres://user:password@host:port/database. Add ?sslmode=verify-full for verified TLS, and
    /// &sslrootcert=FILE for a private authority
    #[arg(long, env = "OUTCRY_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: String,

    /// Connections for reads. Up to 20 more are opened for other work
    #[arg(long, env = "OUTCRY_READ_CONNECTIONS", default_value_t = 4, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub read_connections: u16,
}

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl DatabaseOptions {
    pub(super) fn address(&self) -> anyhow::Result<Address> {
        let (config, tls) = parse(self.database_url.trim()).context("--database-url is not usable")?;
        Ok(Address { config, tls: tls.connector()? })
    }
}

/// tokio-postgres reads the URL, apart from the TLS parameters that it does not know. Errors never quote the URL.
fn parse(url: &str) -> anyhow::Result<(Config, TlsSettings)> {
    ensure!(url.starts_with("postgres://") || url.starts_with("postgresql://"), "it must start with postgres://");
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut tls, mut mode, mut kept) = (TlsSettings::default(), None, Vec::new());
    let mut trusts_system = false;
    for pair in query.split('&') {
        let Some((name, value)) = url::form_urlencoded::parse(pair.replace('+', "%2B").as_bytes()).into_owned().next()
        else {
            continue;
        };
        match name.as_str() {
            "sslmode" => mode = Some(value.to_ascii_lowercase()),
            "ssl" if value == "true" => _ = mode.get_or_insert("verify-full".to_owned()),
            "sslrootcert" if value == "system" => trusts_system = true,
            "sslrootcert" => tls.authorities = Some(value.into()),
            "sslcert" => tls.certificate = Some(value.into()),
            "sslkey" => tls.key = Some(value.into()),
            "pgbouncer" => bail!("it names a transaction pooler; use the direct address, or a pooler in session mode"),
            // Hints for other clients.
            "supa" | "connection_limit" | "pool_timeout" => {}
            _ => kept.push(pair),
        }
    }
    let mut config: Config = format!("{base}?{}", kept.join("&")).parse()?;
    // As in libpq, naming an authority turns the check of the chain on.
    let unasked = if tls.authorities.is_some() { Check::Chain } else { Check::Nothing };
    let ssl_mode;
    (ssl_mode, tls.check) = match mode.as_deref().unwrap_or("prefer") {
        "disable" => (SslMode::Disable, Check::Nothing),
        // Anyone can get a certificate from the system's authorities, so only the name proves anything.
        "allow" | "prefer" | "require" | "verify-ca" if trusts_system => (SslMode::Require, Check::ChainAndName),
        "allow" | "prefer" => (SslMode::Prefer, unasked),
        "require" => (SslMode::Require, unasked),
        "no-verify" => (SslMode::Require, Check::Nothing),
        "verify-ca" if tls.authorities.is_none() => bail!("sslmode=verify-ca needs sslrootcert=FILE"),
        "verify-ca" => (SslMode::Require, Check::Chain),
        "verify-full" => (SslMode::Require, Check::ChainAndName),
        _ => bail!("sslmode must be disable, prefer, require, verify-ca or verify-full"),
    };
    config.ssl_mode(ssl_mode);
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_DEADLINE);
    }
    if config.get_application_name().is_none() {
        config.application_name("outcry");
    }
    Ok((config, tls))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_hosted_databases_hand_out() {
        for (query, mode, check) in [
            ("", SslMode::Prefer, Check::Nothing),
            ("?sslmode=require&channel_binding=require", SslMode::Require, Check::Nothing),
            ("?sslmode=require&supa=base-pooler.x", SslMode::Require, Check::Nothing),
            ("?sslmode=require&sslrootcert=%2Fca.pem", SslMode::Require, Check::Chain),
            ("?sslmode=verify-full&options=endpoint%3Dep-1", SslMode::Require, Check::ChainAndName),
            ("?sslrootcert=system", SslMode::Require, Check::ChainAndName),
            ("?sslmode=require&sslrootcert=system", SslMode::Require, Check::ChainAndName),
        ] {
            let (config, tls) = parse(&format!("postgresql://me:p%40ss@db.example.com:6543/app{query}")).unwrap();
            assert_eq!((config.get_ssl_mode(), tls.check), (mode, check), "{query}");
            assert_eq!(config.get_password(), Some(&b"p@ss"[..]));
        }
    }

    #[test]
    fn a_bad_url_is_refused_by_cause_without_its_password() {
        for (url, cause) in [
            ("mysql://me:hunter2@db/app", "must start with postgres://"),
            ("postgres://me:hunter2@db/app?sslmode=on", "sslmode must be"),
            ("postgres://me:hunter2@db/app?pgbouncer=true", "session mode"),
            ("postgres://me:hunter2@db/app?colour=red", "colour"),
        ] {
            let error = format!("{:#}", parse(url).err().unwrap());
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
