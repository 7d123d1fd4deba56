//! A private Redis server.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Context;

use crate::{Port, Process, Signal, find_program, random_secret, scratch_directory};

/// How a [`Redis`] differs from a plain one.
#[derive(Clone, Debug, Default)]
pub struct RedisConfig {
    /// Lines of `redis.conf` that follow, and so override, the defaults. `{port}` stands for the server's port:
    /// TLS alone is `port 0` and `tls-port {port}`.
    pub lines: Vec<String>,
    /// Random unless given; servers that replicate or form a cluster need the same one. Empty means none.
    pub password: Option<String>,
    /// Runs a Sentinel, whose `sentinel monitor …` goes in `lines`.
    pub sentinel: bool,
    /// Runs a Cluster node that has no slots yet, with its bus on [`Redis::bus_port`].
    pub cluster: bool,
}

/// A Redis server on loopback, with a password and nothing saved to disk. It stops when dropped.
#[derive(Debug)]
pub struct Redis {
    process: Process,
    port: Port,
    bus_port: Option<Port>,
    home: PathBuf,
    password: String,
    sentinel: bool,
}

impl Redis {
    pub async fn start() -> anyhow::Result<Self> {
        Self::start_with(RedisConfig::default()).await
    }

    pub async fn start_with(config: RedisConfig) -> anyhow::Result<Self> {
        let home = scratch_directory("redis")?;
        let mut redis = Self {
            process: Process::new(home.join("log"), Signal::KILL, Some(&home))?,
            port: Port::reserve()?,
            bus_port: config.cluster.then(Port::reserve).transpose()?,
            password: config.password.unwrap_or_else(random_secret),
            sentinel: config.sentinel,
            home,
        };
        fs::write(redis.home.join("redis.conf"), redis.configuration(&config.lines))?;
        redis.restart().await?;
        Ok(redis)
    }

    fn configuration(&self, extra: &[String]) -> String {
        let mut lines = vec!["bind 127.0.0.1".to_owned(), "port {port}".to_owned()];
        if !self.password.is_empty() {
            lines.push(format!("requirepass {:?}", self.password));
        }
        if !self.sentinel {
            lines.push(format!("save \"\"\nrepl-diskless-sync-delay 0\nmasterauth {:?}", self.password));
        }
        if let Some(bus) = self.bus_port() {
            lines.push(format!("cluster-enabled yes\ncluster-port {bus}"));
        }
        lines.extend_from_slice(extra);
        lines.join("\n").replace("{port}", &self.port.number().to_string()) + "\n"
    }

    /// Starts the server again on the same port with no data, killing it first if it is running.
    /// A Cluster node or a Sentinel remembers its peers.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        self.kill();
        // A replica stores its first copy even with saving off. Other servers have no such file.
        let _ = fs::remove_file(self.home.join("dump.rdb"));
        self.restart_from_last_save().await
    }

    /// Like [`Self::restart`], but with the data of the last `SAVE`: a Redis that comes back behind.
    pub async fn restart_from_last_save(&mut self) -> anyhow::Result<()> {
        let mut server = Command::new(find_program("redis-server")?);
        server.arg(self.home.join("redis.conf")).args(self.sentinel.then_some("--sentinel"));
        self.process.spawn(server.current_dir(&self.home).stdin(Stdio::null()))?;
        let ready = ["Ready to accept connections", "Sentinel ID is"];
        self.process.wait_for_log(&ready).await.context("Redis did not start")
    }

    /// `kill -9`. The port stays reserved for a restart.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// The server's pid while it runs.
    pub fn pid(&self) -> Option<u32> {
        self.process.pid()
    }

    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The last argument of `CLUSTER MEET`, for a Cluster node.
    pub fn bus_port(&self) -> Option<u16> {
        self.bus_port.as_ref().map(Port::number)
    }

    pub fn password(&self) -> &str {
        &self.password
    }

    pub fn url(&self) -> String {
        self.url_via(self.address())
    }

    /// The URL when the server is reached at `address`, such as a proxy's.
    pub fn url_via(&self, address: SocketAddr) -> String {
        match self.password() {
            "" => format!("redis://{address}"),
            password => format!("redis://:{password}@{address}"),
        }
    }
}
