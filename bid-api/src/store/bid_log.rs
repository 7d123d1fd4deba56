//! Reading a lot's bids in order. The indexes keep each kind of bid apart, so a page never reads past the kinds that
//! it leaves out.

use std::collections::HashSet;

use outcry_shared::wire::Id;
use tokio_postgres::Row;

use super::{
    Changes, Connection, Direction, Page, Paging, Pair, StoreError, bids,
    sql::{Fields, Sql, sql},
};
use crate::rules::{
    auction::Auction,
    history::{Bid, BidId, Effect, Line},
    void::Logged,
};

/// The values of the schema's `bid_kind`.
pub(super) const SILENT: u8 = 0;
pub(super) const DISPLACING: u8 = 1;
pub(super) const OTHER: u8 = 2;

/// One ordered read for each kind, merged. `order` ends with a limit.
pub(super) fn of_kinds(kinds: &[u8], columns: &str, condition: &str, order: &str) -> String {
    let one =
        |kind| format!("(SELECT {columns} FROM bids WHERE bid_kind(effect, rival) = {kind} AND {condition} {order})");
    format!("SELECT * FROM ({}) AS found {order}", kinds.iter().map(one).collect::<Vec<_>>().join(" UNION ALL "))
}

/// A bid's place is its version and its entry.
fn page_of_log(kinds: &[u8], columns: &str, auction: &Auction, paging: Paging<Pair>) -> Sql {
    let after = paging.after.unwrap_or_default().max(Pair(auction.history_from, 0));
    let text =
        of_kinds(kinds, columns, "auction_id = $1 AND (version, entry) > ($2, $3)", "ORDER BY version, entry LIMIT $4");
    sql!(text, auction.id, after.0, after.1, paging.fetch())
}

fn place(row: &Row) -> Pair {
    Pair(row.field("version"), row.field("entry"))
}

impl Changes {
    pub fn void_bids(&mut self, auction: &Id, bids: Vec<BidId>) {
        self.statements.push(sql!("INSERT INTO voided_bids SELECT $1, unnest($2::bigint[])", *auction, bids));
    }
}

impl Connection {
    /// A line's place is its version and its number within that version. `None` if there is no such auction.
    pub async fn history(
        &self,
        id: &Id,
        paging: Paging<Pair>,
        direction: Direction,
    ) -> Result<Option<Page<Line, Pair>>, StoreError> {
        let public = of_kinds(
            &[DISPLACING, OTHER],
            "*",
            "auction_id = $1 AND version {>}= $2 AND version >= (SELECT history_from FROM auctions WHERE id = $1)",
            "ORDER BY version {ASC} LIMIT $3",
        );
        let text = format!(
            "SELECT *, (SELECT true FROM voided_bids WHERE auction_id = $1 AND bid = page.id) IS TRUE AS voided
             FROM ({public}) AS page"
        );
        // The bid that the cursor points into is read again, and may have no line left.
        let from = paging.after.map_or(direction.start(), |after| after.0);
        let bids = sql!(direction.spell(&text), *id, from, paging.fetch() + 1);
        let results = self.pipeline(&[sql!("SELECT FROM auctions WHERE id = $1", *id), bids]).await?;
        let lines = results[1].iter().flat_map(|row| (0..).zip(bids::read(row).lines(row.field("voided"))));
        let lines = lines.map(|(number, line)| (Pair(line.version, number), line));
        Ok((!results[0].is_empty()).then(|| paging.select(lines.collect(), direction)))
    }

    /// Those that have not been voided.
    pub async fn silent_raises(&self, auction: &Auction, paging: Paging<Pair>) -> Result<Page<Bid, Pair>, StoreError> {
        let voided = self.voided_bids(&auction.id).await?;
        let wide = Paging { limit: paging.limit + voided.len(), ..paging };
        let mut raises =
            self.all(page_of_log(&[SILENT], "*", auction, wide), |row| (place(row), bids::read(row))).await?;
        raises.retain(|(_, raise)| !voided.contains(&raise.offer.id));
        Ok(paging.cut(raises))
    }

    pub async fn voided_bids(&self, id: &Id) -> Result<HashSet<BidId>, StoreError> {
        let rows = self.rows(sql!("SELECT bid FROM voided_bids WHERE auction_id = $1", *id)).await?;
        Ok(rows.iter().map(|row| row.field("bid")).collect())
    }

    /// Every row, oldest first, with its place. There are no more once this gives no more than `paging.limit`.
    pub async fn bid_log(&self, auction: &Auction, paging: Paging<Pair>) -> Result<Vec<(Pair, Logged)>, StoreError> {
        let columns = "version, entry, id, buyer, alias, maximum, at, effect, price, rival_alias";
        self.all(page_of_log(&[SILENT, DISPLACING, OTHER], columns, auction, paging), |row| {
            let (offer, effect) = (bids::read_offer(row), row.field("effect"));
            let leader = if effect == Effect::Outbid { row.field("rival_alias") } else { offer.bidder.alias };
            (place(row), Logged { offer, effect, price: row.field("price"), leader })
        })
        .await
    }
}
