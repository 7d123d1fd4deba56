use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Currency, Id, Money, Timestamp};

/// The whole public state of an auction. A higher `version` wins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename = "auction")]
pub struct AuctionState {
    pub id: Id,
    pub version: u64,
    pub status: AuctionStatus,
    pub currency: Currency,
    pub price: Money,
    pub minimum_bid: Money,
    pub bid_count: u64,
    /// An alias that holds for this auction only.
    pub leader: Option<String>,
    pub reserve: Reserve,
    /// Present while the auction is `scheduled`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Timestamp>,
    pub ends_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuctionStatus {
    Scheduled,
    Open,
    /// Past its end and not yet closed. Reads derive it from the clock; it is never stored or published.
    Closing,
    Sold,
    ReserveNotMet,
    NoBids,
    Cancelled,
}

impl AuctionStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Scheduled | Self::Open | Self::Closing)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reserve {
    None,
    NotMet,
    Met,
}

/// The whole public state of a flash sale. Sold out is a `stock` of 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename = "sale")]
pub struct SaleState {
    pub id: Id,
    pub version: u64,
    pub status: SaleStatus,
    pub currency: Currency,
    pub price: Money,
    pub stock: u64,
    /// Present while the sale is `scheduled`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Timestamp>,
    pub ends_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SaleStatus {
    Scheduled,
    Open,
    Ended,
    Cancelled,
}

impl SaleStatus {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Ended | Self::Cancelled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_auction_is_written_as_documented() {
        let json = concat!(
            r#"{"type":"auction","id":"lot-7","version":12,"status":"open","currency":"USD","price":14500,"#,
            r#""minimum_bid":15000,"bid_count":9,"leader":"bidder-3","reserve":"met","#,
            r#""ends_at":"2027-01-02T10:00:00.000Z"}"#
        );
        let state: AuctionState = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&state).unwrap(), json);
    }
}
