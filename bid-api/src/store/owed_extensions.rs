//! Extensions that wait for their lot's row. Deciding one locks no lot, so a locked lot holds up only itself.

use std::collections::HashMap;

use outcry_shared::wire::{Id, Timestamp};
use tokio_postgres::Row;

use super::{
    Changes, Connection, StoreError, Transaction, auctions,
    sql::{Fields, Sql, sql},
    unreadable::readable,
};
use crate::rules::outage::{Cause, FailedBids, Owed, SoftLot};

/// Only for lots that are in their soft close. Under overload bids fail on thousands of others, and the closer would
/// lock each of them to find that it is owed nothing.
pub(super) fn insert_failed_bids(failed: &HashMap<Id, FailedBids>) -> Option<Sql> {
    let insert = sql!(
        "INSERT INTO owed_extensions (cause, auction_id, received_at, at)
         SELECT $1, failed.* FROM unnest($2::text[], $3::timestamptz[], $4::timestamptz[]) AS failed (lot, first, last)
         WHERE (
             SELECT status IN ('scheduled', 'open') AND window_seconds > 0
                 AND ends_at <= last + make_interval(secs => window_seconds)
             FROM auctions WHERE id = lot
         )",
        Cause::FailedBid
    );
    (!failed.is_empty()).then(|| {
        let insert = insert.column(failed.keys(), Id::clone);
        insert.column(failed.values(), |bids| bids.first_received).column(failed.values(), |bids| bids.last_failed)
    })
}

fn by_lot(rows: &[Row]) -> HashMap<Id, Vec<Owed>> {
    let mut by_lot = HashMap::<_, Vec<_>>::new();
    for row in rows {
        by_lot.entry(row.field("auction_id")).or_default().push(match row.field("new_end") {
            Some(ends_at) => Owed::NewEnd { ends_at, decided_at: row.field("at"), cause: row.field("cause") },
            None => {
                Owed::FailedBids(FailedBids { first_received: row.field("received_at"), last_failed: row.field("at") })
            }
        });
    }
    by_lot
}

fn read_soft_lot(row: &Row) -> Result<SoftLot, StoreError> {
    Ok(SoftLot {
        id: row.try_field("id")?,
        group: row.try_field("group_id")?,
        soft_close: auctions::read_soft_close(row)?,
        ends_at: row.try_field("ends_at")?,
        latest_end: row.try_field("latest_end")?,
    })
}

impl Changes {
    pub fn owe_new_ends(&mut self, new_ends: &[(Id, Timestamp)], cause: Cause, now: Timestamp) {
        let insert = "INSERT INTO owed_extensions (cause, at, auction_id, new_end)
            SELECT $1, $2, * FROM unnest($3::text[], $4::timestamptz[])";
        let insert = sql!(insert, cause, now).column(new_ends, |(id, _)| id.clone());
        self.statements.push(insert.column(new_ends, |(_, end)| *end));
    }
}

impl Connection {
    pub async fn owed_extensions(&self, ids: Vec<Id>) -> Result<HashMap<Id, Vec<Owed>>, StoreError> {
        Ok(by_lot(&self.rows(sql!("SELECT * FROM owed_extensions WHERE auction_id = ANY($1)", ids)).await?))
    }

    /// Soft-close lots that end after `since` and may still move: those whose window has begun at `now`, and all the
    /// others of their groups. A lot that is already owed a new end is given with that end.
    pub async fn soft_lots(&self, since: Timestamp, now: Timestamp) -> Result<Vec<SoftLot>, StoreError> {
        let select = sql!(
            "WITH soft AS MATERIALIZED (
                 SELECT id, group_id, window_seconds, extend_seconds, cap_seconds, latest_end, greatest(
                     ends_at, (SELECT max(new_end) FROM owed_extensions WHERE auction_id = auctions.id)
                 ) AS ends_at
                 FROM auctions WHERE status IN ('scheduled', 'open') AND window_seconds > 0
                     AND latest_end > greatest(ends_at, $2)
             )
             SELECT * FROM (
                 SELECT *, bool_or(ends_at <= $2::timestamptz + make_interval(secs => window_seconds))
                     OVER (PARTITION BY coalesce(group_id, ' ' || id)) AS may_move
                 FROM soft WHERE ends_at > $1
             ) AS judged WHERE may_move",
            since,
            now
        );
        Ok(readable(&self.rows(select).await?, read_soft_lot))
    }
}

impl Transaction {
    /// Takes what is owed to lots that this transaction has locked.
    pub async fn claim_owed_extensions(&self, ids: Vec<Id>) -> Result<HashMap<Id, Vec<Owed>>, StoreError> {
        Ok(by_lot(&self.rows(sql!("DELETE FROM owed_extensions WHERE auction_id = ANY($1) RETURNING *", ids)).await?))
    }
}
