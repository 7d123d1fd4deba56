//! The fleet's members, by the names that the shipped files give them.

use std::{fmt, net::SocketAddr};

pub const GATEWAYS: [Node; 3] = [Node::Gateway(1), Node::Gateway(2), Node::Gateway(3)];
pub const BID_APIS: [Node; 2] = [Node::BidApi(1), Node::BidApi(2)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Postgres,
    Redis,
    BidApi(u8),
    Gateway(u8),
    Proxy,
}

/// The connections that `from` opens to `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub from: Node,
    pub to: Node,
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Postgres => f.write_str("postgres"),
            Self::Redis => f.write_str("redis"),
            Self::BidApi(number) => write!(f, "bid-api-{number}"),
            Self::Gateway(number) => write!(f, "gateway-{number}"),
            Self::Proxy => f.write_str("proxy"),
        }
    }
}

/// A server, and where the proxy finds it.
pub(crate) struct Upstream {
    pub node: Node,
    pub address: SocketAddr,
    pub admin_address: SocketAddr,
}

impl Node {
    /// A server's port in the shipped files, and its admin port.
    pub(crate) fn shipped_ports(self) -> (u16, u16) {
        if matches!(self, Self::Gateway(_)) { (8080, 9090) } else { (8081, 9091) }
    }

    /// A server's address in the shipped files, and that of its admin port.
    pub(crate) fn shipped_addresses(self) -> (String, String) {
        let (port, admin_port) = self.shipped_ports();
        (format!("{self}:{port}"), format!("{self}:{admin_port}"))
    }
}

/// A shipped file, with local addresses in place of its own.
pub(crate) fn readdress(file: &str, addresses: &[(String, impl ToString)]) -> String {
    addresses.iter().fold(file.to_owned(), |text, (shipped, local)| text.replace(shipped, &local.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compose_runs_the_same_servers() {
        let services =
            include_str!("../compose.yaml").lines().filter_map(|line| line.strip_prefix("  ")?.strip_suffix(':'));
        let servers: Vec<_> =
            services.filter(|name| name.starts_with("gateway") || name.starts_with("bid-api")).collect();
        assert_eq!(servers, BID_APIS.iter().chain(&GATEWAYS).map(Node::to_string).collect::<Vec<_>>());
    }
}
