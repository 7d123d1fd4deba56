//! Wires two bid APIs, three gateways and the proxy to each other and to the caller's Postgres and Redis.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf};

use outcry_local::{Postgres, Redis, testing::FaultProxy};

use crate::{BID_APIS, GATEWAYS, Link, Node, Proxy, Server};

pub struct Settings<'a> {
    /// The `outcry` program.
    pub binary: PathBuf,
    /// Where the proxy serves plain HTTP.
    pub address: SocketAddr,
    pub postgres: &'a Postgres,
    pub redis: &'a Redis,
    /// Variables for every server. They must include a key for tokens.
    pub environment: Vec<(&'static str, String)>,
    /// A server for the paths that are not Outcry's.
    pub pages: Option<SocketAddr>,
}

/// Everything stops when it is dropped.
pub struct Fleet {
    pub proxy: Proxy,
    /// The bid APIs, then the gateways.
    pub servers: Vec<Server>,
}

impl Fleet {
    pub async fn start(settings: Settings<'_>) -> anyhow::Result<Self> {
        Self::start_routed(settings, async |_, address| address).await
    }

    /// Every link goes through a proxy that can break it.
    pub async fn start_breakable(settings: Settings<'_>) -> anyhow::Result<(Self, BTreeMap<Link, FaultProxy>)> {
        let mut links = BTreeMap::new();
        let through_a_proxy = async |link, address| {
            let proxy = FaultProxy::start(address).await;
            links.entry(link).or_insert(proxy).address()
        };
        let fleet = Self::start_routed(settings, through_a_proxy).await?;
        Ok((fleet, links))
    }

    /// `route` is given each link and the address that it leads to, and says what to dial instead.
    async fn start_routed(
        settings: Settings<'_>,
        mut route: impl AsyncFnMut(Link, SocketAddr) -> SocketAddr,
    ) -> anyhow::Result<Self> {
        let Settings { binary, address, postgres, redis, environment, pages } = settings;
        let (mut servers, mut upstreams) = (Vec::new(), Vec::new());
        for node in BID_APIS.into_iter().chain(GATEWAYS) {
            let mut route_to = async |to, address| route(Link { from: node, to }, address).await;
            let mut variables = vec![("OUTCRY_REDIS_URL", redis.url_via(route_to(Node::Redis, redis.address()).await))];
            if GATEWAYS.contains(&node) {
                variables.push(("OUTCRY_API_URL", format!("http://{}", route_to(Node::Proxy, address).await)));
                variables.push(("OUTCRY_TRUSTED_PROXY", "127.0.0.1".to_owned()));
            } else {
                let database = route_to(Node::Postgres, postgres.address()).await;
                variables.push(("OUTCRY_DATABASE_URL", postgres.url_via(database, "postgres")));
            }
            let mut server = Server::new(node, &binary, [variables, environment.clone()].concat())?;
            server.start().await?;
            let upstream = route(Link { from: Node::Proxy, to: node }, server.address()).await;
            upstreams.push((node.shipped_addresses().0, upstream));
            servers.push(server);
        }
        Ok(Self { proxy: Proxy::start(address, upstreams, pages).await?, servers })
    }
}
