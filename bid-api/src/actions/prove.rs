//! Proving that bids can be taken. A lot is closed only up to a committed proof, and the heartbeat passes an outage
//! only together with the extensions that it owes. So no outage can sell a lot, however many closers race.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use metrics::gauge;
use outcry_shared::wire::{Id, Timestamp};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{bid::ANSWER_DEADLINE, closing_hold};
use crate::{
    app::App,
    database_clock::read_clock,
    outbound::failed_bids,
    rules::{
        closing_hold::HoldCause,
        outage::{Cause, LONGEST_GAP, new_ends},
    },
    store::{Beat, Changes, Fleet, StoreError},
};

/// A process that is younger proves nothing to the others: one that starts and dies again and again takes no bids.
const WARM_UP: Duration = Duration::from_secs(2);

/// Past a wait for a lock, and short enough that a process with stuck writers still reports within an outage's gap.
const PROBE_DEADLINE: Duration = Duration::from_secs(3);

/// A process that has not reported for this long cannot reach Postgres. The others wait 5 seconds for it.
const CUT_OFF_AFTER: Duration = Duration::from_secs(2);

/// Closing does not depend on Redis, so one that is frozen is not waited for.
const REDIS_DEADLINE: Duration = Duration::from_millis(200);

pub struct Prover {
    id: Id,
    first_proof: Mutex<Option<Instant>>,
    last_proof: Mutex<Option<Instant>>,
    last_report: Mutex<Option<Instant>>,
    is_closing_held: AtomicBool,
    /// From then on its writers still work, but no new bid can reach them.
    stop: CancellationToken,
    /// Reports must reach the database in order.
    turn: tokio::sync::Mutex<()>,
}

impl Prover {
    pub fn new(stop: CancellationToken) -> Self {
        let (first_proof, last_proof, last_report, is_closing_held, turn) = Default::default();
        Self { id: Id::generate(), first_proof, last_proof, last_report, is_closing_held, stop, turn }
    }

    pub fn has_fresh_proof(&self) -> bool {
        self.last_proof.lock().is_some_and(|at| at.elapsed() <= LONGEST_GAP)
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// As of the last report.
    pub fn is_closing_held(&self) -> bool {
        self.is_closing_held.load(Ordering::Relaxed)
    }
}

pub struct Proof {
    pub fleet: Fleet,
    /// Lots that ended by then may be closed. `None` while this process warms up or stops.
    pub close_by: Option<Timestamp>,
}

/// Probes the bid path, and reports to the other bid APIs whether or not that worked.
pub async fn prove(app: &App) -> Result<Proof, StoreError> {
    let prover = &app.prover;
    let _turn = prover.turn.lock().await;
    let started = checked_time(app).await?;
    let (probe, answered_to) = match timeout(PROBE_DEADLINE, app.bids.probe()).await {
        Ok(probe) => (probe, started),
        Err(_) => {
            let stuck = StoreError::Unavailable("the writers of bids do not answer".to_owned());
            (Err(stuck), app.clock.now() - ANSWER_DEADLINE)
        }
    };
    // A probe that had to wait proves only the moment when it got through.
    let now = app.clock.now();
    let counts = probe.is_ok()
        && !prover.is_stopping()
        && prover.first_proof.lock().get_or_insert_with(Instant::now).elapsed() >= WARM_UP;
    _ = timeout(REDIS_DEADLINE, take_over_failed_bids(app)).await;
    let mut fleet = report(app, counts.then_some(now), answered_to).await?;
    probe?;
    *prover.last_proof.lock() = Some(Instant::now());

    if counts && fleet.hold.is_none() && now.since(fleet.last_proof) > LONGEST_GAP {
        fleet.last_proof = end_outage(app).await?;
    }
    let close_by = counts.then(|| fleet.last_proof.min(fleet.answered_to));
    Ok(Proof { fleet, close_by })
}

/// While this process cannot report its failed bids, leaves those since `after` for another to report.
pub async fn hand_over_failed_bids(app: &App, after: &Mutex<Timestamp>) -> anyhow::Result<()> {
    let is_cut_off = app.prover.last_report.lock().is_none_or(|at| at.elapsed() >= CUT_OFF_AFTER);
    let Some(redis) = app.redis.session().filter(|_| is_cut_off) else { return Ok(()) };
    let (now, since, mut failed) = (app.clock.now(), *after.lock(), app.bids.unsettled.failed_bids());
    failed.retain(|_, bids| bids.last_failed >= since);
    if !failed.is_empty() {
        failed_bids::leave(&redis, &failed).await?;
    }
    *after.lock() = now;
    Ok(())
}

async fn take_over_failed_bids(app: &App) -> anyhow::Result<()> {
    let Some(redis) = app.redis.session() else { return Ok(()) };
    while let Some(report) = failed_bids::take(&redis).await? {
        report.iter().for_each(|(lot, bids)| app.bids.unsettled.add_failure(lot, *bids));
    }
    Ok(())
}

/// The last report of a process that has stopped serving, so that no closer waits for another.
pub async fn sign_off(app: &App) -> Result<(), StoreError> {
    report(app, None, Timestamp::MAX).await.map(drop)
}

/// The database's time, which is believed after a leap only once closing is held.
async fn checked_time(app: &App) -> Result<Timestamp, StoreError> {
    let reading = read_clock(&app.store.heartbeat).await?;
    if let Some(seconds) = reading.leap_since(&app.clock.last_reading()) {
        closing_hold::hold(&app.store.heartbeat, HoldCause::ClockLeap, None, Some(&format!("by {seconds} s"))).await?;
        tracing::error!(seconds, "the database's clock leapt; closing is held until an admin releases it");
    }
    app.clock.set(reading);
    Ok(reading.time)
}

async fn report(app: &App, proved_at: Option<Timestamp>, answered_to: Timestamp) -> Result<Fleet, StoreError> {
    let unsettled = &app.bids.unsettled;
    // A bid is noted as failed before its lot stops being busy, so in this order it is in one or the other.
    let (busy_lots, failed_bids) = (&unsettled.busy_lots(), &unsettled.failed_bids());
    let beat = Beat { api: &app.prover.id, proved_at, answered_to, busy_lots, failed_bids };
    let fleet = app.store.heartbeat.get().await?.beat(beat).await?;
    unsettled.forget_reported(failed_bids);
    *app.prover.last_report.lock() = Some(Instant::now());
    app.prover.is_closing_held.store(fleet.hold.is_some(), Ordering::Relaxed);
    gauge!("outcry_closing_held").set(u8::from(fleet.hold.is_some()));
    Ok(fleet)
}

/// Gives the heartbeat.
async fn end_outage(app: &App) -> Result<Timestamp, StoreError> {
    let (transaction, last_proof, hold) = app.store.heartbeat.get().await?.lock_installation().await?;
    let now = app.clock.now();
    if hold.is_some() || now.since(last_proof) <= LONGEST_GAP {
        return Ok(last_proof);
    }
    let new_ends = new_ends(&transaction.soft_lots(last_proof, now).await?, now);
    let mut changes = Changes::default();
    changes.owe_new_ends(&new_ends, Cause::Outage, now);
    changes.set_heartbeat(now);
    transaction.commit(changes).await?;

    let (gap_seconds, lots) = (now.since(last_proof).as_secs(), new_ends.len());
    tracing::warn!(gap_seconds, lots, "no bid API could take bids; the soft-close lots that this caught are extended");
    // Not a counter: a process that ends an outage as it starts would never show the 0 before the 1.
    gauge!("outcry_last_outage_timestamp_seconds").set((now.unix_ms() / 1000) as f64);
    Ok(now)
}
