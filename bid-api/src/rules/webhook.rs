//! Where a webhook may go, and when a failed one is sent again.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
    time::Duration,
};

use ipnet::IpNet;
use outcry_shared::wire::{Id, Timestamp};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::{event::EventType, refusal::Refusal};

pub const MAX_ENDPOINTS: usize = 32;
const MAX_URL_BYTES: usize = 2000;

/// Ten attempts over about 42 hours.
const PAUSE_SECONDS: [u64; 9] = [1, 5, 30, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600];

pub const PRIVATE_ADDRESS: &str = "the address is not public, and --allow-private-webhooks is not set";

#[derive(Clone, Serialize, utoipa::ToSchema)]
#[schema(as = Webhook)]
pub struct Endpoint {
    pub id: Id,
    pub url: String,
    pub events: Vec<EventType>,
    pub created_at: Timestamp,
    #[serde(skip)]
    pub secret: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    /// Given up, until an admin has it sent again.
    Dead,
}

impl DeliveryStatus {
    pub const ALL: [Self; 3] = [Self::Pending, Self::Delivered, Self::Dead];
}

/// How long to wait after this many failed attempts; `None` when it is time to give up.
pub fn pause_after(attempts: u32) -> Option<Duration> {
    PAUSE_SECONDS.get(attempts.saturating_sub(1) as usize).copied().map(Duration::from_secs)
}

/// A name is judged again each time that it is resolved.
pub fn check_url(text: &str, allow_private: bool) -> Result<Url, Refusal> {
    let url = Url::parse(text.trim()).map_err(|error| Refusal::Invalid(format!("url: {error}")))?;
    Refusal::unless(matches!(url.scheme(), "http" | "https"), "url: it must start with https:// or http://")?;
    Refusal::unless(url.as_str().len() <= MAX_URL_BYTES, "url: it may have at most 2,000 bytes")?;
    let public = match url.host() {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        None => false,
    };
    Refusal::unless(public || allow_private, &format!("url: {PRIVATE_ADDRESS}"))?;
    Ok(url)
}

/// False for the special-purpose ranges: private, loopback, link-local, shared, reserved, multicast and examples.
pub fn is_public(address: IpAddr) -> bool {
    static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
        let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
            192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
            ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
        ranges.split_whitespace().map(|range| range.parse().expect("each is a range")).collect()
    });
    let address = match address.to_canonical() {
        // NAT64 carries an IPv4 address in its last 32 bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        address => address,
    };
    !SPECIAL.iter().any(|range| range.contains(&address))
}
