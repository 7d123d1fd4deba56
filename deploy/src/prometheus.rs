//! Prometheus, scraping a local fleet with the shipped configuration and alerts.

use std::{
    fs,
    net::SocketAddr,
    process::{Command, Stdio},
};

use anyhow::Context;
use outcry_local::{Port, Process, Signal, find_program, scratch_directory, wait_until_served};

use crate::{Fleet, topology::readdress};

/// It stops, and its data goes, when it is dropped.
pub struct Prometheus {
    process: Process,
    port: Port,
}

impl Prometheus {
    /// `None` where Prometheus is not installed.
    pub async fn start(fleet: &Fleet) -> anyhow::Result<Option<Self>> {
        let Ok(program) = find_program("prometheus") else { return Ok(None) };
        let home = scratch_directory("prometheus")?;
        let process = Process::new(home.join("log"), Signal::KILL, Some(&home))?;
        let mut prometheus = Self { process, port: Port::reserve()? };
        let targets: Vec<_> = fleet
            .servers
            .iter()
            .map(|server| (server.node.shipped_addresses().1, server.service.admin_address()))
            .collect();
        fs::write(home.join("prometheus.yml"), readdress(include_str!("../prometheus/prometheus.yml"), &targets))?;
        fs::write(home.join("alerts.yml"), include_str!("../prometheus/alerts.yml"))?;

        let mut command = Command::new(program);
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]).current_dir(&home);
        command.arg(format!("--web.listen-address={}", prometheus.address())).stdin(Stdio::null());
        prometheus.process.spawn(&mut command)?;
        let url = format!("http://{}/-/ready", prometheus.address());
        wait_until_served(&mut prometheus.process, &url).await.context("Prometheus did not start")?;
        Ok(Some(prometheus))
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }
}
