//! Finding what is due to open, to be extended or to close.

use outcry_shared::wire::{Id, Timestamp};

use super::{
    Connection, Lock, StoreError, Transaction, auctions, sales,
    sql::{Fields, sql},
    unreadable::{Read, read_or_report},
};
use crate::rules::{auction::Auction, caller::Subject, sale::Sale};

const ROWS_A_BATCH: u64 = 1000;

/// Which change to a lot is due.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Due {
    Opening,
    Extension,
    Closing,
}

pub struct WorkDue {
    pub lots: Vec<Due>,
    pub sales: bool,
}

/// Rows that a transaction has locked.
pub struct DueRows<T> {
    pub transaction: Transaction,
    pub readable: Vec<T>,
    pub unreadable: Vec<String>,
}

/// Rows of a table that are due by `$1`, in the order in which to take them.
struct Search {
    select: &'static str,
    table: &'static str,
    condition: &'static str,
    order: &'static str,
}

impl Due {
    fn search(self) -> Search {
        let (condition, order) = match self {
            Self::Opening => ("status = 'scheduled' AND starts_at <= $1", "starts_at"),
            Self::Extension => (
                "id = ANY(ARRAY(
                     SELECT DISTINCT auction_id FROM owed_extensions WHERE $1::timestamptz IS NOT NULL
                     ORDER BY auction_id LIMIT 3000
                 ))",
                "id",
            ),
            Self::Closing => (
                "status = 'open' AND ends_at <= $1 AND (SELECT held_since FROM installation) IS NULL
                     AND (SELECT true FROM owed_extensions WHERE auction_id = auctions.id LIMIT 1) IS NULL",
                "ends_at",
            ),
        };
        Search { select: auctions::SELECT, table: "auctions", condition, order }
    }
}

const SALES: Search = Search {
    select: "SELECT * FROM sales",
    table: "sales",
    condition: "status IN ('scheduled', 'open') AND CASE status WHEN 'open' THEN ends_at ELSE starts_at END <= $1",
    order: "ends_at",
};

impl Connection {
    /// While closing is held, only opening is ever due.
    pub async fn work_due(&self, by: Timestamp) -> Result<WorkDue, StoreError> {
        let ask = sql!(
            "SELECT (SELECT min(starts_at) FROM auctions WHERE status = 'scheduled') <= $1 AS opening,
                 held_since IS NULL AND (SELECT min(auction_id) FROM owed_extensions) IS NOT NULL AS extension,
                 held_since IS NULL AND (SELECT min(ends_at) FROM auctions WHERE status = 'open') <= $1 AS closing,
                 held_since IS NULL AND ((SELECT min(starts_at) FROM sales WHERE status = 'scheduled') <= $1
                     OR (SELECT min(ends_at) FROM sales WHERE status = 'open') <= $1) AS sales
             FROM installation",
            by
        );
        let row = self.rows(ask).await?.remove(0);
        let is_due = |name| row.field::<Option<bool>>(name) == Some(true);
        let lots = [("opening", Due::Opening), ("extension", Due::Extension), ("closing", Due::Closing)];
        let lots = lots.into_iter().filter(|(name, _)| is_due(name)).map(|(_, due)| due);
        Ok(WorkDue { lots: lots.collect(), sales: is_due("sales") })
    }

    pub async fn lock_due(
        self,
        due: Due,
        by: Timestamp,
        except: Vec<String>,
        lock: Lock,
    ) -> Result<DueRows<Auction>, StoreError> {
        self.lock_found(due.search(), auctions::read, by, except, lock).await
    }

    pub async fn lock_due_sales(
        self,
        by: Timestamp,
        except: Vec<String>,
        lock: Lock,
    ) -> Result<DueRows<Sale>, StoreError> {
        self.lock_found(SALES, sales::read, by, except, lock).await
    }

    /// Takes a batch of the rows that nobody holds, or waits briefly for one row. That one is drawn at random, so
    /// that a row which stays locked does not keep the others from their turn.
    ///
    /// The condition is tested again on each row once it is locked, so a moved end is respected.
    async fn lock_found<T>(
        self,
        Search { select, table, condition, order }: Search,
        read: Read<T>,
        by: Timestamp,
        except: Vec<String>,
        lock: Lock,
    ) -> Result<DueRows<T>, StoreError> {
        let due = format!("WHERE {condition} AND id <> ALL($2) ORDER BY {order} LIMIT $3");
        let text = match lock {
            Lock::Skip => format!("{select} {due}"),
            Lock::Briefly => format!(
                "{select} WHERE id = (SELECT id FROM (SELECT id FROM {table} {due}) AS due ORDER BY random() LIMIT 1)
                     AND ({condition}) IS TRUE"
            ),
        };
        let select = sql!(text, by, except, ROWS_A_BATCH).append(lock.clause());
        let (transaction, [rows]) = self.begin_locking(lock, [select]).await?;
        let mut due = DueRows { transaction, readable: Vec::new(), unreadable: Vec::new() };
        for row in &rows {
            match read_or_report(row, read) {
                Some(item) => due.readable.push(item),
                None => due.unreadable.push(row.field("id")),
            }
        }
        Ok(due)
    }

    /// Everyone who has bid on these auctions.
    pub async fn participants(&self, ids: Vec<Id>) -> Result<Vec<(Id, Subject)>, StoreError> {
        let select = sql!("SELECT auction_id, buyer FROM bidders WHERE auction_id = ANY($1)", ids);
        self.all(select, |row| (row.field("auction_id"), row.field("buyer"))).await
    }
}
