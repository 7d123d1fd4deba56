//! Ports for child processes, which cannot be handed a bound listener.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use anyhow::Context;
use tokio::net::TcpSocket;

/// Below the ephemeral ranges of Linux and macOS, so the kernel gives these to nobody by itself.
const CANDIDATES: Range<u16> = 20_000..32_000;
const ATTEMPTS: usize = 1_000;

/// A free loopback TCP port that no other `Port`, in any process, gets until this one is dropped.
#[derive(Debug)]
pub struct Port {
    number: u16,
    /// The UDP port of the same number is the lock: machine-wide, and released however the process ends.
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> anyhow::Result<Self> {
        (0..ATTEMPTS)
            .find_map(|_| Self::claim(rand::random_range(CANDIDATES)))
            .with_context(|| format!("found no free loopback port in {CANDIDATES:?}"))
    }

    fn claim(number: u16) -> Option<Self> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        // A child that another thread forks just now would keep a listening socket alive, so this one only binds.
        let probe = TcpSocket::new_v4().ok()?;
        probe.set_reuseaddr(true).ok()?;
        probe.bind((Ipv4Addr::LOCALHOST, number).into()).ok()?;
        Some(Self { number, _claim: claim })
    }

    pub fn number(&self) -> u16 {
        self.number
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}
