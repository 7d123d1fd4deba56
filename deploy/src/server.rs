//! One `outcry gateway` or `outcry bid-api` process, which keeps its ports over restarts.

use std::{
    net::SocketAddr,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Context;
use outcry_local::{Port, Process, Signal, scratch_directory};
use outcry_shared::service::http;

use crate::Node;

const PROBE_DEADLINE: Duration = Duration::from_secs(2);

pub struct Server {
    pub node: Node,
    pub process: Process,
    binary: PathBuf,
    port: Port,
    admin_port: Port,
    environment: Vec<(&'static str, String)>,
}

impl Server {
    /// Reserves the ports and starts nothing.
    pub(crate) fn new(node: Node, binary: PathBuf, environment: Vec<(&'static str, String)>) -> anyhow::Result<Self> {
        let home = scratch_directory(&node.to_string())?;
        // Nobody is left to drain to when the whole fleet goes, and neither server keeps anything.
        let process = Process::new(home.join("log"), Signal::KILL, Some(&home))?;
        Ok(Self { node, process, binary, port: Port::reserve()?, admin_port: Port::reserve()?, environment })
    }

    /// Starts the process, ending the previous one first, and waits until it is ready.
    pub async fn start(&mut self) -> anyhow::Result<()> {
        let mut command = Command::new(&self.binary);
        command.arg(if matches!(self.node, Node::Gateway(_)) { "gateway" } else { "bid-api" }).stdin(Stdio::null());
        // The user's shell may hold a real installation's database or Stripe key.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OUTCRY_")) {
            command.env_remove(name);
        }
        command.env("OUTCRY_LISTEN", self.address().to_string()).env("NO_PROXY", "127.0.0.1");
        command.env("OUTCRY_ADMIN_LISTEN", self.admin_address().to_string()).envs(self.environment.clone());
        self.process.spawn(&mut command)?;
        let url = format!("http://{}/readyz", self.admin_address());
        wait_until_ready(&mut self.process, &url).await.with_context(|| format!("{} did not start", self.node))
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn admin_address(&self) -> SocketAddr {
        self.admin_port.address()
    }
}

/// Waits until `url` answers with a success.
pub(crate) async fn wait_until_ready(process: &mut Process, url: &str) -> anyhow::Result<()> {
    let client = http::client().no_proxy().timeout(PROBE_DEADLINE).build()?;
    process.wait_until(|| async { client.get(url).send().await.is_ok_and(|answer| answer.status().is_success()) }).await
}
