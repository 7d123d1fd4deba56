//! A bounded set of connections with a bounded queue before it.

use std::{sync::Arc, time::Duration};

use deadpool_postgres::{Hook, HookError, Manager, PoolError, Runtime, TimeoutType};
use tokio::sync::Semaphore;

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
        Ok(Self { name, connections, places: Semaphore::new(MAX_WAITING), mailbox })
    }

    pub async fn get(&self) -> Result<Connection, StoreError> {
        let busy = || {
            metrics::counter!("outcry_database_busy_total", "pool" => self.name).increment(1);
            StoreError::Busy
        };
        let _place = self.places.try_acquire().map_err(|_| busy())?;
        match self.connections.get().await {
            Ok(client) => Ok(Connection::new(client, self.mailbox.clone())),
            Err(PoolError::Timeout(TimeoutType::Wait)) => Err(busy()),
            Err(PoolError::Backend(error)) => Err(StoreError::Unavailable(format!("{:#}", anyhow::Error::new(error)))),
            Err(error) => Err(StoreError::Unavailable(error.to_string())),
        }
    }
}
