//! The hold on closing, which is kept in the installation's one row beside the heartbeat.

use outcry_shared::wire::Timestamp;
use tokio_postgres::Row;

use super::{
    Changes, Connection, StoreError, Transaction,
    sql::{Fields, sql},
};
use crate::rules::closing_hold::ClosingHold;

pub(super) fn read(row: &Row) -> Option<ClosingHold> {
    row.field::<Option<Timestamp>>("held_since").map(|since| ClosingHold { since, cause: row.field("held_because") })
}

impl Changes {
    pub fn set_closing_hold(&mut self, hold: Option<ClosingHold>) {
        let (since, cause) = hold.map(|hold| (hold.since, hold.cause)).unzip();
        self.statements.push(sql!("UPDATE installation SET held_since = $1, held_because = $2", since, cause));
    }
}

impl Connection {
    pub async fn closing_hold(&self) -> Result<Option<ClosingHold>, StoreError> {
        Ok(read(&self.rows(sql!("SELECT held_since, held_because FROM installation")).await?[0]))
    }

    /// A clock that was ahead put charges and webhooks off by as much. This brings them within a lease of now.
    pub async fn undo_long_waits(&self) -> Result<(), StoreError> {
        for (table, condition) in
            [("orders", "status IN ('pending', 'needs_reconciliation')"), ("webhook_deliveries", "status = 'pending'")]
        {
            let update = format!(
                "UPDATE {table} SET due_at = now() + make_interval(secs => $1::bigint) WHERE id = ANY(ARRAY(
                     SELECT id FROM {table} WHERE {condition} AND due_at > now() + interval '1 minute'
                     FOR UPDATE SKIP LOCKED
                 ))"
            );
            self.rows(sql!(update, super::orders::LEASE.as_secs())).await?;
        }
        Ok(())
    }

    /// Gives the heartbeat and the hold, and keeps anyone else from changing either.
    pub async fn lock_installation(self) -> Result<(Transaction, Timestamp, Option<ClosingHold>), StoreError> {
        let (transaction, [rows]) = self.begin_with([sql!("SELECT * FROM installation FOR UPDATE")]).await?;
        Ok((transaction, rows[0].field("proved_at"), read(&rows[0])))
    }
}
