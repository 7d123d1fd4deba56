//! The limits on connections and on topics, in all and for one address.

use std::{
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use dashmap::DashMap;
use outcry_shared::service::http::ClientAddress;

use crate::stats;

/// Something that there is a limit on.
#[derive(Debug, PartialEq, Eq)]
pub struct Resource {
    noun: &'static str,
    /// The metric's reasons for a refusal in all, and for one address.
    labels: [&'static str; 2],
    default_per_public_address: usize,
}

/// A carrier puts a few thousand phones behind one address at most.
pub const CONNECTIONS: Resource =
    Resource { noun: "connections", labels: ["connections", "address"], default_per_public_address: 10_000 };

/// A topic counts against whoever first asked for it, so that one address's made-up ids cannot crowd out the rest.
pub const TOPICS: Resource =
    Resource { noun: "auctions and sales", labels: ["topics", "address_topics"], default_per_public_address: 20_000 };

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this gateway is full: it holds its limit of {1} {0}")]
    Full(&'static str, usize),
    #[error("one address may hold {1} {0}")]
    AddressFull(&'static str, usize),
}

pub struct Gate {
    resource: Resource,
    max: usize,
    /// If unset, only public addresses are limited: a private one is most likely a load balancer's.
    max_per_address: Option<usize>,
    seated: AtomicUsize,
    addresses: DashMap<IpAddr, Arc<Source>>,
}

/// An address that has seats. Its reference count, less the map's, is their number.
struct Source {
    gate: Arc<Gate>,
    address: IpAddr,
}

/// One admitted connection or topic, the size of a pointer.
pub struct Seat(Option<Arc<Source>>);

impl Seat {
    pub fn address(&self) -> IpAddr {
        self.0.as_ref().expect("the source is taken only on drop").address
    }
}

impl Gate {
    pub fn new(resource: Resource, max: usize, max_per_address: Option<usize>) -> Arc<Self> {
        Arc::new(Self { resource, max, max_per_address, seated: AtomicUsize::new(0), addresses: DashMap::new() })
    }

    pub fn max(&self) -> usize {
        self.max
    }

    pub fn seated(&self) -> usize {
        self.seated.load(Ordering::Relaxed)
    }

    pub fn admit(self: &Arc<Self>, client: IpAddr) -> Result<Seat, Refusal> {
        let default_limit = ClientAddress(client).is_public().then_some(self.resource.default_per_public_address);
        let (limit, address) = (self.max_per_address.or(default_limit), ClientAddress(client).subscriber());
        let source = self.addresses.entry(address).or_insert_with(|| Arc::new(Source { gate: self.clone(), address }));
        let seat = Seat(Some(source.clone()));
        let from_address = Arc::strong_count(&source) - 1;
        drop(source);
        let Resource { noun, labels, .. } = self.resource;
        let (label, refusal) = match limit {
            _ if self.seated.fetch_add(1, Ordering::Relaxed) >= self.max => (labels[0], Refusal::Full(noun, self.max)),
            Some(limit) if from_address > limit => (labels[1], Refusal::AddressFull(noun, limit)),
            _ => return Ok(seat),
        };
        stats::refusal(label);
        Err(refusal)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let Some(source) = self.0.take() else { return };
        let (gate, address) = (source.gate.clone(), source.address);
        drop(source);
        gate.addresses.remove_if(&address, |_, source| Arc::strong_count(source) == 1);
        gate.seated.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ip(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn by_default_only_a_public_address_is_limited() {
        let gate = Gate::new(CONNECTIONS, usize::MAX, None);
        for (address, limited) in
            [("10.0.0.7", false), ("100.100.0.1", false), ("fd00::1", false), ("203.0.113.9", true)]
        {
            let seats: Vec<_> = (0..10_000).map(|_| gate.admit(ip(address)).unwrap()).collect();
            assert_eq!(gate.admit(ip(address)).is_err(), limited, "{address}");
            assert_eq!(gate.seated(), seats.len());
        }
        assert!(gate.addresses.is_empty());
    }

    #[test]
    fn an_ipv6_subscriber_counts_once_and_a_freed_seat_is_reused() {
        let gate = Gate::new(CONNECTIONS, 2, Some(1));
        let first = gate.admit(ip("2001:db8::1")).unwrap();
        assert_eq!(gate.admit(ip("2001:db8::2")).err(), Some(Refusal::AddressFull("connections", 1)));
        let _second = gate.admit(ip("2001:db8:0:1::1")).unwrap();
        assert_eq!(gate.admit(ip("203.0.113.9")).err(), Some(Refusal::Full("connections", 2)));
        drop(first);
        assert!(gate.admit(ip("2001:db8::2")).is_ok());
    }
}
