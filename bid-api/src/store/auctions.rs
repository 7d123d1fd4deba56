//! The `auctions` table.

use std::collections::HashSet;

use outcry_shared::wire::{Id, Money, Timestamp};
use tokio_postgres::Row;

use super::{
    Changes, Connection, Lock, StoreError, Transaction,
    sql::{Fields, Sql, sql},
    unreadable::readable,
};
use crate::rules::{
    auction::{Auction, Bidder, Lead, Lot},
    increment::{Increment, Tier},
    soft_close::SoftClose,
    terms::{Description, Terms},
};

/// Every column but the description.
pub(super) const SELECT: &str = "
    SELECT id, version, status, price, maximum, leader, leader_alias, bid_count, bidder_count, ends_at, latest_end,
        history_from, was_open, seller, group_id, currency, starting_price, reserve_price, increment, bidding, on_grid, charge,
        window_seconds, extend_seconds, cap_seconds, starts_at, listed_end, no
    FROM auctions";

/// The columns that a seller decides, and their values from the parameters that [`bind_listing`] binds.
const LISTING: &str = "seller, group_id, currency, starting_price, reserve_price, bidding, on_grid, charge,
    window_seconds, extend_seconds, cap_seconds, starts_at, listed_end, title, metadata";
const LISTING_ROWS: &str = "
    unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::text[], $7::boolean[], $8::boolean[],
        $9::integer[], $10::integer[], $11::integer[], $12::timestamptz[], $13::timestamptz[], $14::text[], $15::text[],
        $16::text[], $17::text[], $18::bigint[], $19::text[], $20::timestamptz[])";

pub(super) fn read(row: &Row) -> Result<Auction, StoreError> {
    let increment: Vec<i64> = row.try_field("increment")?;
    let tiers = increment.chunks_exact(2).filter_map(|pair| Some(Tier { from: pair[0], step: Money::new(pair[1])? }));
    let terms = Terms {
        group: row.try_field("group_id")?,
        currency: row.try_field("currency")?,
        starting_price: row.try_field("starting_price")?,
        reserve_price: row.try_field("reserve_price")?,
        increment: Increment::tiered(tiers.collect()).map_err(|_| StoreError::unreadable("increment"))?,
        bidding: row.try_field("bidding")?,
        on_grid: row.try_field("on_grid")?,
        charge: row.try_field("charge")?,
        soft_close: read_soft_close(row)?,
        starts_at: row.try_field("starts_at")?,
        ends_at: row.try_field("listed_end")?,
    };
    let lead = match row.try_field("maximum")? {
        Some(maximum) => {
            let bidder = Bidder { subject: row.try_field("leader")?, alias: row.try_field("leader_alias")? };
            Some(Lead { bidder, maximum })
        }
        None => None,
    };
    Ok(Auction {
        id: row.try_field("id")?,
        list_number: row.try_field("no")?,
        seller: row.try_field("seller")?,
        terms,
        version: row.try_field("version")?,
        status: row.try_field("status")?,
        price: row.try_field("price")?,
        lead,
        bid_count: row.try_field("bid_count")?,
        bidder_count: row.try_field("bidder_count")?,
        ends_at: row.try_field("ends_at")?,
        latest_end: row.try_field("latest_end")?,
        history_from: row.try_field("history_from")?,
        was_open: row.try_field("was_open")?,
    })
}

pub(super) fn read_soft_close(row: &Row) -> Result<SoftClose, StoreError> {
    Ok(SoftClose {
        window_seconds: row.try_field("window_seconds")?,
        extend_seconds: row.try_field("extend_seconds")?,
        cap_seconds: row.try_field("cap_seconds")?,
    })
}

pub(super) fn read_lot(row: &Row) -> Result<Lot, StoreError> {
    let description = Description { title: row.try_field("title")?, metadata: row.try_field("metadata")? };
    Ok(Lot { auction: read(row)?, description })
}

pub(super) fn lock(ids: Vec<Id>, lock: Lock) -> Sql {
    sql!(SELECT, ids).append(" WHERE id = ANY($1)").append(lock.clause())
}

/// `= ANY(ARRAY[…])` can use the primary key and no other kind of join, however small the table was when planned.
pub(super) fn update(changed: &[(Auction, u64)]) -> Sql {
    let auctions = || changed.iter().map(|(auction, _)| auction);
    sql!(
        "UPDATE auctions SET
             version = CASE WHEN auctions.version = new.read_version THEN new.version ELSE refuse('stale_version') END,
             status = new.status, price = new.price, maximum = new.maximum, leader = new.leader,
             leader_alias = new.leader_alias, bid_count = new.bid_count, bidder_count = new.bidder_count,
             ends_at = new.ends_at, latest_end = new.latest_end
         FROM unnest($1::bigint[], $2::text[], $3::bigint[], $4::text[], $5::bigint[], $6::bigint[], $7::text[],
                 $8::integer[], $9::bigint[], $10::integer[], $11::timestamptz[], $12::timestamptz[])
             AS new (read_version, id, version, status, price, maximum, leader, leader_alias, bid_count, bidder_count,
                 ends_at, latest_end)
         WHERE auctions.id = ANY(ARRAY[new.id])"
    )
    .column(changed, |(_, read_version)| *read_version)
    .column(auctions(), |auction| auction.id.clone())
    .column(auctions(), |auction| auction.version)
    .column(auctions(), |auction| auction.status)
    .column(auctions(), |auction| auction.price)
    .column(auctions(), |auction| auction.lead.as_ref().map(|lead| lead.maximum))
    .column(auctions(), |auction| auction.leader().map(|leader| leader.subject.clone()))
    .column(auctions(), |auction| auction.leader().map(|leader| leader.alias))
    .column(auctions(), |auction| auction.bid_count)
    .column(auctions(), |auction| auction.bidder_count)
    .column(auctions(), |auction| auction.ends_at)
    .column(auctions(), |auction| auction.latest_end)
}

/// The lots as a table named `new`.
fn listing_rows() -> String {
    format!("{LISTING_ROWS} AS new ({LISTING}, increment, id, version, status, latest_end)")
}

fn bind_listing(statement: String, lots: &[Lot]) -> Sql {
    let auctions = || lots.iter().map(|lot| &lot.auction);
    let terms = || auctions().map(|auction| &auction.terms);
    // Arrays of unequal length cannot share a parameter, so each travels as its text.
    let array_text = |terms: &Terms| {
        let pairs = terms.increment.tiers().iter().map(|tier| format!("{},{}", tier.from, tier.step.get()));
        format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
    };
    sql!(statement)
        .column(auctions(), |auction| auction.seller.clone())
        .column(terms(), |terms| terms.group.clone())
        .column(terms(), |terms| terms.currency)
        .column(terms(), |terms| terms.starting_price)
        .column(terms(), |terms| terms.reserve_price)
        .column(terms(), |terms| terms.bidding)
        .column(terms(), |terms| terms.on_grid)
        .column(terms(), |terms| terms.charge)
        .column(terms(), |terms| terms.soft_close.window_seconds)
        .column(terms(), |terms| terms.soft_close.extend_seconds)
        .column(terms(), |terms| terms.soft_close.cap_seconds)
        .column(terms(), |terms| terms.starts_at)
        .column(terms(), |terms| terms.ends_at)
        .column(lots, |lot| lot.description.title.clone())
        .column(lots, |lot| lot.description.metadata.clone())
        .column(terms(), array_text)
        .column(auctions(), |auction| auction.id.clone())
        .column(auctions(), |auction| auction.version)
        .column(auctions(), |auction| auction.status)
        .column(auctions(), |auction| auction.latest_end)
}

impl Changes {
    /// Writes the lot's terms and description as well as its state.
    pub fn relist(&mut self, lot: Lot, read_version: u64) {
        let rows = listing_rows();
        let relist = format!(
            "UPDATE auctions SET ({LISTING}, increment) = (SELECT {LISTING}, increment::bigint[] FROM {rows}),
                 was_open = $22
             WHERE id = $21"
        );
        let relist = bind_listing(relist, std::slice::from_ref(&lot));
        self.statements.push(relist.bind(&lot.auction.id).bind(&lot.auction.was_open));
        self.update_auction(lot.auction, read_version);
    }
}

impl Transaction {
    /// Gives the ids that were free. Rows are numbered in the order given, and written in the order of their ids so
    /// that two overlapping lists cannot deadlock.
    pub async fn insert_lots(&self, lots: &[Lot]) -> Result<HashSet<Id>, StoreError> {
        let rows = listing_rows();
        let insert = format!(
            "WITH numbered AS MATERIALIZED (SELECT *, nextval('list_order') AS no FROM {rows})
             INSERT INTO auctions ({LISTING}, increment, id, version, status, latest_end, no, price, ends_at)
             SELECT {LISTING}, increment::bigint[], id, version, status, latest_end, no, starting_price, listed_end
             FROM numbered ORDER BY id ON CONFLICT (id) DO NOTHING RETURNING id"
        );
        Ok(self.rows(bind_listing(insert, lots)).await?.iter().map(|row| row.field("id")).collect())
    }
}

impl Connection {
    pub async fn auctions(&self, ids: Vec<Id>) -> Result<Vec<Auction>, StoreError> {
        Ok(readable(&self.rows(sql!(SELECT, ids).append(" WHERE id = ANY($1)")).await?, read))
    }

    pub async fn lots(&self, ids: Vec<Id>) -> Result<Vec<Lot>, StoreError> {
        self.rows(sql!("SELECT * FROM auctions WHERE id = ANY($1)", ids)).await?.iter().map(read_lot).collect()
    }

    /// With the database's clock.
    pub async fn lot(&self, id: &Id) -> Result<Option<(Lot, Timestamp)>, StoreError> {
        let select = sql!("SELECT *, now() FROM auctions WHERE id = $1", *id);
        self.first(select, |row| Ok((read_lot(row)?, row.field("now")))).await?.transpose()
    }

    pub async fn lock_lot(self, id: &Id) -> Result<(Transaction, Option<Lot>), StoreError> {
        let (transaction, [rows]) =
            self.begin_with([sql!("SELECT * FROM auctions WHERE id = $1 FOR UPDATE", *id)]).await?;
        Ok((transaction, rows.first().map(read_lot).transpose()?))
    }
}
