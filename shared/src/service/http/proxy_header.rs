//! The PROXY protocol's header, in which a layer 4 balancer names its client.

use std::net::IpAddr;

use ppp::{PartialResult, v1, v2};

const V1_PREFIX: &[u8] = b"PROXY ";
const V1_MAX_BYTES: usize = 107;

#[derive(Debug, PartialEq, Eq)]
pub enum ProxyHeader {
    Incomplete,
    Invalid,
    /// A balancer's own health check has no `client`.
    Whole {
        length: usize,
        client: Option<IpAddr>,
    },
}

impl ProxyHeader {
    pub fn starts(bytes: &[u8]) -> bool {
        bytes.starts_with(V1_PREFIX) || bytes.starts_with(v2::PROTOCOL_PREFIX)
    }

    pub fn parse(bytes: &[u8]) -> Self {
        if bytes.iter().zip(V1_PREFIX).all(|(byte, wanted)| byte == wanted) {
            Self::parse_text(bytes)
        } else {
            Self::parse_binary(bytes)
        }
    }

    fn parse_text(bytes: &[u8]) -> Self {
        let Some(end) = bytes.iter().take(V1_MAX_BYTES).position(|byte| *byte == b'\n') else {
            return if bytes.len() < V1_MAX_BYTES { Self::Incomplete } else { Self::Invalid };
        };
        let client = match v1::Header::try_from(&bytes[..=end]).map(|header| header.addresses) {
            Ok(v1::Addresses::Tcp4(both)) => Some(both.source_address.into()),
            Ok(v1::Addresses::Tcp6(both)) => Some(both.source_address.to_canonical()),
            Ok(v1::Addresses::Unknown) => None,
            Err(_) => return Self::Invalid,
        };
        Self::Whole { length: end + 1, client }
    }

    fn parse_binary(bytes: &[u8]) -> Self {
        let header = match v2::Header::try_from(bytes) {
            Ok(header) => header,
            Err(error) => return if error.is_incomplete() { Self::Incomplete } else { Self::Invalid },
        };
        let client = match (header.command, header.addresses) {
            (v2::Command::Proxy, v2::Addresses::IPv4(both)) => Some(both.source_address.into()),
            (v2::Command::Proxy, v2::Addresses::IPv6(both)) => Some(both.source_address.to_canonical()),
            _ => None,
        };
        Self::Whole { length: header.len(), client }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_once_it_is_whole_and_not_before() {
        let binary = |rest: &[u8]| [v2::PROTOCOL_PREFIX, rest].concat();
        let addresses = [203, 0, 113, 9, 10, 0, 0, 1, 0x12, 0x67, 1, 187];
        for (header, client) in [
            (b"PROXY TCP4 203.0.113.9 10.0.0.1 4711 443\r\n".to_vec(), Some("203.0.113.9")),
            (b"PROXY TCP6 2001:db8::1 fd00::1 4711 443\r\n".to_vec(), Some("2001:db8::1")),
            (b"PROXY TCP6 ::ffff:203.0.113.9 fd00::1 4711 443\r\n".to_vec(), Some("203.0.113.9")),
            (b"PROXY UNKNOWN\r\n".to_vec(), None),
            (binary(&[&[0x21, 0x11, 0, 12][..], &addresses].concat()), Some("203.0.113.9")),
            (binary(&[&[0x21, 0x11, 0, 17][..], &addresses, &[4, 0, 2, 0, 0]].concat()), Some("203.0.113.9")),
            (binary(&[&[0x20, 0x11, 0, 12][..], &addresses].concat()), None),
            (binary(&[0x20, 0, 0, 0]), None),
        ] {
            assert!((0..header.len()).all(|end| ProxyHeader::parse(&header[..end]) == ProxyHeader::Incomplete));
            let whole = ProxyHeader::Whole { length: header.len(), client: client.map(|it| it.parse().unwrap()) };
            assert_eq!(ProxyHeader::parse(&[&header[..], b"\x16\x03\x01\xff\r\n"].concat()), whole);
        }
    }

    #[test]
    fn anything_else_is_invalid() {
        let endless = [V1_PREFIX, &[b'x'; V1_MAX_BYTES]].concat();
        for bytes in [&b"GET / HTTP/1.1\r\n"[..], b"\x16\x03\x01", b"PROXY TCP4 nowhere\r\n", b"PROXY \n", &endless] {
            assert_eq!(ProxyHeader::parse(bytes), ProxyHeader::Invalid, "{}", bytes.escape_ascii());
        }
    }
}
