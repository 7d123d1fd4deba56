//! One `outcry gateway` or `outcry bid-api` process, which keeps its addresses over restarts.

use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Port, Process, Signal, scratch_directory};

const PROBE_DEADLINE: Duration = Duration::from_secs(5);

pub struct Service {
    pub process: Process,
    /// Takes further flags and variables.
    pub command: Command,
    admin_port: Port,
}

impl Service {
    /// Starts nothing. `subcommand` is `gateway` or `bid-api`.
    pub fn new(outcry: &Path, subcommand: &str, listen: SocketAddr) -> anyhow::Result<Self> {
        let (admin_port, home) = (Port::reserve()?, scratch_directory(subcommand)?);
        let mut command = Command::new(outcry);
        // The user's shell may hold a real installation's database or Stripe key.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OUTCRY_")) {
            command.env_remove(name);
        }
        command.args([subcommand, &format!("--listen={listen}"), &format!("--admin-listen={}", admin_port.address())]);
        command.env("NO_PROXY", "127.0.0.1").stdin(Stdio::null());
        // Nobody is left to drain to when a whole stack goes, and neither server keeps anything.
        Ok(Self { process: Process::new(home.join("log"), Signal::KILL, Some(&home))?, command, admin_port })
    }

    /// Starts the process, ending the previous one first.
    pub fn spawn(&mut self) -> anyhow::Result<()> {
        self.process.spawn(&mut self.command)
    }

    pub async fn ready(&mut self) -> anyhow::Result<()> {
        let url = format!("http://{}/readyz", self.admin_address());
        wait_until_served(&mut self.process, &url).await
    }

    pub fn admin_address(&self) -> SocketAddr {
        self.admin_port.address()
    }
}

/// Waits until `url` answers with a success, or `process` exits.
pub async fn wait_until_served(process: &mut Process, url: &str) -> anyhow::Result<()> {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PROBE_DEADLINE).build()?;
    process.wait_until(|| async { client.get(url).send().await.is_ok_and(|answer| answer.status().is_success()) }).await
}
