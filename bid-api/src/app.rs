//! What the routes and jobs of one process share.

use std::sync::Arc;

use anyhow::Context;
use outcry_shared::service::{redis::RedisLink, tokens::Verifier};
use outcry_stripe::Stripe;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Options,
    actions::{bid::BidQueue, gates::Gates, prove::Prover, waiting::Waiting},
    database_clock::{DatabaseClock, read_clock},
    http::{self, RateLimit},
    rules::order::Installation,
    store::Store,
};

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
    pub clock: Arc<DatabaseClock>,
    pub prover: Prover,
    /// Outbox rows whose news has reached Redis, for the relay to delete.
    pub published: Mutex<Vec<i64>>,
    pub stop: CancellationToken,
    /// The jobs, and the work that they have leased.
    pub tasks: TaskTracker,
}

impl App {
    pub async fn new(options: &Options, prover: Prover, stop: CancellationToken) -> anyhow::Result<Arc<Self>> {
        let verifier = (options.tokens.verifier()?)
            .context("there is no key to check tokens with: set OUTCRY_JWT_SECRET (32 bytes or more) or --jwks-url")?;
        let stripe = options.stripe()?;
        let store = Arc::new(Store::new(&options.database)?);
        let redis = RedisLink::start(&options.redis, None, stop.clone())?;
        let installation = store.upkeep.migrate(stripe.is_some()).await?;
        let clock = Arc::new(DatabaseClock::new(read_clock(&store.heartbeat).await?));
        Ok(Arc::new(Self {
            options: options.clone(),
            bids: BidQueue::start(store.clone(), clock.clone(), options.max_waiting_bids as usize, http::answer_bid),
            store,
            redis,
            installation,
            verifier,
            rate_limit: RateLimit::new(options),
            clock,
            prover,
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
        if self.prover.is_stopping() {
            Err("stopping")
        } else if !self.prover.has_fresh_proof() {
            Err("the database does not take bids")
        } else {
            Ok(())
        }
    }
}
