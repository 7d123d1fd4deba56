//! A supervised link to Redis: one server, a Sentinel group or a Cluster.
//!
//! A [`Session`] is one unbroken stretch of the link. Whatever may have lost a message or a subscription ends it,
//! and the link opens another. So users need one recovery path: start over with each new session.

mod address;
mod connect;
mod sentinel;
mod session;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub use address::RedisUrl;
use anyhow::Context;
use connect::Connector;
pub use session::{COMMANDS_IN_FLIGHT, PUBLISH_SCRIPT, Publication, Session, is_out_of_memory};
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::wire::RedisNames;

/// Connecting, and every command, must be answered within this.
const DEADLINE: Duration = Duration::from_secs(2);

/// With the deadline, this finds a link that has gone silent within three seconds.
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// The pause between attempts doubles from the first of these to the second, and attempts never stop.
const RETRY_PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(1));

#[derive(Clone, clap::Args)]
pub struct RedisOptions {
    /// redis://[user:password@]host[:port][/db], or rediss:// for TLS. For a Cluster, list one or more nodes with
    /// commas. For Sentinel: redis+sentinel://[user:password@]host:port,host:port/name
    #[arg(long, env = "OUTCRY_REDIS_URL", hide_env_values = true, default_value = "redis://127.0.0.1:6379")]
    pub redis_url: String,

    /// Start of every key and channel name. Installations that share a Redis need different ones
    #[arg(long, env = "OUTCRY_REDIS_PREFIX", default_value = "outcry")]
    pub redis_prefix: String,

    /// PEM file of the authorities to trust for Redis's certificate [default: the system's]
    #[arg(long, env = "OUTCRY_REDIS_CA_FILE", value_name = "FILE")]
    pub redis_ca_file: Option<PathBuf>,
}

impl RedisOptions {
    pub fn new(url: &str, prefix: &str) -> Self {
        Self { redis_url: url.to_owned(), redis_prefix: prefix.to_owned(), redis_ca_file: None }
    }
}

/// Called with a channel and a message, on the connection's own task: it must not block.
pub type OnMessage = Arc<dyn Fn(&str, &[u8]) + Send + Sync>;

/// Cheap to clone.
#[derive(Clone)]
pub struct RedisLink {
    names: RedisNames,
    current: watch::Receiver<Option<Session>>,
}

impl RedisLink {
    /// Connects in the background, and again after every fault, until `stop`. Only bad options are an error.
    pub fn start(
        options: &RedisOptions,
        on_message: Option<OnMessage>,
        stop: CancellationToken,
    ) -> anyhow::Result<Self> {
        let url = options.redis_url.parse().context("--redis-url is not usable")?;
        let authorities = (options.redis_ca_file.as_ref())
            .map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())))
            .transpose()?;
        let names = RedisNames::new(&options.redis_prefix);
        let connector =
            Connector { url, authorities, names: names.clone(), on_message, discovered: Default::default() };
        let (sender, current) = watch::channel(None);
        tokio::spawn(stop.run_until_cancelled_owned(supervise(connector, sender)));
        Ok(Self { names, current })
    }

    pub fn names(&self) -> &RedisNames {
        &self.names
    }

    /// The working session, if there is one. It never waits.
    pub fn session(&self) -> Option<Session> {
        self.current.borrow().clone().filter(|session| !session.has_ended())
    }

    /// Waits for a working session. Once the link has stopped, it waits for ever.
    pub async fn connected(&self) -> Session {
        let mut current = self.current.clone();
        let working = |session: &Option<Session>| session.as_ref().is_some_and(|session| !session.has_ended());
        let session = current.wait_for(working).await.ok().and_then(|session| session.clone());
        match session {
            Some(session) => session,
            None => std::future::pending().await,
        }
    }
}

async fn supervise(connector: Connector, current: watch::Sender<Option<Session>>) {
    let up = metrics::gauge!("outcry_redis_up");
    let mut pause = RETRY_PAUSES.0;
    let mut last_failure = String::new();
    loop {
        up.set(0);
        match connector.connect().await {
            Ok((session, primary)) => {
                tracing::info!(redis = %connector.url, "connected to Redis");
                up.set(1);
                last_failure.clear();
                let _end_on_stop = session.end_token().drop_guard();
                current.send_replace(Some(session.clone()));
                let checks = async {
                    loop {
                        sleep(CHECK_EVERY).await;
                        session.check().await;
                        pause = RETRY_PAUSES.0;
                    }
                };
                tokio::select! {
                    () = session.ended() => {}
                    () = checks => {}
                    () = connector.primary_moved(primary) => session.end("Sentinel names another primary"),
                }
                current.send_replace(None);
                metrics::counter!("outcry_redis_disconnects_total").increment(1);
            }
            // An outage of hours is one line for each cause, not one a second.
            Err(error) => {
                let failure = format!("{error:#}");
                if failure != last_failure {
                    tracing::warn!(redis = %connector.url, error = failure, "cannot connect to Redis; still trying");
                    last_failure = failure;
                }
            }
        }
        up.set(0);
        sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
        pause = (pause * 2).min(RETRY_PAUSES.1);
    }
}
