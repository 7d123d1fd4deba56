//! Who is calling, for the limits that apply to each address.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// The caller's address, behind any trusted proxy. Every request has one as an extension.
#[derive(Clone, Copy, Debug)]
pub struct ClientAddress(pub IpAddr);

impl ClientAddress {
    /// A private address is most likely that of a load balancer, which speaks for many.
    pub fn is_public(self) -> bool {
        match self.0 {
            IpAddr::V4(v4) => {
                // 100.64.0.0/10, which cloud load balancers and cluster networks use.
                let shared = v4.octets()[0] == 100 && v4.octets()[1] & 0xc0 == 64;
                !(v4.is_loopback() || v4.is_private() || v4.is_link_local() || shared)
            }
            IpAddr::V6(v6) => !(v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local()),
        }
    }

    /// What a limit counts by: one IPv6 subscriber has a whole /64.
    pub fn subscriber(self) -> IpAddr {
        match self.0 {
            IpAddr::V6(v6) if !v6.is_loopback() => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
            other => other,
        }
    }

    /// Walks `X-Forwarded-For` back from the peer for as long as each hop is trusted. Anyone can forge what is left.
    pub(super) fn forwarded(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> Self {
        let lists = headers.get_all("x-forwarded-for").iter().rev().map(|list| list.to_str().unwrap_or_default());
        let mut hops = lists.flat_map(|list| list.rsplit(',')).map(str::trim);
        let mut client = peer;
        while trusted.iter().any(|proxies| proxies.contains(&client))
            && let Some(hop) = hops.next()
            && let Ok(address) = hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip()))
        {
            client = IpAddr::to_canonical(&address);
        }
        Self(client)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarded_address_counts_only_from_a_trusted_proxy() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        for (peer, forwarded, client) in [
            ("203.0.113.9", vec!["198.51.100.1"], "203.0.113.9"),
            ("10.0.0.1", vec!["192.0.2.66, 198.51.100.1"], "198.51.100.1"),
            ("10.0.0.1", vec!["192.0.2.66", "198.51.100.1:4711,10.0.0.2"], "198.51.100.1"),
            ("10.0.0.1", vec!["[2001:db8::1]:443"], "2001:db8::1"),
            ("10.0.0.1", vec!["192.0.2.66, unknown"], "10.0.0.1"),
            ("10.0.0.1", vec![], "10.0.0.1"),
        ] {
            let mut headers = HeaderMap::new();
            forwarded.iter().for_each(|list| _ = headers.append("x-forwarded-for", list.parse().unwrap()));
            let found = ClientAddress::forwarded(peer.parse().unwrap(), &headers, &trusted);
            assert_eq!(found.0.to_string(), client, "{forwarded:?}");
        }
    }
}
