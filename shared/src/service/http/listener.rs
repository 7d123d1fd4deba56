//! A server's public port, and the flags that say how clients reach it.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, ensure};
use ipnet::IpNet;
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::{SignalKind, signal},
};

use super::opening::Opening;
use crate::service::tls::TlsOptions;

/// The kernel lowers this to its own ceiling, `net.core.somaxconn` on Linux.
const BACKLOG: u32 = 65_535;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ListenerOptions {
    #[command(flatten)]
    pub tls: TlsOptions,

    /// Address or network of a proxy or balancer that may say who its client is, such as 10.0.0.0/8 (repeatable)
    /// [default: none]
    #[arg(long, env = "OUTCRY_TRUSTED_PROXY", value_name = "NETWORK", value_delimiter = ',', value_parser = network)]
    pub trusted_proxy: Vec<IpNet>,

    /// Trusted proxies must say so in a PROXY header, version 1 or 2 [default: they use X-Forwarded-For]
    #[arg(long, env = "OUTCRY_PROXY_PROTOCOL", value_parser = clap::builder::BoolishValueParser::new())]
    pub proxy_protocol: bool,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "give an address such as 10.0.0.7, or a network such as 10.0.0.0/8")
}

impl ListenerOptions {
    /// Like [`bind`], and reads the certificate.
    pub fn bind(&self, address: SocketAddr, reuse_port: bool) -> anyhow::Result<Listener> {
        ensure!(
            !self.proxy_protocol || !self.trusted_proxy.is_empty(),
            "--proxy-protocol needs --trusted-proxy: the addresses that the balancer connects from"
        );
        let opening = Opening::new(self.tls.server_config()?, self.trusted_proxy.clone(), self.proxy_protocol);
        if opening.is_tls() {
            // Renewal hooks send SIGHUP to have the files read again, and by default it would end the process.
            drop(signal(SignalKind::hangup())?);
        }
        Ok(Listener { tcp: bind(address, reuse_port)?, opening })
    }
}

pub struct Listener {
    pub(super) tcp: TcpListener,
    pub(super) opening: Opening,
}

impl Listener {
    pub fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.tcp.local_addr()
    }

    pub fn is_tls(&self) -> bool {
        self.opening.is_tls()
    }
}

/// Plain HTTP, with no proxy trusted.
impl From<TcpListener> for Listener {
    fn from(tcp: TcpListener) -> Self {
        Self { tcp, opening: Opening::default() }
    }
}

/// With `reuse_port`, several processes may listen on one address and the kernel shares clients between them.
pub fn bind(address: SocketAddr, reuse_port: bool) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.set_reuseport(reuse_port)?;
        // Accepted sockets inherit it.
        socket.set_nodelay(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}
