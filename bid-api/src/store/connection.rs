//! Running statements: pipelined, with a deadline, and never leaving a transaction open in the pool.

use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
    time::Duration,
};

use deadpool_postgres::Object;
use outcry_shared::wire::Timestamp;
use tokio::time::timeout;
use tokio_postgres::{Row, types::ToSql};

use super::{
    Mailbox, StoreError,
    sql::{Fields, Sql, sql},
};

/// Past the server's own `statement_timeout`, so it is met only when the server or the link has gone silent.
const DEADLINE: Duration = Duration::from_secs(10);

pub(super) type Rows = Vec<Row>;

/// What to do about a row that another transaction holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Skip,
    /// Wait for as long as a batch of bids takes, but not for a process that has frozen: the connection is
    /// needed for other rows.
    Briefly,
}

impl Lock {
    pub(super) fn clause(self) -> &'static str {
        match self {
            Self::Skip => " FOR UPDATE SKIP LOCKED",
            Self::Briefly => " FOR UPDATE",
        }
    }

    /// Begins a transaction. With `Briefly`, that holds for every lock that it waits for.
    pub(super) fn begin(self) -> Vec<Sql> {
        let brief = (self == Self::Briefly).then(|| sql!("SET LOCAL lock_timeout = '250ms'"));
        [sql!("BEGIN")].into_iter().chain(brief).collect()
    }
}

pub struct Connection {
    client: Option<Object>,
    pub(super) mailbox: Arc<Mailbox>,
    /// Set from sending BEGIN until COMMIT is answered.
    pub(super) in_transaction: bool,
    broken: AtomicBool,
}

/// Dropping it rolls it back.
pub struct Transaction {
    pub(super) connection: Connection,
    /// The database's clock, read after the locks were won.
    pub now: Timestamp,
    pub(super) has_webhooks: bool,
}

impl Connection {
    pub(super) fn new(client: Object, mailbox: Arc<Mailbox>) -> Self {
        Self { client: Some(client), mailbox, in_transaction: false, broken: AtomicBool::new(false) }
    }

    pub(super) fn client(&self) -> &Object {
        self.client.as_ref().expect("the client is taken only on drop")
    }

    /// Keeps a connection whose settings were changed from going back to the pool.
    pub(super) fn discard_after_use(&self) {
        self.broken.store(true, Ordering::Relaxed);
    }

    pub(super) async fn rows(&self, statement: Sql) -> Result<Rows, StoreError> {
        Ok(self.pipeline(&[statement]).await?.remove(0))
    }

    pub(super) async fn all<T>(&self, statement: Sql, read: impl Fn(&Row) -> T) -> Result<Vec<T>, StoreError> {
        Ok(self.rows(statement).await?.iter().map(read).collect())
    }

    pub(super) async fn first<T>(&self, statement: Sql, read: impl Fn(&Row) -> T) -> Result<Option<T>, StoreError> {
        Ok(self.rows(statement).await?.first().map(read))
    }

    /// Runs the statements in order, in one round trip. Each sees what was committed before it started.
    pub(super) async fn pipeline(&self, statements: &[Sql]) -> Result<Vec<Rows>, StoreError> {
        let result = match timeout(DEADLINE, self.send(statements)).await {
            Ok(result) => result.map_err(StoreError::from),
            Err(_) => Err(StoreError::Unavailable("it does not answer".to_owned())),
        };
        if matches!(result, Err(StoreError::Unavailable(_))) {
            self.discard_after_use();
        }
        result
    }

    async fn send(&self, statements: &[Sql]) -> Result<Vec<Rows>, tokio_postgres::Error> {
        let client = self.client();
        let mut prepared = Vec::with_capacity(statements.len());
        for statement in statements {
            let parameters: Vec<&(dyn ToSql + Sync)> = statement.parameters.iter().map(|p| &**p as _).collect();
            prepared.push((client.prepare_cached(&statement.text).await?, parameters));
        }
        // A query is sent when it is first polled. One that cannot be sent must keep the COMMIT behind it from going.
        let mut sent = Vec::with_capacity(statements.len());
        for (statement, parameters) in &prepared {
            let mut query = Box::pin(client.query(statement, parameters));
            sent.push(match futures::poll!(&mut query) {
                Poll::Ready(rows) => futures::future::Either::Left(std::future::ready(Ok(rows?))),
                Poll::Pending => futures::future::Either::Right(query),
            });
        }
        // The first failure is the cause; those after it only say that they were skipped.
        let mut results = Vec::with_capacity(sent.len());
        for query in sent {
            results.push(query.await?);
        }
        Ok(results)
    }

    /// Begins, runs the statements and then reads the clock, in one round trip.
    pub(super) async fn begin_with<const N: usize>(
        self,
        statements: [Sql; N],
    ) -> Result<(Transaction, [Rows; N]), StoreError> {
        self.begin_locking(Lock::Skip, statements).await
    }

    pub(super) async fn begin_locking<const N: usize>(
        mut self,
        lock: Lock,
        statements: [Sql; N],
    ) -> Result<(Transaction, [Rows; N]), StoreError> {
        let facts = sql!("SELECT clock_timestamp() AS now, EXISTS (SELECT FROM webhook_endpoints) AS has_webhooks");
        let mut flight = lock.begin();
        let preamble = flight.len();
        flight.extend(statements.into_iter().chain([facts]));
        self.in_transaction = true;
        let mut results = self.pipeline(&flight).await?.into_iter().skip(preamble);
        let mut next = || results.next().expect("each statement has a result");
        let rows = std::array::from_fn(|_| next());
        let facts = next().remove(0);
        Ok((Transaction { connection: self, now: facts.field("now"), has_webhooks: facts.field("has_webhooks") }, rows))
    }

    pub async fn begin(self) -> Result<Transaction, StoreError> {
        Ok(self.begin_with([]).await?.0)
    }

    pub async fn now(&self) -> Result<Timestamp, StoreError> {
        Ok(self.rows(sql!("SELECT clock_timestamp() AS now")).await?[0].field("now"))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        if *self.broken.get_mut() {
            drop(Object::take(client));
        } else if self.in_transaction {
            tokio::spawn(async move {
                if !matches!(timeout(DEADLINE, client.batch_execute("ROLLBACK")).await, Ok(Ok(()))) {
                    drop(Object::take(client));
                }
            });
        }
    }
}

impl Deref for Transaction {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}
