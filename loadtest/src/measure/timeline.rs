//! A run, second by second. It holds only sums and maxima, which merge exactly.

use serde::{Deserialize, Serialize};

use super::clock::{Micros, SECOND};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Second {
    /// The fewest watchers that were connected at any check in this second.
    pub watching: u64,
    pub updates: u64,
    pub accepted: u64,
    pub errors: u64,
    pub slowest_answer_us: Micros,
    /// Bid to screen, or purchase to fulfilment.
    pub slowest_delivery_us: Micros,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timeline(pub Vec<Second>);

impl Timeline {
    /// The second that holds `elapsed`, counted from the start of the run.
    pub fn at(&mut self, elapsed: Micros) -> &mut Second {
        let index = (elapsed / SECOND) as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, Second::default());
        }
        &mut self.0[index]
    }

    pub fn merge(&mut self, other: &Self) {
        for (index, theirs) in (0..).zip(&other.0) {
            let ours = self.at(index * SECOND);
            ours.watching += theirs.watching;
            ours.updates += theirs.updates;
            ours.accepted += theirs.accepted;
            ours.errors += theirs.errors;
            ours.slowest_answer_us = ours.slowest_answer_us.max(theirs.slowest_answer_us);
            ours.slowest_delivery_us = ours.slowest_delivery_us.max(theirs.slowest_delivery_us);
        }
    }
}
