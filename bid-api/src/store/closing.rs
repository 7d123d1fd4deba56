//! The heartbeat, and finding what is due to open or close.

use std::time::Duration;

use outcry_shared::wire::{Id, Timestamp};

use super::{
    Changes, Connection, Lock, StoreError, Transaction, auctions, sales,
    sql::{Fields, sql},
};
use crate::rules::{auction::Auction, caller::Subject, sale::Sale};

/// Which change of status is due.
#[derive(Clone, Copy)]
pub enum Due {
    Opening,
    Closing,
}

impl Changes {
    pub fn set_heartbeat(&mut self, at: Timestamp) {
        self.statements.push(sql!("UPDATE installation SET heartbeat_at = greatest(heartbeat_at, $1)", at));
    }
}

impl Connection {
    /// Records that a bid API is running and gives the time, unless none has said so for `longest_gap`.
    pub async fn beat(&self, longest_gap: Duration) -> Result<Option<Timestamp>, StoreError> {
        let beat = sql!(
            "UPDATE installation SET heartbeat_at = clock_timestamp()
             WHERE heartbeat_at >= clock_timestamp() - make_interval(secs => $1::bigint) RETURNING heartbeat_at",
            longest_gap.as_secs()
        );
        self.first(beat, |row| row.field("heartbeat_at")).await
    }

    /// Gives the last heartbeat, and keeps anyone else from beating, and so from closing a lot.
    pub async fn lock_heartbeat(self) -> Result<(Transaction, Timestamp), StoreError> {
        let (transaction, [rows]) = self.begin_with([sql!("SELECT heartbeat_at FROM installation FOR UPDATE")]).await?;
        Ok((transaction, rows[0].field("heartbeat_at")))
    }

    /// The condition is tested again on each row once it is locked, so a moved end is respected.
    pub async fn lock_due(
        self,
        due: Due,
        by: Timestamp,
        limit: u64,
        lock: Lock,
    ) -> Result<(Transaction, Vec<Auction>), StoreError> {
        let condition = match due {
            Due::Opening => " WHERE status = 'scheduled' AND starts_at <= $1 ORDER BY starts_at LIMIT $2",
            Due::Closing => " WHERE status = 'open' AND ends_at <= $1 ORDER BY ends_at LIMIT $2",
        };
        let select = sql!(auctions::SELECT, by, limit).append(condition).append(lock.clause());
        let (transaction, [_, rows]) = self.begin_with([lock.patience(), select]).await?;
        Ok((transaction, rows.iter().map(auctions::read).collect()))
    }

    /// Whether any auction is due to open, any to close, and any sale to do either.
    pub async fn anything_due(&self, by: Timestamp) -> Result<[bool; 3], StoreError> {
        let ask = sql!(
            "SELECT (SELECT min(starts_at) FROM auctions WHERE status = 'scheduled') <= $1 AS opening,
                 (SELECT min(ends_at) FROM auctions WHERE status = 'open') <= $1 AS closing,
                 (SELECT min(starts_at) FROM sales WHERE status = 'scheduled') <= $1
                     OR (SELECT min(ends_at) FROM sales WHERE status = 'open') <= $1 AS sales",
            by
        );
        let row = self.rows(ask).await?.remove(0);
        Ok(["opening", "closing", "sales"].map(|name| row.field::<Option<bool>>(name) == Some(true)))
    }

    pub async fn lock_due_sales(self, by: Timestamp) -> Result<(Transaction, Vec<Sale>), StoreError> {
        let lock = sql!(
            "SELECT * FROM sales WHERE status IN ('scheduled', 'open')
                 AND CASE status WHEN 'open' THEN ends_at ELSE starts_at END <= $1
             ORDER BY no LIMIT 200 FOR UPDATE",
            by
        );
        let (transaction, [rows]) = self.begin_with([lock]).await?;
        Ok((transaction, rows.iter().map(sales::read).collect()))
    }

    /// Everyone who has bid on these auctions.
    pub async fn participants(&self, ids: Vec<Id>) -> Result<Vec<(Id, Subject)>, StoreError> {
        let select = sql!("SELECT auction_id, buyer FROM bidders WHERE auction_id = ANY($1)", ids);
        self.all(select, |row| (row.field("auction_id"), row.field("buyer"))).await
    }
}

impl Transaction {
    /// Locks soft-close auctions that fell due after `since` or are inside their window at `now`, and that a bid at
    /// `now` could extend.
    pub async fn lock_caught_by_outage(
        &self,
        since: Timestamp,
        now: Timestamp,
        limit: u64,
    ) -> Result<Vec<Auction>, StoreError> {
        let lock = sql!(auctions::SELECT, since, now, limit).append(
            " WHERE status IN ('scheduled', 'open') AND ends_at > $1 AND window_seconds > 0
                  AND latest_end > greatest(ends_at, $2)
                  AND ends_at <= $2::timestamptz + make_interval(secs => window_seconds)
                  AND ends_at < $2::timestamptz + make_interval(secs => extend_seconds)
              LIMIT $3 FOR UPDATE",
        );
        self.all(lock, auctions::read).await
    }
}
