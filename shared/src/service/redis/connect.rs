//! Opens a session to whichever kind of Redis the URL leads to.

use std::collections::{HashMap, HashSet};

use anyhow::ensure;
use futures::future::select_ok;
use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion,
    RedisConnectionInfo, RedisResult, TlsCertificates, Value, aio::MultiplexedConnection, cluster::ClusterClient,
    io::tcp::TcpSettings,
};

use super::{
    DEADLINE, OnMessage, RedisUrl, Session,
    address::{Login, Node},
    session::{Connection, Watch},
};
use crate::wire::RedisNames;

pub(super) struct Connector {
    pub url: RedisUrl,
    pub authorities: Option<Vec<u8>>,
    pub names: RedisNames,
    pub on_message: Option<OnMessage>,
    /// The Cluster's nodes when it was last joined, since those in the URL may be the ones that fail.
    pub discovered: Mutex<Vec<Node>>,
}

impl Connector {
    /// Gives the session and the node that answered first.
    pub async fn connect(&self) -> anyhow::Result<(Session, Node)> {
        let nodes = match &self.url.sentinel {
            Some(group) => vec![self.find_primary(group).await?],
            None => [&self.url.nodes[..], &self.discovered.lock()].concat(),
        };
        let ((greeting, single, node), _) = select_ok(nodes.into_iter().map(|node| Box::pin(self.greet(node)))).await?;
        let says = |field: &str, text: &str| greeting.get(field) == Some(&Value::BulkString(text.into()));
        if says("mode", "cluster") {
            return Ok((self.join_cluster(&node).await?, node));
        }
        // Whatever has taken a discovered address is not to be used in place of the URL's.
        let was_discovered = std::mem::take(&mut *self.discovered.lock()).contains(&node);
        ensure!(!was_discovered, "a node has left the Cluster");
        ensure!(!says("mode", "sentinel"), "this is a sentinel: use redis+sentinel://host:port/name");
        ensure!(self.url.sentinel.is_none() || says("role", "master"), "Sentinel's choice is not a primary yet");
        ensure!(self.url.sentinel.is_some() || self.url.nodes.len() == 1, "several hosts are listed, but no Cluster");
        Ok((single, node))
    }

    async fn greet(&self, node: Node) -> RedisResult<(HashMap<String, Value>, Session, Node)> {
        let watch = Watch::new(self.on_message.clone());
        let config = AsyncConnectionConfig::new().set_push_sender(watch.push_handler());
        let mut connection = self.open(&node, &self.url.login, self.url.database, config).await?;
        let greeting = redis::cmd("HELLO").arg(3).query_async(&mut connection).await?;
        Ok((greeting, Session::new(Connection::Single(connection), watch, self.names.clone()), node))
    }

    async fn join_cluster(&self, node: &Node) -> anyhow::Result<Session> {
        let watch = Watch::new(self.on_message.clone());
        let mut builder = ClusterClient::builder([self.info(node, &self.url.login, 0)?])
            .use_protocol(ProtocolVersion::RESP3)
            .tcp_settings(TcpSettings::default().set_nodelay(true))
            .connection_timeout(DEADLINE)
            .response_timeout(DEADLINE)
            .overall_response_timeout(Some(DEADLINE))
            .push_sender(watch.push_handler());
        if let Some(certificates) = self.certificates() {
            builder = builder.certs(certificates);
        }
        let connection = tokio::time::timeout(DEADLINE * 3, builder.build()?.get_async_connection()).await??;
        let session = Session::new(Connection::Cluster(connection), watch, self.names.clone());
        session.query::<()>(&redis::cmd("PING")).await?;
        // Each range is its first and last slot, and then its nodes, each of which starts with a host and a port.
        let ranges: Vec<Vec<Value>> = session.query(redis::cmd("CLUSTER").arg("SLOTS")).await?;
        let nodes = ranges.iter().flat_map(|range| range.iter().skip(2)).filter_map(|node| {
            let (host, port) = redis::from_redis_value(Value::Array(node.as_sequence()?.get(..2)?.to_vec())).ok()?;
            Some(Node { host, port })
        });
        *self.discovered.lock() = nodes.collect::<HashSet<_>>().into_iter().collect();
        Ok(session)
    }

    pub async fn open(
        &self,
        node: &Node,
        login: &Login,
        database: i64,
        config: AsyncConnectionConfig,
    ) -> RedisResult<MultiplexedConnection> {
        let info = self.info(node, login, database)?;
        let client = match self.certificates() {
            Some(certificates) => Client::build_with_tls(info, certificates)?,
            None => Client::open(info)?,
        };
        let config = config.set_connection_timeout(Some(DEADLINE)).set_response_timeout(Some(DEADLINE));
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    fn certificates(&self) -> Option<TlsCertificates> {
        self.url.tls.then(|| TlsCertificates { client_tls: None, root_cert: self.authorities.clone() })
    }

    fn info(&self, node: &Node, login: &Login, database: i64) -> RedisResult<ConnectionInfo> {
        let Node { host, port } = node.clone();
        let address = if self.url.tls {
            ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None }
        } else {
            ConnectionAddr::Tcp(host, port)
        };
        // RESP3 lets one connection both subscribe and read keys, so a read is ordered after its subscription.
        let mut settings = RedisConnectionInfo::default()
            .set_protocol(ProtocolVersion::RESP3)
            .set_db(database)
            .set_skip_set_lib_name();
        if let Some(user) = &login.user {
            settings = settings.set_username(user);
        }
        if let Some(password) = &login.password {
            settings = settings.set_password(password);
        }
        let tcp = TcpSettings::default().set_nodelay(true);
        Ok(address.into_connection_info()?.set_redis_settings(settings).set_tcp_settings(tcp))
    }
}
