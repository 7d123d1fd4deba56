//! One unbroken stretch of a link to Redis.

use std::{
    collections::HashSet,
    convert::Infallible,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::join_all;
use parking_lot::Mutex;
use redis::{
    Cmd, FromRedisValue, PushInfo, PushKind, RedisError, RedisResult, Script, ScriptInvocation, Value,
    aio::MultiplexedConnection, cluster_async::ClusterConnection,
};
use tokio_util::sync::CancellationToken;

use super::OnMessage;
use crate::wire::{Item, RedisNames};

/// Sets an item's key and announces it, unless the key already holds that version or a later one.
pub const PUBLISH_SCRIPT: &str = include_str!("publish.lua");

static PUBLISH: LazyLock<Source> = LazyLock::new(|| Source::new(PUBLISH_SCRIPT.to_owned()));
static PUBLISH_WHEN_FULL: LazyLock<Source> =
    LazyLock::new(|| Source::new([include_str!("publish_when_full.lua"), PUBLISH_SCRIPT].concat()));

/// A script that is sent in pipelines, which cannot load it by themselves.
struct Source {
    text: String,
    hash: String,
}

impl Source {
    fn new(text: String) -> Self {
        Self { hash: Script::new(&text).get_hash().to_owned(), text }
    }
}

/// Whether Redis refused a write because it is at `maxmemory`. Redis 6 wraps a script's error in one of its own.
pub fn is_out_of_memory(error: &RedisError) -> bool {
    error.code() == Some("OOM") || error.detail().is_some_and(|detail| detail.contains("OOM command not allowed"))
}

/// How many commands share a round trip.
pub const COMMANDS_IN_FLIGHT: usize = 256;

/// An item's state, on its way to its key and its channel.
pub struct Publication {
    pub item: Item,
    pub json: Vec<u8>,
    /// Only a finished item's key expires.
    pub keep_for: Option<Duration>,
}

#[derive(Clone)]
pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

/// Follows a connection's pushes, and ends the session when one means that messages may be missed.
pub(super) struct Watch {
    ended: CancellationToken,
    on_message: Option<OnMessage>,
    /// Sharded channels that we asked to leave. Any other farewell means that a slot has moved.
    leaving: Mutex<HashSet<String>>,
}

impl Watch {
    pub fn new(on_message: Option<OnMessage>) -> Arc<Self> {
        Arc::new(Self { ended: CancellationToken::new(), on_message, leaving: Mutex::default() })
    }

    pub fn push_handler(self: &Arc<Self>) -> impl Fn(PushInfo) -> Result<(), Infallible> + Send + Sync + 'static {
        let watch = Arc::downgrade(self);
        move |push| {
            if let Some(watch) = watch.upgrade() {
                watch.handle(&push);
            }
            Ok(())
        }
    }

    fn handle(&self, push: &PushInfo) {
        let bytes = |index| match push.data.get(index) {
            Some(Value::BulkString(bytes)) => bytes.as_slice(),
            _ => &[],
        };
        let channel = str::from_utf8(bytes(0)).unwrap_or_default();
        match (&push.kind, &self.on_message) {
            (PushKind::Message | PushKind::SMessage, Some(on_message)) => on_message(channel, bytes(1)),
            (PushKind::SUnsubscribe, _) if !self.leaving.lock().remove(channel) => self.end("a Cluster slot moved"),
            (PushKind::Disconnection, _) => self.end("the connection closed"),
            _ => {}
        }
    }

    fn end(&self, cause: &str) {
        if !self.ended.is_cancelled() {
            tracing::warn!(cause, "lost the link to Redis");
            self.ended.cancel();
        }
    }
}

/// Cheap to clone. Commands that are awaited together share round trips, on a Cluster too; callers bound how many.
/// Each command has a deadline, and fails at once when the session has ended.
#[derive(Clone)]
pub struct Session(Arc<Parts>);

struct Parts {
    connection: Connection,
    watch: Arc<Watch>,
    names: RedisNames,
}

impl Session {
    pub(super) fn new(connection: Connection, watch: Arc<Watch>, names: RedisNames) -> Self {
        Self(Arc::new(Parts { connection, watch, names }))
    }

    pub fn names(&self) -> &RedisNames {
        &self.0.names
    }

    pub fn has_ended(&self) -> bool {
        self.0.watch.ended.is_cancelled()
    }

    pub async fn ended(&self) {
        self.0.watch.ended.cancelled().await;
    }

    /// Gives the session up, so that the link opens a new one.
    pub fn end(&self, cause: &str) {
        self.0.watch.end(cause);
    }

    pub(super) fn end_token(&self) -> CancellationToken {
        self.0.watch.ended.clone()
    }

    /// Ends the session unless every primary answers in time.
    pub(super) async fn check(&self) {
        if let Err(error) = self.query::<()>(&redis::cmd("PING")).await {
            self.end(&error.to_string());
        }
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        self.guard(async {
            match self.0.connection.clone() {
                Connection::Single(mut connection) => command.query_async(&mut connection).await,
                Connection::Cluster(mut connection) => command.query_async(&mut connection).await,
            }
        })
        .await
    }

    /// Runs a script, loading it if Redis has forgotten it. On a Cluster its keys must share a slot.
    pub async fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> RedisResult<T> {
        self.guard(async {
            match self.0.connection.clone() {
                Connection::Single(mut connection) => script.invoke_async(&mut connection).await,
                Connection::Cluster(mut connection) => script.invoke_async(&mut connection).await,
            }
        })
        .await
    }

    /// Publishes items' states, and gives how many were news. A Redis that is full still announces them all, and
    /// fails this only if one had no key to replace.
    pub async fn publish_states(&self, states: impl IntoIterator<Item = Publication>) -> RedisResult<usize> {
        let states: Vec<_> = states.into_iter().collect();
        match self.publish_with(&PUBLISH, &states).await {
            Err(error) if is_out_of_memory(&error) => self.publish_with(&PUBLISH_WHEN_FULL, &states).await,
            result => result,
        }
    }

    async fn publish_with(&self, script: &Source, states: &[Publication]) -> RedisResult<usize> {
        let command = |Publication { item, json, keep_for }: &Publication| {
            let mut command = redis::cmd("EVALSHA");
            command.arg(&script.hash).arg(1).arg(self.names().item(item)).arg(json);
            command.arg(keep_for.map_or(0, |span| span.as_secs().max(1))).arg(self.publish_command());
            command
        };
        let commands: Vec<_> = states.iter().map(command).collect();
        match self.sum_of(&commands).await {
            // Running the script again is harmless, so it does not matter which commands had run.
            Err(error) if error.code() == Some("NOSCRIPT") => {
                self.query::<()>(redis::cmd("SCRIPT").arg("LOAD").arg(&script.text)).await?;
                self.sum_of(&commands).await
            }
            result => result,
        }
    }

    /// Sends each event to whichever gateways hold its person's connections.
    pub async fn publish_private<'a>(&self, events: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> RedisResult<()> {
        let command = |(subject, json)| {
            let mut command = redis::cmd(self.publish_command());
            command.arg(self.names().user(subject)).arg::<Vec<u8>>(json);
            command
        };
        let commands: Vec<_> = events.into_iter().map(command).collect();
        self.sum_of(&commands).await.map(drop)
    }

    /// Runs commands that each answer with a count. A pipeline costs far less than its commands sent singly, but on
    /// a Cluster it cannot span slots. One that Redis refuses does not keep the others from running.
    async fn sum_of(&self, commands: &[Cmd]) -> RedisResult<usize> {
        let mut counts: Vec<RedisResult<usize>> = Vec::with_capacity(commands.len());
        for commands in commands.chunks(COMMANDS_IN_FLIGHT) {
            match self.0.connection.clone() {
                Connection::Single(mut connection) => {
                    let mut pipeline = redis::Pipeline::with_capacity(commands.len());
                    commands.iter().for_each(|command| _ = pipeline.add_command(command.clone()));
                    let answers = self.guard(connection.send_packed_commands(&pipeline, 0, commands.len())).await?;
                    let count = |answer: Value| Ok(redis::from_redis_value(answer.extract_error()?)?);
                    counts.extend(answers.into_iter().map(count));
                }
                Connection::Cluster(_) => counts.extend(join_all(commands.iter().map(|it| self.query(it))).await),
            }
        }
        self.guard(async { counts.into_iter().sum() }).await
    }

    /// Returns once Redis has confirmed the subscription.
    pub async fn subscribe(&self, channel: &str) -> RedisResult<()> {
        self.guard(async {
            match self.0.connection.clone() {
                Connection::Single(mut connection) => connection.subscribe(channel).await,
                Connection::Cluster(mut connection) => connection.ssubscribe(channel).await,
            }
        })
        .await
    }

    pub async fn unsubscribe(&self, channel: &str) -> RedisResult<()> {
        self.guard(async {
            match self.0.connection.clone() {
                Connection::Single(mut connection) => connection.unsubscribe(channel).await,
                Connection::Cluster(mut connection) => {
                    self.0.watch.leaving.lock().insert(channel.to_owned());
                    connection.sunsubscribe(channel).await
                }
            }
        })
        .await
    }

    fn publish_command(&self) -> &'static str {
        match self.0.connection {
            Connection::Single(_) => "PUBLISH",
            Connection::Cluster(_) => "SPUBLISH",
        }
    }

    async fn guard<T>(&self, command: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
        let result = self.0.watch.ended.run_until_cancelled(command).await;
        let result =
            result.unwrap_or_else(|| Err(RedisError::from((redis::ErrorKind::Io, "the link to Redis is down"))));
        // READONLY comes from a primary that was demoted; a new session finds its successor.
        if let Err(error) = &result
            && (error.is_io_error() || error.is_unrecoverable_error() || error.code() == Some("READONLY"))
        {
            self.end(&error.to_string());
        }
        result
    }
}
