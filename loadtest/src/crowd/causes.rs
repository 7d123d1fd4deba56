//! Where whatever drives the load says which version each request made.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::messages::Order;
use crate::measure::clock::{self, Micros};
use crate::measure::sightings::{Cause, Change};

#[derive(Debug, Default)]
pub struct CauseLog(Mutex<Entries>);

#[derive(Debug, Default)]
struct Entries {
    untold: Vec<Cause>,
    unanswered: BTreeSet<Ticket>,
    issued: u64,
}

/// A request that has not been answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    planned: Micros,
    serial: u64,
}

impl CauseLog {
    /// Call before sending a request that was due at `planned`.
    pub fn sending(&self, planned: Micros) -> Ticket {
        let mut entries = self.0.lock();
        entries.issued += 1;
        let ticket = Ticket { planned, serial: entries.issued };
        entries.unanswered.insert(ticket);
        ticket
    }

    pub fn answered(&self, ticket: Ticket, change: Option<Change>) {
        let mut entries = self.0.lock();
        entries.unanswered.remove(&ticket);
        entries.untold.extend(change.map(|change| Cause { change, planned: ticket.planned }));
    }

    pub(super) fn take(&self) -> Order {
        let mut entries = self.0.lock();
        let settled_before = entries.unanswered.first().map_or_else(clock::now, |ticket| ticket.planned);
        Order::Causes { causes: std::mem::take(&mut entries.untold), settled_before }
    }
}
