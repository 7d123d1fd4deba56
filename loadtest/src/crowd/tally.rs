//! One worker's measurements.

use std::ops::Range;

use super::screen::Screen;
use super::{CrowdCounts, CrowdResult, Final, Group};
use crate::measure::clock::Micros;
use crate::measure::sightings::Sightings;
use crate::measure::{Latencies, Latency, Second, Timeline};

#[derive(Default)]
pub struct Tally {
    pub counts: CrowdCounts,
    pub sightings: Sightings,
    pub join: Latency,
    pub recovery: Latency,
    pub poll_answer: Latency,
    pub last_error: Option<String>,
    pub all_updates: u64,
    /// Empty until measuring is ordered.
    pub window: Range<Micros>,
    read_lag: Latency,
    busy: Micros,
    by_group: Vec<Latency>,
    extensions: Latency,
    timeline: Timeline,
    checked_seconds: usize,
}

impl Tally {
    pub fn new(groups: usize) -> Self {
        Self { by_group: vec![Latency::default(); groups], ..Self::default() }
    }

    fn second(&mut self, at: Micros) -> Option<&mut Second> {
        (!self.window.is_empty() && at >= self.window.start).then(|| self.timeline.at(at - self.window.start))
    }

    pub fn received(&mut self, updates: u64, bytes: usize, at: Micros) {
        self.all_updates += updates;
        if let Some(second) = self.second(at) {
            second.updates += updates;
        }
        if self.window.contains(&at) {
            self.counts.updates += updates;
            self.counts.bytes += bytes as u64;
        }
    }

    pub fn worked(&mut self, span: Range<Micros>) {
        self.busy += span.end.min(self.window.end).saturating_sub(span.start.max(self.window.start));
    }

    /// A regular check that was due at `due` ran at `now`. A message could have waited as long to be read.
    pub fn checked(&mut self, due: Micros, now: Micros) {
        if self.window.contains(&due) {
            self.read_lag.record(now - due);
        }
        let (watching, checked) = (self.counts.watching, self.checked_seconds);
        if self.second(now).is_some() {
            self.timeline.0[checked..].iter_mut().for_each(|second| second.watching = watching);
            self.checked_seconds = self.timeline.0.len();
            let second = &mut self.timeline.0[self.checked_seconds - 1];
            second.watching = second.watching.min(watching);
        }
    }

    /// Turns up to `most` settled sightings into samples.
    pub fn settle(&mut self, groups: &[Group], most: usize) {
        for _ in 0..most {
            let Some((sighting, causes)) = self.sightings.next_settled() else { return };
            let prompt = groups[sighting.step.group].is_prompt();
            let mut slowest = 0;
            for cause in causes {
                let delay = sighting.at.saturating_sub(cause.planned);
                slowest = slowest.max(delay);
                self.by_group[sighting.step.group].record_many(delay, sighting.watchers);
                if prompt && cause.change.extension {
                    self.extensions.record_many(delay, sighting.watchers);
                }
            }
            if let Some(second) = self.second(sighting.at).filter(|_| prompt) {
                second.slowest_delivery_us = second.slowest_delivery_us.max(slowest);
            }
        }
    }

    pub fn finish<'a>(
        mut self,
        groups: &[Group],
        screens: impl Iterator<Item = (&'a Screen, &'a Group)>,
        finals: &[Final],
    ) -> CrowdResult {
        self.sightings.learn(&[], Micros::MAX);
        self.settle(groups, usize::MAX);
        let mut closes = Latency::default();
        for (screen, group) in screens {
            self.counts.watchers += 1;
            self.counts.out_of_order += u64::from(screen.out_of_order);
            self.counts.behind += u64::from(!screen.is_current(finals));
            screen.close_delays(finals).filter(|_| group.is_prompt()).for_each(|delay| closes.record(delay));
        }
        self.counts.busiest_worker = self.busy as f64 / (self.window.end - self.window.start).max(1) as f64;

        let mut latencies = Latencies::default();
        for (group, latency) in groups.iter().zip(&self.by_group) {
            if group.is_prompt() {
                latencies.add("bid_to_screen", latency);
            }
            if groups.len() > 1 || !group.is_prompt() {
                latencies.add(&format!("bid_to_screen_{}", group.name), latency);
            }
        }
        latencies.add("extension_to_screen", &self.extensions);
        latencies.add("close_to_screen", &closes);
        latencies.add("join", &self.join);
        latencies.add("recovery", &self.recovery);
        latencies.add("poll_answer", &self.poll_answer);
        latencies.add("generator_read_lag", &self.read_lag);
        CrowdResult { counts: self.counts, latencies, timeline: self.timeline }
    }
}
