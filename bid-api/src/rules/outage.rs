//! The time that a soft-close lot is owed when bids could not be taken.

use std::{collections::HashMap, time::Duration};

use outcry_shared::wire::{Id, Timestamp};
use serde::{Deserialize, Serialize};

use super::{auction::Auction, soft_close::SoftClose};

/// A longer time with no proof from any bid API is an outage.
pub const LONGEST_GAP: Duration = Duration::from_secs(5);

/// The `cause` of an `auction.extended` event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Outage,
    Hold,
    FailedBid,
}

/// An unfinished lot whose cap has not passed.
pub struct SoftLot {
    pub id: Id,
    pub group: Option<Id>,
    pub soft_close: SoftClose,
    pub ends_at: Timestamp,
    pub latest_end: Timestamp,
}

/// The lots' new ends, once bids can be taken again at `now`.
///
/// A lot is caught if a bid at `now` would extend it. A group's caught and later lots all move by one span, the least
/// that gives each caught lot a full extension. No lot moves past its cap.
pub fn new_ends(lots: &[SoftLot], now: Timestamp) -> Vec<(Id, Timestamp)> {
    let full_extension = |lot: &SoftLot| lot.soft_close.extend(lot.ends_at, Timestamp::MAX, now);
    let mut moves = HashMap::<&Id, (Timestamp, Duration)>::new();
    for lot in lots {
        if let (Some(group), Some(end)) = (&lot.group, full_extension(lot)) {
            let (first_caught, span) = moves.entry(group).or_insert((lot.ends_at, Duration::ZERO));
            (*first_caught, *span) = (lot.ends_at.min(*first_caught), end.since(lot.ends_at).max(*span));
        }
    }
    let new_end = |lot: &SoftLot| match &lot.group {
        Some(group) => moves.get(group).filter(|(first, _)| lot.ends_at >= *first).map(|(_, span)| lot.ends_at + *span),
        None => full_extension(lot),
    };
    lots.iter().filter_map(|lot| Some((lot.id.clone(), new_end(lot)?.min(lot.latest_end)))).collect()
}

/// Bids on one lot that were answered with a 5xx.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedBids {
    pub first_received: Timestamp,
    pub last_failed: Timestamp,
}

impl FailedBids {
    pub fn and(self, other: Self) -> Self {
        Self {
            first_received: self.first_received.min(other.first_received),
            last_failed: self.last_failed.max(other.last_failed),
        }
    }
}

/// An extension that has been decided, and waits for the lot's row.
#[derive(Clone, Copy, Debug)]
pub enum Owed {
    NewEnd { ends_at: Timestamp, decided_at: Timestamp, cause: Cause },
    FailedBids(FailedBids),
}

impl Auction {
    /// Whether `owed` would keep the lot open beyond `now`, if it were due to close.
    pub fn is_owed(&self, owed: Owed, now: Timestamp) -> bool {
        !self.status.is_finished()
            && self.can_be_extended(now)
            && match owed {
                Owed::NewEnd { ends_at, .. } => ends_at > self.ends_at,
                Owed::FailedBids(FailedBids { first_received, last_failed }) => {
                    first_received < self.ends_at && self.terms.soft_close.has_begun(self.ends_at, last_failed)
                }
            }
    }

    /// Gives the cause if the end moved.
    pub fn grant(&mut self, mut owed: Vec<Owed>, now: Timestamp) -> Option<Cause> {
        // New ends come first. They make up for the bids that failed before them, and keep a group's spacing.
        owed.sort_by_key(|owed| matches!(owed, Owed::FailedBids(_)));
        let mut moved_by = None;
        for owed in owed {
            if !self.is_owed(owed, now) {
                continue;
            }
            match owed {
                Owed::NewEnd { ends_at, decided_at, cause } => {
                    self.ends_at = ends_at.min(self.latest_end);
                    // Its row stayed locked, so its own outage went on.
                    if self.ends_at <= now || now.since(decided_at) > LONGEST_GAP {
                        self.extend_softly(now);
                    }
                    moved_by = Some(cause);
                }
                Owed::FailedBids(_) => moved_by = moved_by.or(self.extend_softly(now).map(|_| Cause::FailedBid)),
            }
        }
        self.version += u64::from(moved_by.is_some());
        moved_by
    }
}
