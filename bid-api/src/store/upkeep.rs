//! Pruning, and counting backlogs.

use super::{
    Connection, StoreError,
    sql::{Fields, sql},
};

const ROWS_A_BATCH: u64 = 5000;

/// Backlogs are counted only this far, so that counting stays cheap when they are worst.
const MAX_COUNTED: u64 = 100_000;

impl Connection {
    /// Deletes a batch of old keys, and gives another day to those whose auction or sale is unfinished.
    /// Says whether it found any.
    pub async fn prune_keys(&self) -> Result<bool, StoreError> {
        let prune = sql!(
            "WITH old AS MATERIALIZED (
                 SELECT key, ((SELECT status FROM auctions WHERE id = item_id) IN ('scheduled', 'open')
                     OR (SELECT status FROM sales WHERE id = item_id) IN ('scheduled', 'open')) IS TRUE AS needed
                 FROM idempotency_keys WHERE keep_until < now() ORDER BY keep_until LIMIT $1 FOR UPDATE SKIP LOCKED
             ), kept AS (
                 UPDATE idempotency_keys SET keep_until = now() + interval '1 day'
                 WHERE key = ANY(ARRAY(SELECT key FROM old WHERE needed))
             ), deleted AS (
                 DELETE FROM idempotency_keys WHERE key = ANY(ARRAY(SELECT key FROM old WHERE NOT needed))
             ) SELECT FROM old LIMIT 1",
            ROWS_A_BATCH
        );
        Ok(!self.rows(prune).await?.is_empty())
    }

    /// Gives up a batch of deliveries that have waited three days for their turn, and deletes a batch each of the
    /// delivered after a day, the dead after thirty, and those whose endpoint is gone. Says whether it found any.
    pub async fn prune_deliveries(&self) -> Result<bool, StoreError> {
        let prune = sql!(
            "WITH RECURSIVE used (id) AS (
                 SELECT min(endpoint_id) FROM webhook_deliveries
                 UNION ALL
                 SELECT (SELECT min(endpoint_id) FROM webhook_deliveries WHERE endpoint_id > used.id)
                 FROM used WHERE id IS NOT NULL
             ), endpoints AS (
                 SELECT id, EXISTS (SELECT FROM webhook_endpoints WHERE id = used.id) AS is_kept FROM used
             ), old AS MATERIALIZED (
                 SELECT found.id, is_kept AND age.status = 'pending' AS dies
                 FROM endpoints, (VALUES ('pending', 3), ('delivered', 1), ('dead', 30)) AS age (status, days),
                 LATERAL (
                     SELECT id FROM webhook_deliveries WHERE endpoint_id = endpoints.id AND status = age.status
                         AND due_at < CASE WHEN is_kept THEN now() - make_interval(days => days) ELSE 'infinity' END
                     LIMIT $1 FOR UPDATE SKIP LOCKED
                 ) AS found LIMIT $1
             ), died AS (
                 UPDATE webhook_deliveries SET status = 'dead', due_at = now(), last_error = 'it waited for three days'
                 WHERE id = ANY(ARRAY(SELECT id FROM old WHERE dies))
             ), deleted AS (
                 DELETE FROM webhook_deliveries WHERE id = ANY(ARRAY(SELECT id FROM old WHERE NOT dies))
             ) SELECT FROM old LIMIT 1",
            ROWS_A_BATCH
        );
        Ok(!self.rows(prune).await?.is_empty())
    }

    /// How many orders, deliveries and overdue auctions wait, by what they are and their status.
    pub async fn backlogs(&self) -> Result<Vec<(String, String, u64)>, StoreError> {
        let count = sql!(
            "SELECT 'orders' AS kind, wanted,
                 (SELECT count(*) FROM (SELECT FROM orders WHERE status = wanted LIMIT $1) AS counted)
             FROM unnest(ARRAY['pending', 'awaiting_payment', 'needs_reconciliation']) AS wanted
             UNION ALL
             SELECT 'webhooks', wanted, (SELECT count(*) FROM (
                 SELECT FROM webhook_deliveries
                 WHERE endpoint_id = ANY(ARRAY(SELECT id FROM webhook_endpoints)) AND status = wanted LIMIT $1
             ) AS counted)
             FROM unnest(ARRAY['pending', 'dead']) AS wanted
             UNION ALL
             SELECT 'auctions', 'overdue', count(*) FROM (
                 SELECT FROM auctions WHERE status = 'open' AND ends_at < now() - interval '5 seconds' LIMIT $1
             ) AS counted",
            MAX_COUNTED
        );
        self.all(count, |row| (row.field("kind"), row.field("wanted"), row.field("count"))).await
    }
}
