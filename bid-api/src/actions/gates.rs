//! Keeps each flash sale's gate true to Postgres.
//!
//! A process trusts a gate only after it has applied all of the sale's orders to it during the current session with
//! Redis. So a Redis that comes back empty or behind is healed, keys included, before it tells anyone `sold_out`.
//! Until then Postgres alone answers buyers.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use outcry_shared::{
    service::redis::Session,
    wire::{Id, SaleStatus},
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::Error;
use crate::{
    app::App,
    outbound::{gate::Gate, publish::pipelined},
    rules::{
        caller::Subject,
        refusal::Refusal,
        sale::{Sale, StockEquation},
    },
    store::{Direction, OrderFilter, Paging, Party},
};

const MAX_CACHED_SALES: usize = 10_000;
const MAX_REFUSED_BUYERS: usize = 10_000;
const ORDERS_A_PAGE: usize = 2000;

/// How long after its start buyers wait for a build, and how soon one that failed is tried again.
const BUILD_WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Gates(Mutex<HashMap<Id, Arc<KnownSale>>>);

pub struct KnownSale {
    /// As first read. Only its id and terms, which never change, are of use.
    pub sale: Sale,
    /// Buyers whom the gate let in, and Postgres refused for a cause that the gate cannot see.
    refused: Mutex<HashSet<Subject>>,
    trust: Mutex<Trust>,
    building: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct Trust {
    session: Option<Session>,
    builds: u64,
    /// Of a build that is under way or has failed.
    build_started: Option<Instant>,
}

/// Which build of a gate a command was sent to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Build(u64);

/// Asks Postgres only the first time.
pub async fn known_sale(app: &App, id: &Id) -> Result<Arc<KnownSale>, Error> {
    if let Some(known) = app.gates.0.lock().get(id) {
        return Ok(known.clone());
    }
    let (sale, _) = app.store.reads.get().await?.sale(id).await?.ok_or_else(|| Refusal::not_found("sale", id))?;
    let mut cached = app.gates.0.lock();
    if cached.len() >= MAX_CACHED_SALES {
        cached.extract_if(|_, known| Arc::strong_count(known) == 1).next();
    }
    let known = KnownSale { sale, refused: Mutex::default(), trust: Mutex::default(), building: Arc::default() };
    Ok(cached.entry(id.clone()).or_insert(Arc::new(known)).clone())
}

impl KnownSale {
    /// Each reservation keeps units from others for a moment, so such a buyer makes no more until Postgres would
    /// take their order.
    pub fn was_refused(&self, buyer: &Subject) -> bool {
        self.refused.lock().contains(buyer)
    }

    pub fn note_refusal(&self, buyer: &Subject) {
        let mut refused = self.refused.lock();
        if refused.len() >= MAX_REFUSED_BUYERS {
            refused.clear();
        }
        refused.insert(buyer.clone());
    }

    fn trusted(&self) -> Option<(Session, Build)> {
        let trust = self.trust.lock();
        trust.session.clone().filter(|session| !session.has_ended()).map(|session| (session, Build(trust.builds)))
    }

    /// Notes that this build is gone from Redis. A later one stays trusted.
    pub fn lost(&self, build: Build) {
        let mut trust = self.trust.lock();
        if Build(trust.builds) == build {
            trust.session = None;
        }
    }

    /// The session in which the gate can be trusted. One caller builds it if need be. `None` if that is taking long,
    /// as it does for a sale with many orders.
    pub async fn ready(self: &Arc<Self>, app: &Arc<App>) -> Result<Option<(Session, Build)>, Error> {
        if let Some(trusted) = self.trusted() {
            return Ok(Some(trusted));
        }
        let session = app.redis.session().ok_or(Error::RedisDown)?;
        let started = self.start_build(app, session);
        _ = timeout_at(started + BUILD_WAIT, self.building.lock()).await;
        Ok(self.trusted())
    }

    /// Unless one is under way or has just failed. Gives the start of the latest.
    fn start_build(self: &Arc<Self>, app: &Arc<App>, session: Session) -> Instant {
        let mut trust = self.trust.lock();
        if trust.build_started.is_none_or(|started| started.elapsed() > BUILD_WAIT)
            && let Ok(turn) = self.building.clone().try_lock_owned()
        {
            trust.build_started = Some(Instant::now());
            let (known, app) = (self.clone(), app.clone());
            tokio::spawn(async move {
                if known.trusted().is_none()
                    && let Err(error) = known.build(&app, session).await
                {
                    tracing::warn!(sale = %known.sale.id, %error, "cannot build a sale's gate in Redis");
                }
                drop(turn);
            });
        }
        trust.build_started.unwrap_or_else(Instant::now)
    }

    /// Orders that commit meanwhile reach the gate by themselves, because it exists before the first page is read.
    async fn build(&self, app: &App, session: Session) -> Result<(), Error> {
        let (id, pool) = (&self.sale.id, &app.store.upkeep);
        let gate = Gate::new(&session, id);
        let name = gate.begin_build(&app.installation, &self.sale, app.clock.now()).await?;
        let filter = OrderFilter { sale: Some(id.clone()), ..OrderFilter::default() };
        let mut paging = Paging { after: None, limit: ORDERS_A_PAGE };
        loop {
            let page = pool.get().await?.list_orders(&filter, &[Party::Everyone], paging, Direction::Asc).await?;
            pipelined(page.items.iter().map(|order| gate.apply(order)).collect()).await?;
            paging.after = page.next;
            if paging.after.is_none() {
                break;
            }
        }
        if pool.get().await?.sale(id).await?.is_some_and(|(sale, _)| sale.status == SaleStatus::Cancelled) {
            gate.cancel().await?;
        }
        if gate.finish_build(&name).await? {
            metrics::counter!("outcry_gate_builds_total").increment(1);
            let mut trust = self.trust.lock();
            *trust = Trust { session: Some(session.clone()), builds: trust.builds + 1, build_started: None };
        }
        Ok(())
    }

    async fn counters(self: &Arc<Self>, app: &Arc<App>) -> Result<Option<(i64, u64)>, Error> {
        let Some((session, build)) = self.ready(app).await? else { return Ok(None) };
        let counters = Gate::new(&session, &self.sale.id).counters().await?;
        if counters.is_none() {
            self.lost(build);
        }
        Ok(counters)
    }
}

/// With the sale's version.
pub async fn stock_equation(app: &Arc<App>, id: &Id) -> Result<(StockEquation, u64), Error> {
    let redis = known_sale(app, id).await?.counters(app).await.ok().flatten();
    let counted = app.store.reads.get().await?.count_units(id).await?;
    let (sale, held, confirmed) = counted.ok_or_else(|| Refusal::not_found("sale", id))?;
    Ok((StockEquation::new(&sale, held, confirmed, redis), sale.version))
}

/// Asks Postgres about reservations whose purchase was cut short, so that no unit is stranded.
pub async fn sweep(app: &App, id: &Id) -> Result<(), Error> {
    let session = app.redis.session().ok_or(Error::RedisDown)?;
    let gate = Gate::new(&session, id);
    let mut overdue = gate.overdue_reservations(app.clock.now()).await?;
    if overdue.is_empty() {
        return Ok(());
    }
    let committed = app.store.upkeep.get().await?.orders(overdue.clone()).await?;
    pipelined(committed.iter().map(|order| gate.apply(order)).collect()).await?;
    overdue.retain(|id| committed.iter().all(|order| order.id != *id));
    metrics::counter!("outcry_reservations_dropped_total").increment(overdue.len() as u64);
    Ok(pipelined(overdue.iter().map(|id| gate.drop_reservation(id)).collect()).await?)
}
