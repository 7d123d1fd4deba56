//! Stalling the round's own Postgres from inside its database, which touches nothing else on the machine.
//!
//! The switches are sequences, since those change at once for every transaction, as a disk or a clock does.

use std::{collections::HashSet, time::Duration};

use outcry_deploy::BID_APIS;
use tokio::time::{Instant, sleep};
use tokio_postgres::{Client, NoTls};

use crate::now_ms;

const POLL_EVERY: Duration = Duration::from_millis(50);

/// Hides Postgres's two clocks behind ones that are `clock_ahead_ms` fast.
const CLOCK: &str = "
    CREATE SEQUENCE clock_ahead_ms MINVALUE 0;
    GRANT SELECT ON clock_ahead_ms TO PUBLIC;
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE plpgsql AS $$ BEGIN
        RETURN pg_catalog.clock_timestamp() + (SELECT last_value FROM clock_ahead_ms) * interval '1 ms'; END $$;
    CREATE FUNCTION public.now() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$ BEGIN
        RETURN pg_catalog.now() + (SELECT last_value FROM clock_ahead_ms) * interval '1 ms'; END $$;
    ALTER DATABASE postgres SET search_path = public, pg_catalog";

const DISK: &str = "
    CREATE SEQUENCE disk_is_full MINVALUE 0;
    GRANT SELECT ON disk_is_full TO PUBLIC;
    CREATE FUNCTION need_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF (SELECT last_value FROM disk_is_full) = 1 THEN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END IF;
        RETURN NEW;
    END $$";

/// The tables that grow fastest, and so run out of room first. The others go on working, which is the dangerous case:
/// a heartbeat and a close can still be written.
const FULL_TABLES: [&str; 3] = ["bids", "bidders", "idempotency_keys"];

/// The bid APIs' role. The round's own sessions are a superuser's, whom no limit on connections binds.
const ROLE: &str = outcry_local::Postgres::ORDINARY_ROLE;

/// Before the first bid API starts, since a column's default keeps the function that it was created with.
pub async fn install_clock(session: &Client) -> anyhow::Result<()> {
    Ok(session.batch_execute(CLOCK).await?)
}

/// Once the tables exist.
pub async fn install_disk(session: &Client) -> anyhow::Result<()> {
    session.batch_execute(DISK).await?;
    for table in FULL_TABLES {
        let trigger =
            format!("CREATE TRIGGER need_room BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION need_room()");
        session.batch_execute(&trigger).await?;
    }
    Ok(())
}

pub struct Database(Client);

impl Database {
    pub async fn connect(url: &str) -> anyhow::Result<Self> {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        Ok(Self(client))
    }

    pub async fn set_disk_full(&self, is_full: bool) -> anyhow::Result<()> {
        self.run(&format!("SELECT setval('disk_is_full', {})", u8::from(is_full))).await
    }

    pub async fn set_clock_ahead(&self, ms: i64) -> anyhow::Result<()> {
        self.run(&format!("SELECT setval('clock_ahead_ms', {ms})")).await
    }

    /// Ends the bid APIs' sessions, and leaves no room for new ones.
    pub async fn take_connections(&self) -> anyhow::Result<()> {
        self.run(&format!("ALTER ROLE {ROLE} CONNECTION LIMIT 0")).await?;
        let end_all =
            format!("SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE usename = '{ROLE}'");
        self.until(&end_all).await
    }

    pub async fn give_back_connections(&self) -> anyhow::Result<()> {
        self.run(&format!("ALTER ROLE {ROLE} CONNECTION LIMIT -1")).await
    }

    /// Takes the lock that `REINDEX` does.
    pub async fn lock_bids(&self) -> anyhow::Result<()> {
        self.run("BEGIN; LOCK TABLE bids IN SHARE MODE").await
    }

    pub async fn unlock_bids(&self) -> anyhow::Result<()> {
        self.run("COMMIT").await
    }

    /// How many transactions are seen waiting for that lock in the next `span`.
    pub async fn count_waits_for_bids(&self, span: Duration) -> anyhow::Result<usize> {
        let waiting = "SELECT virtualtransaction FROM pg_locks WHERE relation = 'bids'::regclass AND NOT granted";
        let (began, mut seen) = (Instant::now(), HashSet::<String>::new());
        while began.elapsed() < span {
            seen.extend(self.0.query(waiting, &[]).await?.iter().map(|row| row.get(0)));
            sleep(POLL_EVERY).await;
        }
        Ok(seen.len())
    }

    /// Waits until every bid API has read a time from the database that is between `ms` and its present. Gives how
    /// many did.
    pub async fn until_all_report_since(&self, ms: i64) -> anyhow::Result<usize> {
        let reports =
            format!("SELECT FROM bid_apis WHERE answered_to BETWEEN to_timestamp({ms} / 1000.0) AND clock_timestamp()");
        loop {
            match self.0.query(&reports, &[]).await?.len() {
                count if count >= BID_APIS.len() => return Ok(count),
                _ => sleep(POLL_EVERY).await,
            }
        }
    }

    /// Waits until the bid APIs have proved that anew, and have made up for any outage.
    pub async fn until_bids_are_taken(&self) -> anyhow::Result<()> {
        let since = now_ms();
        self.until_all_report_since(since).await?;
        self.until(&format!(
            "SELECT proved_at > to_timestamp({since} / 1000.0) AND NOT EXISTS (SELECT FROM owed_extensions)
             FROM installation"
        ))
        .await
    }

    async fn until(&self, condition: &str) -> anyhow::Result<()> {
        while !self.0.query_one(condition, &[]).await?.get::<_, bool>(0) {
            sleep(POLL_EVERY).await;
        }
        Ok(())
    }

    async fn run(&self, statements: &str) -> anyhow::Result<()> {
        Ok(self.0.batch_execute(statements).await?)
    }
}
