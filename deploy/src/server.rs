//! A gateway or bid API of the fleet.

use std::{net::SocketAddr, path::Path};

use anyhow::Context;
use outcry_local::{Port, Service};

use crate::Node;

pub struct Server {
    pub node: Node,
    pub service: Service,
    port: Port,
}

impl Server {
    /// Reserves the ports and starts nothing.
    pub(crate) fn new(node: Node, binary: &Path, environment: Vec<(&'static str, String)>) -> anyhow::Result<Self> {
        let (port, subcommand) =
            (Port::reserve()?, if matches!(node, Node::Gateway(_)) { "gateway" } else { "bid-api" });
        let mut service = Service::new(binary, subcommand, port.address())?;
        service.command.envs(environment);
        Ok(Self { node, service, port })
    }

    /// Starts the process, ending the previous one first, and waits until it is ready.
    pub async fn start(&mut self) -> anyhow::Result<()> {
        self.service.spawn()?;
        self.service.ready().await.with_context(|| format!("{} did not start", self.node))
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }
}
