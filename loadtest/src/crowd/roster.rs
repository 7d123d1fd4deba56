//! The comings and goings of one worker's watchers: joining, polling, dropping and coming back.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use anyhow::anyhow;
use mio::{Registry, Token};

use super::dial::Dialer;
use super::dialect::Scanner;
use super::tally::Tally;
use super::watcher::{News, Phase, Surroundings, Watcher};
use super::{CrowdPlan, Group, Transport};
use crate::measure::clock::{self, MILLISECOND, Micros, SECOND};

const MAX_JOINING: usize = 512;
const ANSWER_DEADLINE: Micros = 10 * SECOND;
/// A retry waits a random part of this, doubled after each failure up to twice.
const FIRST_BACKOFF: Micros = 500 * MILLISECOND;
/// So that reading goes on while a storm's worth of timers is due.
const TIMERS_PER_TURN: usize = 64;
const READ_BUFFER_BYTES: usize = 64 * 1024;

pub struct Roster {
    pub watchers: Vec<Watcher>,
    pub around: Surroundings,
    /// Slow readers read like anyone else.
    catching_up: bool,
    dialer: Dialer,
    /// An entry counts only while it matches its watcher's timer.
    timers: BinaryHeap<Reverse<(Micros, usize)>>,
    waiting_to_join: VecDeque<usize>,
    joining: usize,
}

impl Roster {
    pub fn new(plan: CrowdPlan, registry: Registry) -> anyhow::Result<Self> {
        let start = clock::now();
        let planned = |number| start + clock::from_seconds(f64::from(number) / plan.joins_per_second);
        let watcher =
            |(number, group): (u32, usize)| Watcher::new(group, &plan.groups[group].lots_of(number), planned(number));
        let mut roster = Self {
            watchers: plan.members().map(watcher).collect(),
            catching_up: false,
            dialer: Dialer::new(&plan, registry)?,
            timers: BinaryHeap::new(),
            waiting_to_join: VecDeque::new(),
            joining: 0,
            around: Surroundings {
                scanner: Scanner::new(&plan.id_prefix, plan.dialect.quotes_states),
                tally: Tally::new(plan.groups.len()),
                buffer: vec![0; READ_BUFFER_BYTES].into(),
                plan,
            },
        };
        (0..roster.watchers.len())
            .for_each(|index| roster.enter(index, Phase::Away, Some(roster.watchers[index].planned)));
        Ok(roster)
    }

    pub fn next_timer(&self) -> Option<Micros> {
        let can_join = self.joining < MAX_JOINING && !self.waiting_to_join.is_empty();
        if can_join { Some(0) } else { self.timers.peek().map(|Reverse((at, _))| *at) }
    }

    pub fn run_timers(&mut self, now: Micros) {
        for _ in 0..TIMERS_PER_TURN {
            if self.joining < MAX_JOINING
                && let Some(index) = self.waiting_to_join.pop_front()
            {
                self.ask(index, Phase::Joining);
            }
            if let Some(&Reverse((at, index))) = self.timers.peek().filter(|Reverse((at, _))| *at <= now) {
                self.timers.pop();
                if self.watchers[index].timer.take_if(|timer| *timer == at).is_some() {
                    self.timer_due(index, now);
                }
            }
        }
    }

    pub fn socket_ready(&mut self, Token(index): Token, closing: bool) {
        let dozing = self.group(index).reads_every.is_some() && self.watchers[index].phase == Phase::Watching;
        if !dozing || self.catching_up || closing {
            self.read(index, closing);
        }
    }

    pub fn storm(&mut self, at: Micros, hang_up: bool) {
        for index in 0..self.watchers.len() {
            self.watchers[index].storm = Some(at);
            if hang_up && self.watchers[index].phase != Phase::Away {
                self.leave(index, at);
            }
        }
    }

    pub fn catch_up(&mut self) {
        self.catching_up = true;
        (0..self.watchers.len()).for_each(|index| {
            if self.group(index).reads_every.is_some() {
                self.read(index, false);
            }
        });
    }

    fn group(&self, index: usize) -> &Group {
        &self.around.plan.groups[self.watchers[index].group]
    }

    fn enter(&mut self, index: usize, phase: Phase, timer: Option<Micros>) {
        let watcher = &mut self.watchers[index];
        let watching = |phase| u64::from(!matches!(phase, Phase::Away | Phase::Joining));
        let counts = &mut self.around.tally.counts;
        counts.watching = counts.watching + watching(phase) - watching(watcher.phase);
        self.joining =
            self.joining + usize::from(phase == Phase::Joining) - usize::from(watcher.phase == Phase::Joining);
        (watcher.phase, watcher.timer) = (phase, timer);
        self.timers.extend(timer.map(|at| Reverse((at, index))));
    }

    fn timer_due(&mut self, index: usize, now: Micros) {
        match (self.watchers[index].phase, self.group(index).reads_every) {
            (Phase::Away, _) => self.waiting_to_join.push_back(index),
            (Phase::Joining | Phase::Polling, _) => self.lose(index, &anyhow!("no answer in 10 seconds")),
            (Phase::Moving, _) => self.leave(index, now),
            (Phase::Watching, None) => self.ask(index, Phase::Polling),
            (Phase::Watching, Some(pause)) => {
                self.enter(index, Phase::Watching, Some(now + pause));
                self.read(index, false);
            }
        }
    }

    fn ask(&mut self, index: usize, phase: Phase) {
        self.enter(index, phase, Some(clock::now() + ANSWER_DEADLINE));
        if self.watchers[index].link.is_none() {
            match self.dialer.dial(&self.around.plan, self.group(index), index, Token(index)) {
                Ok(link) => self.watchers[index].link = Some(link),
                Err(error) => {
                    self.around.tally.counts.local_errors.add(&error.to_string(), 1);
                    self.around.tally.last_error = Some(error.to_string());
                    return self.leave(index, clock::now() + SECOND);
                }
            }
        }
        if let Err(error) = self.watchers[index].ask(&self.around.plan) {
            self.lose(index, &error);
        }
    }

    fn read(&mut self, index: usize, closing: bool) {
        let mut news = News::default();
        let outcome = self.watchers[index].read(&mut self.around, closing, &mut news);
        let watcher = &self.watchers[index];
        match watcher.phase {
            Phase::Joining if watcher.has_joined(&self.around.plan) => self.joined(index),
            Phase::Polling if news.answered => self.polled(index),
            _ => {}
        }
        if let Some(delay) = news.reconnect_after_ms.filter(|_| self.watchers[index].phase == Phase::Watching) {
            self.enter(index, Phase::Moving, Some(clock::now().saturating_add(delay.saturating_mul(MILLISECOND))));
        }
        if let Err(error) = outcome {
            self.lose(index, &error);
        }
    }

    fn joined(&mut self, index: usize) {
        let now = clock::now();
        // A random first wait keeps pollers and slow readers from marching in step.
        let wait = match self.group(index) {
            Group { transport: Transport::Poll { every }, .. } | Group { reads_every: Some(every), .. } => {
                Some(rand::random_range(0..=*every))
            }
            _ => None,
        };
        let watcher = &mut self.watchers[index];
        match watcher.storm.take() {
            Some(began) => self.around.tally.recovery.record(now.saturating_sub(began)),
            None => self.around.tally.join.record(now.saturating_sub(watcher.planned)),
        }
        watcher.failed_joins = 0;
        watcher.planned = now + wait.unwrap_or(0);
        self.enter(index, Phase::Watching, wait.map(|wait| now + wait));
    }

    /// The next poll is due a fixed time after this one was, however long the answer took.
    fn polled(&mut self, index: usize) {
        let Transport::Poll { every } = self.group(index).transport else { return };
        let (tally, planned) = (&mut self.around.tally, self.watchers[index].planned);
        if tally.window.contains(&planned) {
            tally.counts.polls += 1;
            tally.poll_answer.record(clock::now().saturating_sub(planned));
        }
        self.watchers[index].planned += every;
        self.enter(index, Phase::Watching, Some(planned + every));
    }

    fn lose(&mut self, index: usize, cause: &anyhow::Error) {
        let (cause, group) = (cause.to_string(), self.group(index));
        let (slow, poller) = (group.reads_every.is_some(), matches!(group.transport, Transport::Poll { .. }));
        let (watcher, tally) = (&mut self.watchers[index], &mut self.around.tally);
        match watcher.phase {
            // A server may close a connection between polls.
            Phase::Watching if poller && watcher.storm.is_none() => return watcher.disconnect(),
            Phase::Joining => {
                watcher.failed_joins = watcher.failed_joins.saturating_add(1);
                tally.counts.failed_joins.add(&cause, 1);
                tally.counts.failed_calm_joins += u64::from(watcher.storm.is_none());
            }
            Phase::Away | Phase::Moving => {}
            _ if watcher.storm.is_some() => {}
            Phase::Polling => {
                tally.counts.failed_polls.add(&cause, 1);
                tally.poll_answer.record(clock::now().saturating_sub(watcher.planned));
            }
            _ if slow => tally.counts.slow_readers_dropped += 1,
            _ => tally.counts.dropped.add(&cause, 1),
        }
        tally.last_error = Some(cause);
        let backoff = FIRST_BACKOFF << watcher.failed_joins.min(2);
        self.leave(index, clock::now() + rand::random_range(0..backoff));
    }

    fn leave(&mut self, index: usize, back_at: Micros) {
        let watcher = &mut self.watchers[index];
        watcher.disconnect();
        if watcher.phase != Phase::Joining {
            watcher.planned = back_at;
        }
        self.enter(index, Phase::Away, Some(back_at));
    }
}
