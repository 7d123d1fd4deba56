//! A bounded set of connections with a bounded queue before it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use deadpool_postgres::{Hook, HookError, Manager, PoolError, Runtime, TimeoutType};
use outcry_shared::wire::Id;
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::{Connection, Mailbox, StoreError, address::Address};

const MAX_WAITING: usize = 1024;
const WAIT_DEADLINE: Duration = Duration::from_secs(2);
const OPEN_DEADLINE: Duration = Duration::from_secs(5);

/// - Plans are made once, and only on indexes. A plan made from the statistics of a near-empty table would
///   otherwise scan it for as long as the connection lives.
/// - A frozen process loses its locks after five seconds, and nobody waits for a lock for more than two.
/// - An answer must not leave before its commit is on disk, whatever the server's default.
const SESSION: &str = "
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '2s'; SET statement_timeout = '8s';
    SET log_parameter_max_length_on_error = 0;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub struct Pool {
    name: &'static str,
    connections: deadpool_postgres::Pool,
    places: Semaphore,
    /// For each row that is being changed, the connections that it may still take.
    row_shares: Mutex<HashMap<Id, Arc<Semaphore>>>,
    mailbox: Arc<Mailbox>,
}

impl Pool {
    pub(super) fn new(name: &'static str, size: usize, to: &Address, mailbox: Arc<Mailbox>) -> anyhow::Result<Self> {
        let set_up = Hook::async_fn(|client: &mut deadpool_postgres::ClientWrapper, _| {
            Box::pin(async {
                let done = tokio::time::timeout(OPEN_DEADLINE, client.batch_execute(SESSION)).await;
                done.map_err(|_| HookError::message("the server does not answer"))?.map_err(HookError::Backend)
            })
        });
        let connections = deadpool_postgres::Pool::builder(Manager::new(to.config.clone(), to.tls.clone()))
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(WAIT_DEADLINE))
            .create_timeout(Some(OPEN_DEADLINE))
            .post_create(set_up)
            .build()?;
        Ok(Self { name, connections, places: Semaphore::new(MAX_WAITING), row_shares: Mutex::default(), mailbox })
    }

    pub async fn get(&self) -> Result<Connection, StoreError> {
        let _place = self.places.try_acquire().map_err(|_| self.busy())?;
        match self.connections.get().await {
            Ok(client) => Ok(Connection::new(client, self.mailbox.clone())),
            Err(PoolError::Timeout(TimeoutType::Wait)) => Err(self.busy()),
            Err(PoolError::Backend(error)) => Err(StoreError::Unavailable(format!("{:#}", anyhow::Error::new(error)))),
            Err(error) => Err(StoreError::Unavailable(error.to_string())),
        }
    }

    /// Runs a transaction that locks one row and waits only briefly for it, again and again until the deadline. One
    /// row never has all the connections, and rows that stay locked take turns with the others.
    pub async fn with_row<T, F>(&self, row: &Id, attempt: impl Fn(Connection) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let (share, deadline) = (self.share_of(row)?, Instant::now() + WAIT_DEADLINE);
        let _turn = timeout_at(deadline, share.acquire()).await.map_err(|_| self.busy())?;
        loop {
            match attempt(self.get().await?).await {
                Err(StoreError::Contended) if Instant::now() < deadline => {}
                result => return result,
            }
        }
    }

    fn share_of(&self, row: &Id) -> Result<Arc<Semaphore>, StoreError> {
        let mut shares = self.row_shares.lock();
        if !shares.contains_key(row) {
            shares.retain(|_, share| Arc::strong_count(share) > 1);
        }
        let all_but_one = || Arc::new(Semaphore::new(self.connections.status().max_size - 1));
        let share = shares.entry(row.clone()).or_insert_with(all_but_one);
        if Arc::strong_count(share) > MAX_WAITING { Err(self.busy()) } else { Ok(share.clone()) }
    }

    fn busy(&self) -> StoreError {
        metrics::counter!("outcry_database_busy_total", "pool" => self.name).increment(1);
        StoreError::Busy
    }
}
