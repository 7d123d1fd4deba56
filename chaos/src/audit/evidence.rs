//! All that the auditor is told. Times are milliseconds since 1970, by one machine's clock.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Deserializer};

#[derive(Clone, Default)]
pub struct Evidence {
    pub clients: Clients,
    pub books: Books,
    /// Times when nobody could bid for long. Faults that overlap may make others.
    pub outages: Vec<Range<i64>>,
    pub stalls: Vec<Stall>,
    pub leaps: Vec<Leap>,
}

impl Evidence {
    /// When the lot was closed by the machine's clock, even if the database's had leapt.
    pub fn closed_at(&self, id: &str) -> Option<i64> {
        let stamp = *self.books.closed_at.get(id)?;
        Some(stamp - self.leaps.iter().find(|leap| leap.covers(stamp)).map_or(0, |leap| leap.by_ms))
    }

    /// Whether it could still have been extended. One whose cap has passed ends as it stood.
    pub fn closed_before_its_cap(&self, id: &str) -> bool {
        let lot = &self.clients.lots[id];
        self.closed_at(id).is_some_and(|at| at < lot.ends_at + lot.cap_ms)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StallKind {
    FullDisk,
    NoConnections,
    LockedTable,
    FullRedis,
    ClockLeap,
    CrashLoop,
}

impl StallKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::FullDisk => "full disk",
            Self::NoConnections => "no connections",
            Self::LockedTable => "locked table",
            Self::FullRedis => "full Redis",
            Self::ClockLeap => "clock leap",
            Self::CrashLoop => "crash loop",
        }
    }

    /// What shows that it took effect.
    pub fn bite(self) -> &'static str {
        match self {
            Self::FullDisk | Self::FullRedis => "writes refused",
            Self::NoConnections => "connections refused",
            Self::LockedTable => "transactions kept waiting",
            Self::ClockLeap => "bid APIs on the wrong clock",
            Self::CrashLoop => "short lives",
        }
    }
}

/// A fault in which the processes lived but could not work.
#[derive(Clone, Debug)]
pub struct Stall {
    pub kind: StallKind,
    /// From when it was in force until its repair was asked for.
    pub during: Range<i64>,
    /// The lot that was listed to end in it.
    pub duel: String,
    pub bites: usize,
}

#[derive(Clone, Debug)]
pub struct Leap {
    pub by_ms: i64,
    /// The database's clock was wrong at no other time.
    pub during: Range<i64>,
    /// By then every bid API knew that the hold was released.
    pub released_at: i64,
}

impl Leap {
    /// Whether the database wrote this time while its clock was wrong.
    pub fn covers(&self, stamp: i64) -> bool {
        (self.during.start..=self.during.end).contains(&(stamp - self.by_ms))
    }
}

/// What the sellers, buyers, watchers and the webhook receiver sent and were told.
#[derive(Clone, Default)]
pub struct Clients {
    pub lots: BTreeMap<String, Lot>,
    pub sales: BTreeMap<String, Sale>,
    pub bids: Vec<SentBid>,
    pub purchases: Vec<Purchase>,
    /// Each event's type, its auction or order, and its version.
    pub webhooks: BTreeSet<(String, String, u64)>,
    /// The prices that any watcher saw, by auction and version.
    pub prices_seen: BTreeMap<String, BTreeSet<(u64, i64)>>,
    /// By id, each pair of versions that any connection was sent one after the other. It starts from 0.
    pub moves_seen: BTreeMap<String, BTreeSet<(u64, u64)>>,
    /// The versions at which watchers were told that an auction was over, and left it.
    pub left_at: BTreeSet<(String, u64)>,
    /// What each watcher follows now, and the version that its connection has; 0 for none.
    pub screens: BTreeMap<u64, BTreeMap<String, u64>>,
}

/// What the fleet and the payment provider hold at the end.
#[derive(Clone, Default)]
pub struct Books {
    pub auctions: BTreeMap<String, State>,
    pub sales: BTreeMap<String, (State, Stock)>,
    /// In the order in which they were written.
    pub bids: Vec<StoredBid>,
    /// Those that no bid made: after an outage, a hold or a failed bid.
    pub outage_extensions: Vec<Extension>,
    /// When each auction was closed, by the database's clock.
    pub closed_at: BTreeMap<String, i64>,
    pub holds: Vec<Hold>,
    /// Charges and webhooks that will not be tried for over an hour.
    pub put_off: Vec<String>,
    pub orders: Vec<Order>,
    /// Each charge's order and amount.
    pub charges: Vec<(String, i64)>,
}

#[derive(Clone, Debug, Default)]
pub struct Lot {
    pub flat: bool,
    pub starting_price: i64,
    pub reserve: Option<i64>,
    /// `from` and `step`, rising.
    pub tiers: Vec<(i64, i64)>,
    pub ends_at: i64,
    pub window_ms: i64,
    pub extend_ms: i64,
    pub cap_ms: i64,
}

#[derive(Clone, Debug)]
pub struct Sale {
    pub stock: i64,
    pub price: i64,
    pub per_buyer: i64,
    pub ends_at: i64,
}

/// No two have the same auction, buyer and amount. Each was sent under one key until it was answered.
#[derive(Clone, Debug)]
pub struct SentBid {
    pub auction: String,
    pub buyer: String,
    pub amount: i64,
    pub sent_at: i64,
    pub answered_at: i64,
    /// From the sending to the failure of each attempt that got a 5xx or no answer.
    pub failures: Vec<Range<i64>>,
    /// Whether the bidder leads and at what price, or the refusal's code.
    pub answer: Result<(bool, i64), String>,
}

#[derive(Clone, Debug)]
pub struct Purchase {
    pub sale: String,
    pub buyer: String,
    pub quantity: i64,
    pub sent_at: i64,
    pub answered_at: i64,
    /// The order's id, or the refusal's code.
    pub answer: Result<String, String>,
}

#[derive(Clone, Debug)]
pub struct StoredBid {
    pub auction: String,
    pub buyer: String,
    pub amount: i64,
    pub version: u64,
    pub at: i64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Extension {
    pub auction: String,
    pub version: u64,
    #[serde(deserialize_with = "milliseconds")]
    pub ends_at: i64,
    /// When it was made.
    #[serde(skip)]
    pub at: i64,
}

/// A hold on closing.
#[derive(Clone, Debug)]
pub struct Hold {
    pub cause: String,
    /// By the database's clock.
    pub at: i64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct State {
    pub id: String,
    pub version: u64,
    pub status: String,
    pub price: i64,
    #[serde(deserialize_with = "milliseconds")]
    pub ends_at: i64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Stock {
    pub available: i64,
    pub redis_stock: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Order {
    pub id: String,
    pub version: u64,
    #[serde(alias = "auction", alias = "sale")]
    pub item: String,
    pub buyer: String,
    pub amount: i64,
    pub quantity: i64,
    pub status: String,
}

impl Order {
    pub fn is_unpaid_for_good(&self) -> bool {
        ["declined", "expired", "cancelled"].contains(&self.status.as_str())
    }
}

fn milliseconds<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    let time = chrono::DateTime::parse_from_rfc3339(&String::deserialize(input)?);
    Ok(time.map_err(serde::de::Error::custom)?.timestamp_millis())
}
