//! Brings the schema up to date. Any number of processes may start at once.

use std::time::Duration;

use anyhow::{Context, ensure};

use super::{
    Connection, Pool, StoreError,
    sql::{Fields, sql},
};
use crate::rules::order::Installation;

const MIGRATIONS: [&str; 3] = [
    include_str!("../../migrations/0001_schema.sql"),
    include_str!("../../migrations/0002_audit_log_in_order.sql"),
    include_str!("../../migrations/0003_closing_on_proof.sql"),
];

const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// The lock's number spells "outcry". Whoever loses it waits, then finds the work done.
///
/// Whatever wants a table queues behind a migration that waits for it, so a migration gives up quickly. It reads whole
/// tables, which the session's settings forbid.
const BEGIN: &str = "
    BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0;
    SELECT pg_advisory_xact_lock(x'6f7574637279'::bigint);
    SET LOCAL lock_timeout = '100ms';
    SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on;
    SET LOCAL client_min_messages = warning;
    CREATE TABLE IF NOT EXISTS outcry_migrations (
        version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now()
    )";

impl Pool {
    /// Tries again for as long as a table is in use, as by `pg_dump`.
    pub async fn migrate(&self, has_provider: bool) -> anyhow::Result<Installation> {
        loop {
            match self.get().await?.migrate(has_provider).await {
                Err(error) if matches!(error.downcast_ref(), Some(StoreError::Contended)) => {
                    tracing::warn!("a migration needs a table that is in use, as by pg_dump; it will be tried again");
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                result => return result,
            }
        }
    }
}

impl Connection {
    async fn migrate(mut self, has_provider: bool) -> anyhow::Result<Installation> {
        self.in_transaction = true;
        let client = self.client();
        client.batch_execute(BEGIN).await.context("cannot start to migrate the database")?;
        let newest = sql!("SELECT coalesce(max(version), 0) AS version FROM outcry_migrations");
        let applied = self.rows(newest).await?[0].field::<u32>("version") as usize;
        let known = MIGRATIONS.len();
        ensure!(
            applied <= known,
            "the database has schema version {applied}, and this program knows only up to {known}: run a newer Outcry"
        );
        for (version, migration) in (1u32..).zip(MIGRATIONS).skip(applied) {
            let done = client.batch_execute(migration).await.map_err(StoreError::from);
            done.with_context(|| format!("migration {version} failed"))?;
            self.rows(sql!("INSERT INTO outcry_migrations (version) VALUES ($1)", version)).await?;
            tracing::info!(version, "migrated the database");
        }
        let row = self.pipeline(&[sql!("SELECT id, first_version FROM installation"), sql!("COMMIT")]).await?;
        self.in_transaction = false;
        let row = &row[0][0];
        Ok(Installation { id: row.field("id"), first_version: row.field("first_version"), has_provider })
    }
}
