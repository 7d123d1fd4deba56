//! Joins "this bid made version 7" with "this watcher went from version 4 to 9".
//!
//! A watcher has seen a bid once it holds that version or a later one, so a coalesced bid is timed too. A watcher
//! can see a version before the bidder hears of it, so sightings wait until every earlier bid has been answered.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::clock::Micros;

/// Equal sightings this close together share one entry.
const SAME_MOMENT: Micros = 50;

/// A new version of a lot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub lot: u32,
    pub version: u64,
    /// It moved the lot's end.
    pub extension: bool,
}

/// A change, and when the request that caused it was due to be sent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cause {
    pub change: Change,
    pub planned: Micros,
}

/// A watcher of `group` that held version `from` of `lot` got version `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub group: usize,
    pub lot: u32,
    pub from: u64,
    pub to: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub step: Step,
    pub at: Micros,
    pub watchers: u64,
}

#[derive(Debug, Default)]
pub struct Sightings {
    /// By lot, in order of version.
    causes: Vec<Vec<Cause>>,
    waiting: VecDeque<Sighting>,
    settled_before: Micros,
}

impl Sightings {
    pub fn saw(&mut self, step: Step, at: Micros) {
        match self.waiting.back_mut() {
            Some(last) if last.step == step && at - last.at < SAME_MOMENT => last.watchers += 1,
            _ => self.waiting.push_back(Sighting { step, at, watchers: 1 }),
        }
    }

    /// `settled_before` promises that every request sent before then has had its cause told.
    pub fn learn(&mut self, causes: &[Cause], settled_before: Micros) {
        self.settled_before = settled_before;
        for cause in causes {
            let lot = cause.change.lot as usize;
            if lot >= self.causes.len() {
                self.causes.resize(lot + 1, Vec::new());
            }
            let known = &mut self.causes[lot];
            // A leader's silent raise repeats a version, and has nothing to show.
            if let Err(place) = known.binary_search_by_key(&cause.change.version, |known| known.change.version) {
                known.insert(place, *cause);
            }
        }
    }

    /// The oldest sighting whose causes are all known, with those causes.
    pub fn next_settled(&mut self) -> Option<(Sighting, &[Cause])> {
        let sighting = self.waiting.pop_front_if(|sighting| sighting.at < self.settled_before)?;
        let causes = self.causes.get(sighting.step.lot as usize).map_or(&[][..], Vec::as_slice);
        let after = |version| causes.partition_point(|cause| cause.change.version <= version);
        Some((sighting, &causes[after(sighting.step.from)..after(sighting.step.to)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(version: u64, planned: Micros) -> Cause {
        Cause { change: Change { lot: 3, version, extension: false }, planned }
    }

    #[test]
    fn skipped_versions_are_timed_even_if_their_answers_come_late_and_out_of_order() {
        let mut sightings = Sightings::default();
        let step = Step { group: 0, lot: 3, from: 2, to: 5 };
        sightings.saw(step, 1_000);
        sightings.saw(step, 1_010);
        sightings.learn(&[cause(5, 500), cause(2, 200), cause(6, 600)], 300);
        assert!(sightings.next_settled().is_none());

        sightings.learn(&[cause(3, 300), cause(5, 900)], 2_000);
        let (sighting, causes) = sightings.next_settled().unwrap();
        assert_eq!((sighting.at, sighting.watchers), (1_000, 2));
        assert_eq!(causes.iter().map(|cause| cause.planned).collect::<Vec<_>>(), [300, 500]);
        assert!(sightings.next_settled().is_none());
    }
}
