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
