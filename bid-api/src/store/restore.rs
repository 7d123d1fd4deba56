//! Lifting versions after a restore.

use super::{Connection, StoreError, sql::Fields};

impl Connection {
    /// Lifts every version that could have risen since a backup above any that was ever published, and gives how
    /// many auctions, sales and orders that was. The new floor is the clock in hundredths of a millisecond, which no
    /// version outruns, so restoring one backup twice is safe too. It stays below 2^53 for the next 2,800 years.
    /// Holds start again, since an order that is unpaid here may have been paid after the backup.
    pub async fn lift_versions(self) -> anyhow::Result<[u64; 3]> {
        self.discard_after_use();
        let client = self.client();
        client.batch_execute("SET statement_timeout = 0; SET lock_timeout = 0; SET enable_seqscan = on").await?;
        let lift = "SET version = greatest(version + 1, (SELECT first_version FROM floor))";
        let lift = format!(
            "WITH floor AS (
                 UPDATE installation SET first_version = (extract(epoch FROM clock_timestamp()) * 100000)::bigint
                 RETURNING first_version
             ), auctions AS (UPDATE auctions {lift} WHERE status IN ('scheduled', 'open') RETURNING 1
             ), sales AS (UPDATE sales {lift} RETURNING 1
             ), orders AS (
                 UPDATE orders {lift}, hold_until = CASE WHEN hold_until IS NOT NULL THEN now() + interval '1 day' END
                 WHERE status IN ('pending', 'awaiting_payment', 'needs_reconciliation', 'declined') RETURNING 1
             ) SELECT (SELECT count(*) FROM auctions) AS auctions, (SELECT count(*) FROM sales) AS sales,
                 (SELECT count(*) FROM orders) AS orders"
        );
        let row = client.query_one(&lift, &[]).await.map_err(StoreError::from)?;
        Ok(["auctions", "sales", "orders"].map(|table| row.field(table)))
    }
}
