//! What the routes and jobs of one process share.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use outcry_shared::{
    service::{redis::RedisLink, tokens::Verifier},
    wire::Timestamp,
};
use outcry_stripe::Stripe;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Options,
    actions::{bid::BidQueue, gates::Gates, waiting::Waiting},
    http::{self, RateLimit},
    rules::order::Installation,
    store::Store,
};

/// How long the database may go unheard before this process asks for no traffic.
const READY_FOR: Duration = Duration::from_secs(5);

/// Each is held whole in memory, several times over.
const LARGE_CATALOGUES_AT_ONCE: usize = 6;

pub struct App {
    pub options: Options,
    pub store: Arc<Store>,
    pub redis: RedisLink,
    pub installation: Installation,
    pub verifier: Verifier,
    pub rate_limit: RateLimit,
    pub bids: BidQueue,
    pub large_catalogues: Semaphore,
    pub stripe: Option<Stripe>,
    pub gates: Gates,
    pub waiting: Waiting,
    pub clock: DatabaseClock,
    /// Outbox rows whose news has reached Redis, for the relay to delete.
    pub published: Mutex<Vec<i64>>,
    pub stop: CancellationToken,
    /// The jobs, and the work that they have leased.
    pub tasks: TaskTracker,
}

impl App {
    pub async fn new(options: &Options, stop: CancellationToken) -> anyhow::Result<Arc<Self>> {
        let verifier = (options.tokens.verifier()?)
            .context("there is no key to check tokens with: set OUTCRY_JWT_SECRET (32 bytes or more) or --jwks-url")?;
        let stripe = options.stripe()?;
        let store = Arc::new(Store::new(&options.database)?);
        let redis = RedisLink::start(&options.redis, None, stop.clone())?;
        let installation = store.upkeep.get().await?.migrate(stripe.is_some()).await?;
        let now = store.upkeep.get().await?.now().await?;
        Ok(Arc::new(Self {
            options: options.clone(),
            bids: BidQueue::start(store.clone(), options.max_waiting_bids as usize, http::answer_bid),
            store,
            redis,
            installation,
            verifier,
            rate_limit: RateLimit::new(options.user_rate_limit),
            clock: DatabaseClock(Mutex::new((now, Instant::now()))),
            large_catalogues: Semaphore::new(LARGE_CATALOGUES_AT_ONCE),
            published: Mutex::default(),
            stripe,
            gates: Gates::default(),
            waiting: Waiting::default(),
            stop,
            tasks: TaskTracker::new(),
        }))
    }

    /// Redis has no say: bids are taken without it.
    pub fn readiness(&self) -> Result<(), &'static str> {
        if self.stop.is_cancelled() {
            Err("stopping")
        } else if self.clock.0.lock().1.elapsed() > READY_FOR {
            Err("the database does not answer")
        } else {
            Ok(())
        }
    }
}

/// The database's clock as of the last heartbeat, for decisions that must not cost a query.
pub struct DatabaseClock(Mutex<(Timestamp, Instant)>);

impl DatabaseClock {
    pub fn set(&self, now: Timestamp) {
        *self.0.lock() = (now, Instant::now());
    }

    /// Never ahead of the database.
    pub fn now(&self) -> Timestamp {
        let (then, heard) = *self.0.lock();
        then + heard.elapsed()
    }
}
