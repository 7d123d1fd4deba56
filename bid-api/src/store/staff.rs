//! What only staff read or lock.

use outcry_shared::wire::Id;

use super::{
    Connection, Page, Paging, Pair, StoreError, Transaction, auctions, bids,
    sql::{Fields, sql},
};
use crate::rules::{
    auction::{Alias, Auction, Bidder},
    caller::Subject,
    history::Bid,
};

/// A group is changed in one transaction, which holds up bids on its lots.
pub const MAX_GROUP_LOTS: usize = 25_000;

impl Connection {
    /// Locks a group's unfinished lots, and one more than [`MAX_GROUP_LOTS`] at most. Gives `None` if the group has
    /// no lot of that seller's at all.
    pub async fn lock_group(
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
        Ok((transaction, (!any.is_empty()).then(|| rows.iter().map(auctions::read).collect())))
    }

    /// The bids that stand, silent raises too, oldest first.
    pub async fn standing_bids(&self, auction: &Auction) -> Result<Vec<Bid>, StoreError> {
        let select = "SELECT * FROM bids WHERE auction_id = $1 AND version >= $2 ORDER BY version, entry";
        self.all(sql!(select, auction.id, auction.history_from), bids::read).await
    }

    pub async fn silent_raises(&self, auction: &Auction, paging: Paging<Pair>) -> Result<Page<Bid, Pair>, StoreError> {
        let after = paging.after.unwrap_or_default();
        let select = sql!(
            "SELECT * FROM bids WHERE auction_id = $1 AND version >= $2 AND effect = 'silent' AND entry + 0 > $3
             ORDER BY version, entry LIMIT $4",
            auction.id,
            auction.history_from.max(after.0),
            after.1,
            paging.fetch()
        );
        Ok(paging.cut(self.all(select, |row| (Pair(row.field("version"), row.field("entry")), bids::read(row))).await?))
    }

    pub async fn bidders(
        &self,
        id: &Id,
        only: Option<Alias>,
        paging: Paging<u32>,
    ) -> Result<Page<Bidder, u32>, StoreError> {
        let select = sql!(
            "SELECT * FROM bidders WHERE auction_id = $1 AND alias > $2 AND alias = coalesce($3, alias)
             ORDER BY alias LIMIT $4",
            *id,
            paging.after.unwrap_or(0),
            only,
            paging.fetch()
        );
        Ok(paging.cut(self.all(select, |row| (row.field("alias"), bids::read_bidder(row))).await?))
    }
}
