//! A seeded world of lots, a faulty feed and unruly watchers, audited against the delivery rules as documented.
//! The auditor keeps its own account of versions and rests, and reads nothing of the flow's.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IteratorRandom};

use super::{Carried, ConnectionId, Due, Flow, Millis, Revision, Timing, TopicId, Write};

const LOTS: usize = 6;
const FAULTS_END_MS: Millis = 8_000;
const RUN_MS: Millis = 12_000;
const REREAD_EVERY_MS: Millis = 1_500;
const TIMING: Timing = Timing { heartbeat_ms: 2_000, stall_ms: 3_000 };

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct State {
    version: u64,
    ends_at: u64,
}

#[derive(Default)]
struct Lot {
    truth: State,
    /// The newest state that has got through, as the hub holds it.
    held: State,
    revision: Revision,
    topic: Option<TopicId>,
}

#[derive(Default)]
struct Watcher {
    /// What it has been sent of each lot that it follows.
    seen: BTreeMap<usize, State>,
    rest_until: Millis,
    last_heard: Millis,
    blocked_at: Option<Millis>,
    has_notice: bool,
    live: bool,
}

struct World {
    random: StdRng,
    now: Millis,
    flow: Flow,
    lots: [Lot; LOTS],
    in_flight: Vec<(Millis, usize, State)>,
    watchers: BTreeMap<ConnectionId, Watcher>,
    live: bool,
    held_back: u64,
}

impl World {
    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    fn bid(&mut self) {
        // Low lots are busy and high ones quiet.
        let lot = self.random.random_range(0..LOTS).min(self.random.random_range(0..LOTS));
        let extends = self.chance(0.05);
        let truth = &mut self.lots[lot].truth;
        *truth = State { version: truth.version + 1, ends_at: truth.ends_at + u64::from(extends) };
        // Lost, delivered or repeated, and in any order.
        for _ in 0..self.random.random_range(0..3) {
            self.in_flight.push((self.now + self.random.random_range(0..200), lot, self.lots[lot].truth));
        }
    }

    fn deliver(&mut self, lot: usize, state: State) {
        let lot = &mut self.lots[lot];
        if state.version > 0
            && let Some(revision) = lot.revision.then(state.version, state.ends_at != lot.held.ends_at)
        {
            (lot.held, lot.revision) = (state, revision);
        }
        if let Some(topic) = lot.topic {
            self.flow.handle_revision(topic, lot.revision);
        }
    }

    fn follow(&mut self, id: ConnectionId) {
        let index = self.random.random_range(0..LOTS);
        let lot = &mut self.lots[index];
        let topic = *lot.topic.get_or_insert_with(|| self.flow.add_topic());
        self.flow.handle_revision(topic, lot.revision);
        let seen = &mut self.watchers.get_mut(&id).unwrap().seen;
        assert_eq!(self.flow.follow(id, topic), !seen.contains_key(&index));
        seen.entry(index).or_default();
    }

    fn release(&mut self, topic: TopicId) {
        if self.flow.remove_topic_if_unwatched(topic) {
            self.lots.iter_mut().find(|lot| lot.topic == Some(topic)).unwrap().topic = None;
        }
    }

    fn close(&mut self, id: ConnectionId) {
        self.watchers.remove(&id);
        self.flow.close(id).for_each(|topic| self.release(topic));
    }

    fn churn(&mut self) {
        let chosen = self.watchers.keys().copied().choose(&mut self.random);
        match (self.random.random_range(0..9), chosen) {
            (0 | 1, _) if self.watchers.len() < 25 => {
                let id = self.flow.open(self.now);
                let watcher = Watcher { has_notice: true, live: self.live, last_heard: self.now, ..Watcher::default() };
                self.watchers.insert(id, watcher);
                self.follow(id);
            }
            (2, Some(id)) => self.close(id),
            (3 | 4, Some(id)) => self.follow(id),
            (5, Some(id)) => {
                if let Some((lot, _)) = self.watchers.get_mut(&id).unwrap().seen.pop_first() {
                    let topic = self.lots[lot].topic.unwrap();
                    assert!(self.flow.unfollow(id, topic));
                    self.release(topic);
                }
            }
            (6, Some(id)) => {
                self.watchers.get_mut(&id).unwrap().has_notice = true;
                self.flow.handle_notice(id);
            }
            (7, Some(id)) => self.unblock(id),
            (8, _) if self.chance(0.1) => {
                self.live = !self.live;
                self.flow.handle_live(self.live);
            }
            _ => {}
        }
    }

    fn unblock(&mut self, id: ConnectionId) {
        let watcher = self.watchers.get_mut(&id).unwrap();
        if watcher.blocked_at.take().is_some() {
            watcher.has_notice = false;
            watcher.last_heard = self.now;
            self.flow.handle_unblocked(id);
        }
    }

    /// The lots of which a watcher has an older state, and whether any of them has a new end.
    fn changes(&self, watcher: &Watcher) -> (Vec<usize>, bool) {
        let behind = |(lot, seen): &(&usize, &State)| seen.version > 0 && **seen != self.lots[**lot].held;
        let changed: Vec<_> = watcher.seen.iter().filter(behind).map(|(lot, _)| *lot).collect();
        let urgent = changed.iter().any(|lot| watcher.seen[lot].ends_at != self.lots[*lot].held.ends_at);
        (changed, urgent)
    }

    fn audit_write(&mut self, write: Write, carried: &[Carried]) {
        let (changed, urgent) = self.changes(&self.watchers[&write.connection]);
        let blocks = self.now < FAULTS_END_MS && self.chance(0.03);
        let watcher = self.watchers.get_mut(&write.connection).unwrap();
        assert_eq!(watcher.blocked_at, None, "wrote to a blocked socket");
        assert!(watcher.has_notice || write.heartbeat || !carried.is_empty(), "an empty write");
        let mut changes_sent = 0;
        for topic in carried.iter().map(|carried| carried.topic()) {
            let lot = self.lots.iter().position(|lot| lot.topic == Some(topic)).unwrap();
            let seen = watcher.seen.get_mut(&lot).expect("sent a lot that is not followed");
            assert!(self.lots[lot].held.version > seen.version, "rule 1: a version only rises");
            changes_sent += usize::from(seen.version > 0);
            *seen = self.lots[lot].held;
        }
        if changes_sent > 0 {
            assert_eq!(changes_sent, changed.len(), "rule 2: a write carries every change");
            assert!(urgent || self.now >= watcher.rest_until, "rule 4: written during a rest");
            watcher.rest_until = self.now + if urgent { 600 } else { 500 };
        }
        watcher.live = if write.heartbeat { self.live } else { watcher.live };
        (watcher.has_notice, watcher.last_heard) = (false, self.now);
        if blocks {
            watcher.blocked_at = Some(self.now);
            self.flow.handle_blocked(write.connection, self.now);
        }
    }

    fn audit_idle(&mut self) {
        for watcher in self.watchers.values().filter(|watcher| watcher.blocked_at.is_none()) {
            let (changed, urgent) = self.changes(watcher);
            assert!(!urgent, "rule 3: an extension waits");
            assert!(changed.is_empty() || self.now < watcher.rest_until + 10, "rule 4: a rest ran over");
            let has_snapshot = |(lot, seen): (&usize, &State)| seen.version > 0 || self.lots[*lot].held.version == 0;
            assert!(watcher.seen.iter().all(has_snapshot), "a snapshot waits");
            assert!(!watcher.has_notice && watcher.live == self.live, "a notice or a change of `live` waits");
            assert!(self.now - watcher.last_heard <= u64::from(TIMING.heartbeat_ms), "a heartbeat is late");
            self.held_back += changed.len() as u64;
        }
    }

    /// Writes all that is due, with churn and bids landing in mid-sweep.
    fn write(&mut self) {
        let mut carried = Vec::new();
        while let Some(due) = self.flow.poll_write(self.now, &mut carried) {
            match due {
                Due::Write(write) => self.audit_write(write, &carried),
                Due::Stalled(id) => {
                    assert!(self.now - self.watchers[&id].blocked_at.unwrap() >= u64::from(TIMING.stall_ms));
                    self.close(id);
                }
            }
            if self.now < FAULTS_END_MS && self.chance(0.3) {
                self.churn();
            }
        }
    }

    fn run(&mut self) {
        while self.now < RUN_MS {
            let arrived: Vec<_> = self.in_flight.extract_if(.., |(at, ..)| *at <= self.now).collect();
            let mut stirred = !arrived.is_empty();
            arrived.into_iter().for_each(|(_, lot, state)| self.deliver(lot, state));
            if self.now.is_multiple_of(REREAD_EVERY_MS) {
                (0..LOTS).for_each(|lot| self.deliver(lot, self.lots[lot].truth));
                stirred = true;
            }
            if self.now < FAULTS_END_MS && self.chance(0.05) {
                self.bid();
                self.churn();
                stirred = true;
            } else if self.now == FAULTS_END_MS {
                self.watchers.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.unblock(id));
                stirred = true;
            }
            // Like a shard, it polls only on an event or at the time that the flow asked for.
            if stirred || self.now >= self.flow.poll_timeout() {
                self.write();
            }
            self.audit_idle();
            self.now += 1;
        }
    }
}

#[test]
fn the_delivery_rules_hold_under_lost_repeated_and_reordered_events_slow_readers_and_churn() {
    for seed in 0..40 {
        println!("seed {seed}");
        let mut world = World {
            random: StdRng::seed_from_u64(seed),
            now: 0,
            flow: Flow::new(TIMING),
            lots: Default::default(),
            in_flight: Vec::new(),
            watchers: BTreeMap::new(),
            live: false,
            held_back: 0,
        };
        world.run();
        assert!(world.held_back > 0 && !world.watchers.is_empty(), "the run proved nothing");
        for (lot, seen) in world.watchers.values().flat_map(|watcher| &watcher.seen) {
            assert_eq!(*seen, world.lots[*lot].truth, "rule 5: the last state arrives");
        }
    }
}
