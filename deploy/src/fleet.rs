//! Wires two bid APIs, three gateways and the proxy to each other and to the caller's Postgres and Redis.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf};

use outcry_local::{Certificate, Port, Postgres, Redis, testing::FaultProxy};

use crate::{
    BID_APIS, Front, GATEWAYS, Link, Node, Pages, Proxy, Server, haproxy::SECOND_SOURCE, proxy::Entrance,
    topology::Upstream,
};

pub struct Settings<'a> {
    /// The `outcry` program.
    pub binary: PathBuf,
    pub front: Front,
    pub postgres: &'a Postgres,
    pub redis: &'a Redis,
    /// Variables for every server. They must include a key for tokens.
    pub environment: Vec<(&'static str, String)>,
    pub pages: Option<Pages>,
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

    /// Every link goes through a proxy that can break it, but for HAProxy's health checks.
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
        let Settings { binary, front, postgres, redis, environment, pages } = settings;
        let (public, private) = (Port::reserve()?, Port::reserve()?);
        let entrance = Entrance { front, certificate: Certificate::new()?, pages, public, private };
        let scheme = if front == Front::Haproxy { "https" } else { "http" };
        let (mut servers, mut upstreams) = (Vec::new(), Vec::new());
        for node in BID_APIS.into_iter().chain(GATEWAYS) {
            let mut route_to = async |to, address| route(Link { from: node, to }, address).await;
            let mut variables = variables_behind(&entrance);
            variables.push(("OUTCRY_REDIS_URL", redis.url_via(route_to(Node::Redis, redis.address()).await)));
            if GATEWAYS.contains(&node) {
                let api = route_to(Node::Proxy, entrance.api_address()).await;
                variables.push(("OUTCRY_API_URL", format!("{scheme}://{api}")));
            } else {
                let database = route_to(Node::Postgres, postgres.address()).await;
                variables.push(("OUTCRY_DATABASE_URL", postgres.url_via(database, "postgres")));
            }
            let mut server = Server::new(node, &binary, [variables, environment.clone()].concat())?;
            server.start().await?;
            let address = route(Link { from: Node::Proxy, to: node }, server.address()).await;
            upstreams.push(Upstream { node, address, admin_address: server.service.admin_address() });
            servers.push(server);
        }
        Ok(Self { proxy: Proxy::start(entrance, &upstreams).await?, servers })
    }

    pub fn gateways(&self) -> &[Server] {
        &self.servers[BID_APIS.len()..]
    }
}

/// Behind HAProxy, a client that dials a server directly must do so from another of loopback's addresses.
fn variables_behind(Entrance { front, certificate, .. }: &Entrance) -> Vec<(&'static str, String)> {
    let [chain, key] = [certificate.chain_file(), certificate.key_file()].map(|file| file.display().to_string());
    match front {
        Front::Nginx => vec![("OUTCRY_TRUSTED_PROXY", "127.0.0.1".to_owned())],
        Front::Haproxy => vec![
            ("OUTCRY_TRUSTED_PROXY", format!("127.0.0.1,{SECOND_SOURCE}")),
            ("OUTCRY_PROXY_PROTOCOL", "true".to_owned()),
            ("OUTCRY_TLS_CERTIFICATE", chain.clone()),
            ("OUTCRY_TLS_KEY", key),
            ("OUTCRY_API_CA_FILE", chain),
        ],
    }
}
