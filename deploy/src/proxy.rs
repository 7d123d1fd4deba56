//! The process in front of the fleet, and how clients reach the fleet through it.

use std::{
    fs,
    net::SocketAddr,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Context;
use outcry_local::{Certificate, Port, Process, Signal, scratch_directory};
use outcry_shared::service::{http, open_files};

use crate::{Pages, haproxy, nginx, topology::Upstream};

/// The test certificate's other name, `127.0.0.1`, stands for the bid APIs.
pub const GATEWAY_HOST: &str = "localhost";

const PROBE_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Front {
    /// Passes TLS through to the servers
    Haproxy,
    /// Ends TLS
    Nginx,
}

/// Where a proxy will listen. The servers need to know before it can start.
pub(crate) struct Entrance {
    pub front: Front,
    pub certificate: Certificate,
    pub pages: Option<Pages>,
    pub public: Port,
    pub private: Port,
}

impl Entrance {
    /// Where gateways ask for the bid API.
    pub fn api_address(&self) -> SocketAddr {
        match self.front {
            Front::Haproxy => self.public.address(),
            Front::Nginx => self.pages.map_or(self.private.address(), |pages| pages.address),
        }
    }
}

pub struct Proxy {
    pub process: Process,
    command: Command,
    entrance: Entrance,
}

impl Proxy {
    pub(crate) async fn start(entrance: Entrance, upstreams: &[Upstream]) -> anyhow::Result<Self> {
        let (home, public) = (scratch_directory("proxy")?, entrance.public.address());
        let process = Process::new(home.join("log"), Signal::TERM, Some(&home))?;
        let command = match entrance.front {
            Front::Haproxy => haproxy::configure(&home, public, upstreams),
            Front::Nginx => {
                let listen = [public, entrance.api_address()];
                nginx::configure(&home, listen, upstreams, &entrance.certificate, entrance.pages)
            }
        };
        let mut proxy = Self { process, command: command.context("cannot set the proxy up")?, entrance };
        proxy.restart().await?;
        Ok(proxy)
    }

    /// Starts it again on the same ports, stopping it first if it is running.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        // nginx's workers keep the inherited limit where the configured one is over the hard limit.
        open_files::raise_limit();
        self.process.spawn(self.command.stdin(Stdio::null()))?;
        let (client, url) = (self.client()?.timeout(PROBE_DEADLINE).build()?, self.gateway_url() + "/v1/time");
        let serves = || async { client.get(&url).send().await.is_ok_and(|answer| answer.status().is_success()) };
        self.process.wait_until(serves).await.context("the proxy did not start")
    }

    /// The public port, which speaks TLS.
    pub fn address(&self) -> SocketAddr {
        self.entrance.public.address()
    }

    pub fn gateway_url(&self) -> String {
        format!("https://{GATEWAY_HOST}:{}", self.address().port())
    }

    pub fn api_url(&self) -> String {
        format!("https://{}", self.address())
    }

    /// What clients are shown, whoever ends TLS.
    pub fn certificate(&self) -> &Certificate {
        &self.entrance.certificate
    }

    /// A client that trusts that certificate alone.
    pub fn client(&self) -> anyhow::Result<reqwest::ClientBuilder> {
        let certificate = reqwest::Certificate::from_pem(&fs::read(self.certificate().chain_file())?)?;
        Ok(http::client().no_proxy().resolve(GATEWAY_HOST, self.address()).tls_certs_only([certificate]))
    }
}
