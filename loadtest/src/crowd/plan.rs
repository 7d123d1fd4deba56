//! Who is in the crowd and what each watcher follows.

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Dialect;
use crate::measure::clock::Micros;

/// Everything that a worker needs. It is plain data, because it crosses to other processes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CrowdPlan {
    /// `http` or `https`, with the path prefix if the server has one.
    pub url: Url,
    /// What the URL's host resolves to. Watchers take turns.
    pub addresses: Vec<SocketAddr>,
    /// Local addresses to connect from, in turn. With none, the kernel chooses.
    pub sources: Vec<IpAddr>,
    /// Certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether to offer X25519MLKEM768, as browsers do, or to start from X25519.
    pub post_quantum: bool,
    pub dialect: Dialect,
    /// Lot `n` has this id followed by `n`.
    pub id_prefix: String,
    pub groups: Vec<Group>,
    /// First connections a second, for the whole crowd.
    pub joins_per_second: f64,
    /// The part of the crowd that is to be played here.
    pub share: Share,
}

/// Watchers that behave alike and are timed together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// Its histogram is named `bid_to_screen_<name>`.
    pub name: String,
    pub watchers: u32,
    pub lots: Range<u32>,
    pub lots_each: u32,
    pub transport: Transport,
    /// A slow reader empties its small socket buffer only this often.
    pub reads_every: Option<Micros>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transport {
    WebSocket,
    Sse,
    Poll { every: Micros },
}

impl Group {
    /// Whether a delay is the server's doing alone. Only such groups count towards the overall figures.
    pub fn is_prompt(&self) -> bool {
        self.reads_every.is_none() && !matches!(self.transport, Transport::Poll { .. })
    }

    /// A page of neighbouring lots, in order. Pages tile the catalogue, and shift by one on each lap around it.
    pub fn lots_of(&self, watcher: u32) -> Vec<u32> {
        let count = self.lots.len() as u64;
        let each = u64::from(self.lots_each).min(count);
        let start = u64::from(watcher) * each;
        let mut lots: Vec<_> =
            (0..each).map(|offset| self.lots.start + ((start + start / count + offset) % count) as u32).collect();
        lots.sort_unstable();
        lots
    }
}

/// Every `count`th thing, starting at `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: u32,
    pub count: u32,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Divides this share further.
    pub fn part(self, index: u32, count: u32) -> Self {
        Self { index: self.index + self.count * index, count: self.count * count }
    }

    pub fn has(self, number: u64) -> bool {
        number % u64::from(self.count) == u64::from(self.index)
    }

    /// How many of the first `total` things are in this share.
    pub fn of(self, total: u64) -> u64 {
        total.saturating_sub(self.index.into()).div_ceil(self.count.into())
    }
}

impl CrowdPlan {
    /// The watchers of this share: each one's number in the whole crowd, and its group.
    pub fn members(&self) -> impl Iterator<Item = (u32, usize)> {
        let groups = self.groups.iter().enumerate().flat_map(|(index, group)| (0..group.watchers).map(move |_| index));
        (0..).zip(groups).filter(|(number, _)| self.share.has(u64::from(*number)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_shares_cover_everything_once() {
        let parts: Vec<_> = (0..3).flat_map(|pod| (0..2).map(move |w| Share::WHOLE.part(pod, 3).part(w, 2))).collect();
        assert!((0..100).all(|number| parts.iter().filter(|part| part.has(number)).count() == 1));
        assert!(parts.iter().all(|part| part.of(100) == (0..100).filter(|number| part.has(*number)).count() as u64));
    }

    #[test]
    fn one_lap_of_watchers_follows_every_lot() {
        let transport = Transport::Sse;
        let group = Group { name: String::new(), watchers: 4, lots: 5..25, lots_each: 5, transport, reads_every: None };
        assert_eq!((0..4).flat_map(|watcher| group.lots_of(watcher)).collect::<Vec<_>>(), Vec::from_iter(5..25));
        assert_eq!(group.lots_of(7), [5, 21, 22, 23, 24]);
    }
}
