//! Locking the lots of a group.

use outcry_shared::wire::Id;

use super::{Connection, StoreError, Transaction, auctions, sql::sql};
use crate::rules::{auction::Auction, caller::Subject};

/// A group is changed in one transaction, which holds up bids on its lots.
pub const MAX_GROUP_LOTS: usize = 25_000;

impl Connection {
    /// Locks a group's unfinished lots, and one more than [`MAX_GROUP_LOTS`] at most. Gives `None` if the group has
    /// no lot of that seller's at all.
    pub async fn lock_lots_of_group(
        self,
        group: &Id,
        seller: Option<Subject>,
    ) -> Result<(Transaction, Option<Vec<Auction>>), StoreError> {
        let in_group = " WHERE group_id = $1 AND ($2::text IS NULL OR seller = $2)";
        let any = sql!("SELECT FROM auctions", *group, seller).append(in_group).append(" LIMIT 1");
        let lock = sql!(auctions::SELECT, *group, seller, MAX_GROUP_LOTS as u64 + 1)
            .append(in_group)
            .append(" AND (status IN ('scheduled', 'open')) IS TRUE ORDER BY no LIMIT $3 FOR UPDATE");
        let (transaction, [any, rows]) = self.begin_with([any, lock]).await?;
        Ok((transaction, (!any.is_empty()).then(|| rows.iter().map(auctions::read).collect()).transpose()?))
    }
}
