//! Which fault strikes whom and when, decided by the seed alone.

use std::time::Duration;

use outcry_deploy::{BID_APIS, GATEWAYS, Link, Node};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::*};

use crate::audit::evidence::StallKind;

/// Not killed by these faults, and in a long round not restarted before the end, so that a leak has time to show.
const LONG_LIVED: [Node; 2] = [BID_APIS[0], GATEWAYS[0]];

/// A round of this length has its memory judged, and one outage.
const LONG_ROUND: Duration = Duration::from_secs(300);

/// Postgres is down this long, which outlasts every deadline and lease of the servers.
pub const OUTAGE: Duration = Duration::from_secs(35);

const ROLLING_RESTART_EVERY: Duration = Duration::from_secs(240);

/// One fault in this many outlasts the servers' 5 and 10 second deadlines, if the run is long enough to recover.
const LONG_ONE_IN: u32 = 25;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub at: Duration,
    pub lasts: Duration,
    pub node: Node,
    pub harm: Harm,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    /// `kill -9`. Redis comes back empty.
    Kill,
    /// `kill -9` of Redis, which comes back with a snapshot some seconds old.
    KillAndRewind,
    Freeze,
    Partition(Break, Vec<Link>),
    /// A graceful stop and a start.
    Restart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Break {
    /// Nothing passes, and what waited arrives late.
    Silence,
    /// Connections are reset.
    Refusal,
    /// Old connections go silent while new ones work.
    Stranding,
    /// Requests arrive and their answers are lost.
    LostReplies,
}

impl Harm {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Kill | Self::KillAndRewind => "kill",
            Self::Freeze => "freeze",
            Self::Partition(..) => "partition",
            Self::Restart => "restart",
        }
    }
}

#[derive(Clone, Copy)]
enum Card {
    Kill,
    Freeze,
    Partition,
}

/// Faults are dealt from this, shuffled anew every 18, so that even a short round has every kind on every tier.
fn deck() -> Vec<(&'static [Node], Card)> {
    use Card::{Freeze, Kill, Partition};
    let servers = [&GATEWAYS[..], &BID_APIS]
        .map(|tier| [Kill, Kill, Freeze, Partition, Partition, Partition].map(|card| (tier, card)));
    let stores = [&[Node::Redis][..], &[Node::Postgres]].map(|tier| [Kill, Freeze, Partition].map(|card| (tier, card)));
    [servers.concat(), stores.concat()].concat()
}

pub fn draw(seed: u64, count: u64, span: Duration, links: &[Link]) -> Vec<Fault> {
    let dice = &mut StdRng::seed_from_u64(seed);
    let mut cards = Vec::new();
    let mut fault = |number| {
        if cards.is_empty() {
            cards = deck();
            cards.shuffle(dice);
        }
        let (tier, card) = cards.remove(0);
        let spared = |node: &&Node| matches!(card, Card::Kill) && LONG_LIVED.contains(node);
        let node = *tier.iter().filter(|node| !spared(node)).choose(dice).expect("each tier has a victim");
        let harm = match card {
            Card::Kill if node == Node::Redis && dice.random() => Harm::KillAndRewind,
            Card::Kill => Harm::Kill,
            Card::Freeze => Harm::Freeze,
            Card::Partition => partition(node, links, dice),
        };
        let long = dice.random_ratio(1, LONG_ONE_IN) && span >= Duration::from_secs(60);
        let lasts = Duration::from_millis(dice.random_range(if long { 6_000..14_000 } else { 100..2_500 }));
        Fault { at: span.mul_f64((number as f64 + dice.random::<f64>()) / count as f64), lasts, node, harm }
    };
    let outage = Fault { at: span / 2, lasts: OUTAGE, node: Node::Postgres, harm: Harm::Kill };
    (0..count).map(&mut fault).chain((span >= LONG_ROUND).then_some(outage)).collect()
}

/// One stall of each kind, and how long it lasts. The crash loop is first.
pub fn stalls(seed: u64) -> [(StallKind, Duration); 6] {
    use StallKind::*;
    let dice = &mut StdRng::seed_from_u64(seed);
    let mut kinds = [CrashLoop, FullDisk, NoConnections, LockedTable, FullRedis, ClockLeap];
    kinds[1..].shuffle(dice);
    kinds.map(|kind| {
        // Each outlasts its duel, and those that stop bids outlast the 5 seconds that make an outage.
        let least_ms = if matches!(kind, FullRedis | ClockLeap) { 4_000 } else { 6_000 };
        (kind, Duration::from_millis(least_ms + dice.random_range(0..1_000)))
    })
}

/// When everything is restarted in turn. The first is early enough for most faults to come after it.
pub fn rolling_restarts(span: Duration) -> impl Iterator<Item = Duration> {
    let first = ROLLING_RESTART_EVERY.min(span / 4);
    (0..).map(move |turn| first + ROLLING_RESTART_EVERY * turn).take_while(move |at| *at < span * 7 / 8)
}

/// Whom those restarts leave out.
pub fn spared(span: Duration) -> &'static [Node] {
    if span >= LONG_ROUND { &LONG_LIVED } else { &[] }
}

/// Cuts `node` off from everyone, or from one peer.
fn partition(node: Node, links: &[Link], dice: &mut StdRng) -> Harm {
    let mut own: Vec<_> = links.iter().copied().filter(|link| link.from == node || link.to == node).collect();
    if dice.random_ratio(2, 3) {
        own = own.choose(dice).copied().into_iter().collect();
    }
    let breaks = [Break::Silence, Break::Refusal, Break::Stranding, Break::LostReplies];
    Harm::Partition(breaks[dice.random_range(0..breaks.len())], own)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn plan(seed: u64, count: u64) -> Vec<Fault> {
        draw(seed, count, Duration::from_secs(200), &[Link { from: BID_APIS[0], to: Node::Redis }])
    }

    #[test]
    fn the_seed_decides_the_plan() {
        assert_eq!(plan(1, 100), plan(1, 100));
        assert_ne!(plan(1, 100), plan(2, 100));
    }

    #[test]
    fn eighteen_faults_kill_freeze_and_partition_all_four_tiers() {
        for seed in 0..50 {
            let kind = |fault: &Fault| (fault.node.to_string().replace(['1', '2', '3'], ""), fault.harm.name());
            assert_eq!(plan(seed, 18).iter().map(kind).collect::<BTreeSet<_>>().len(), 12);
        }
    }

    #[test]
    fn the_long_lived_servers_are_never_killed() {
        let harms = plan(3, 1000).into_iter().filter(|fault| LONG_LIVED.contains(&fault.node));
        assert_eq!(harms.map(|fault| fault.harm.name()).collect::<BTreeSet<_>>(), ["freeze", "partition"].into());
    }
}
