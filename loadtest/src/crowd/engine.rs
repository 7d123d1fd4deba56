//! A worker's loop: one thread and one read buffer for all its sockets, and one read for each message.

use std::io::ErrorKind;
use std::sync::mpsc::{Receiver, TryRecvError};

use mio::{Events, Poll};

use super::messages::{Order, Update};
use super::roster::Roster;
use super::{CrowdPlan, CrowdResult, Final, Progress};
use crate::measure::clock::{self, MILLISECOND, Micros};

const CHECK_EVERY: Micros = 10 * MILLISECOND;
const REPORT_EVERY: Micros = 100 * MILLISECOND;
const EVENTS_PER_TURN: usize = 1024;
/// Far more than can arrive between checks, and little enough not to hold up reading.
const SIGHTINGS_PER_CHECK: usize = 10_000;

/// Plays `plan` until it is told to finish or `orders` is dropped.
pub fn run(plan: CrowdPlan, orders: &Receiver<Order>, tell: &mut dyn FnMut(Update)) {
    let last = match play(plan, orders, tell) {
        Ok(result) => Update::Finished(Box::new(result)),
        Err(error) => Update::Failed(format!("{error:#}")),
    };
    tell(last);
}

fn play(plan: CrowdPlan, orders: &Receiver<Order>, tell: &mut dyn FnMut(Update)) -> anyhow::Result<CrowdResult> {
    outcry_shared::service::open_files::raise_limit();
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(EVENTS_PER_TURN));
    let mut roster = Roster::new(plan, poll.registry().try_clone()?)?;
    let mut finals = None;
    let (mut next_check, mut next_report) = (clock::now(), 0);
    loop {
        let wake_at = roster.next_timer().map_or(next_check, |timer| timer.min(next_check));
        match poll.poll(&mut events, Some(clock::until(wake_at))) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            other => other?,
        }
        let woke = clock::now();
        // Orders come first, so that a storm is known before the connections that it breaks are read.
        if !obey(orders, &mut roster, &mut finals) {
            break;
        }
        for event in &events {
            roster.socket_ready(event.token(), event.is_read_closed() || event.is_error());
        }
        let now = clock::now();
        roster.run_timers(now);
        while next_check <= now {
            roster.around.tally.checked(next_check, now);
            roster.around.tally.settle(&roster.around.plan.groups, SIGHTINGS_PER_CHECK);
            next_check += CHECK_EVERY;
        }
        if next_report <= now {
            tell(Update::Progress(progress(&roster, finals.as_deref())));
            next_report = now + REPORT_EVERY;
        }
        roster.around.tally.worked(woke..clock::now());
    }
    let groups = &roster.around.plan.groups;
    let screens = roster.watchers.iter().map(|watcher| (&watcher.screen, &groups[watcher.group]));
    Ok(roster.around.tally.finish(groups, screens, &finals.unwrap_or_default()))
}

/// Whether to go on.
fn obey(orders: &Receiver<Order>, roster: &mut Roster, finals: &mut Option<Vec<Final>>) -> bool {
    loop {
        match orders.try_recv() {
            Ok(Order::Measure { from, until }) => roster.around.tally.window = from..until,
            Ok(Order::Causes { causes, settled_before }) => {
                roster.around.tally.sightings.learn(&causes, settled_before)
            }
            Ok(Order::Storm { at, hang_up }) => roster.storm(at, hang_up),
            Ok(Order::Expect(versions)) => {
                *finals = Some(versions);
                roster.catch_up();
            }
            Ok(Order::Finish) | Err(TryRecvError::Disconnected) => return false,
            Err(TryRecvError::Empty) => return true,
        }
    }
}

fn progress(roster: &Roster, finals: Option<&[Final]>) -> Progress {
    let tally = &roster.around.tally;
    let all_here = tally.counts.watching == roster.watchers.len() as u64;
    let all_current = |finals| roster.watchers.iter().all(|watcher| watcher.screen.is_current(finals));
    Progress {
        watching: tally.counts.watching,
        updates: tally.all_updates,
        caught_up: all_here && finals.is_some_and(all_current),
        last_error: tally.last_error.clone(),
    }
}
