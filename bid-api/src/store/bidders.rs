//! The `bidders` table: who is behind each alias.

use outcry_shared::wire::{Id, Timestamp};

use super::{
    Connection, Page, Paging, StoreError, bids,
    sql::{Fields, Sql, sql},
};
use crate::rules::auction::{Alias, Auction, Bidder};

/// A lot with more bidders has them indexed by alias.
const CROWD: u32 = 1000;

/// Someone's first bid on a lot.
pub(super) struct NewBidder {
    auction: Id,
    lot_end: Timestamp,
    lot_no: u64,
    bidder: Bidder,
}

impl NewBidder {
    pub fn new(auction: &Auction, bidder: Bidder) -> Self {
        Self { auction: auction.id.clone(), lot_end: auction.ends_at, lot_no: auction.list_number, bidder }
    }
}

pub(super) fn insert(new: &[NewBidder]) -> Sql {
    sql!(
        "INSERT INTO bidders (auction_id, buyer, alias, lot_end, lot_no, is_in_crowd) SELECT *
         FROM unnest($1::text[], $2::text[], $3::integer[], $4::timestamptz[], $5::bigint[], $6::boolean[])"
    )
    .column(new, |new| new.auction.clone())
    .column(new, |new| new.bidder.subject.clone())
    .column(new, |new| new.bidder.alias)
    .column(new, |new| new.lot_end)
    .column(new, |new| new.lot_no)
    .column(new, |new| new.bidder.alias.0 > CROWD)
}

/// For each lot that these bidders make a crowd, indexes its earlier ones.
pub(super) fn index_crowds(new: &[NewBidder]) -> impl Iterator<Item = Sql> {
    let update = "UPDATE bidders SET is_in_crowd = true WHERE auction_id = $1 AND NOT is_in_crowd";
    new.iter().filter(|new| new.bidder.alias.0 == CROWD + 1).map(move |new| sql!(update, new.auction))
}

impl Connection {
    pub async fn bidders(
        &self,
        auction: &Auction,
        only: Option<Alias>,
        paging: Paging<u32>,
    ) -> Result<Page<Bidder, u32>, StoreError> {
        let of_lot =
            if auction.bidder_count > CROWD { "is_in_crowd AND auction_id COLLATE \"POSIX\"" } else { "auction_id" };
        let text = format!(
            "SELECT buyer, alias FROM bidders WHERE {of_lot} = $1
                 AND alias > $2 AND alias BETWEEN coalesce($3, 0) AND coalesce($3, 2147483647)
             ORDER BY alias LIMIT $4"
        );
        let select = sql!(text, auction.id, paging.after.unwrap_or(0), only, paging.fetch());
        Ok(paging.cut(self.all(select, |row| (row.field("alias"), bids::read_bidder(row))).await?))
    }
}
