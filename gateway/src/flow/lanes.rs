//! Whose turn it is. Urgent work goes first, and equals take turns, so that no crowd holds up another lot.

use std::collections::{HashSet, VecDeque};

use super::TopicId;

/// About half a millisecond of the kernel's time.
pub(super) const WRITES_PER_TURN: u32 = 64;

/// After this many urgent writes, routine work gets one turn, so that a flood of extensions cannot starve prices.
pub(super) const URGENT_WRITES_IN_A_ROW: u32 = 16 * WRITES_PER_TURN;

/// A source of connections that may be due a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Sweep(TopicId),
    Prompt,
    Joining,
    Rested,
    RollCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Priority {
    Urgent,
    Routine,
}

#[derive(Default)]
struct Ring {
    order: VecDeque<Lane>,
    members: HashSet<Lane>,
    writes_this_turn: u32,
}

#[derive(Default)]
pub(super) struct Lanes {
    urgent: Ring,
    routine: Ring,
    urgent_streak: u32,
}

impl Lanes {
    pub fn add(&mut self, lane: Lane, priority: Priority) {
        let ring = self.ring(priority);
        if ring.order.front() != Some(&lane) && ring.members.insert(lane) {
            ring.order.push_back(lane);
        }
    }

    pub fn current(&mut self) -> Option<(Lane, Priority)> {
        let priority = self.priority();
        Some((*self.ring(priority).order.front()?, priority))
    }

    pub fn count_write(&mut self) {
        let priority = self.priority();
        if priority == Priority::Urgent {
            self.urgent_streak = if self.routine.order.is_empty() { 0 } else { self.urgent_streak + 1 };
        }
        let ring = self.ring(priority);
        ring.writes_this_turn += 1;
        if ring.writes_this_turn == WRITES_PER_TURN {
            ring.order.rotate_left(1);
            self.end_turn(priority);
        }
    }

    /// The current lane has nothing more.
    pub fn finish_current(&mut self) {
        let priority = self.priority();
        let ring = self.ring(priority);
        if let Some(lane) = ring.order.pop_front() {
            ring.members.remove(&lane);
        }
        self.end_turn(priority);
    }

    fn end_turn(&mut self, priority: Priority) {
        self.ring(priority).writes_this_turn = 0;
        if priority == Priority::Routine {
            self.urgent_streak = 0;
        }
    }

    fn priority(&self) -> Priority {
        let routine_is_owed = self.urgent_streak >= URGENT_WRITES_IN_A_ROW && !self.routine.order.is_empty();
        if self.urgent.order.is_empty() || routine_is_owed { Priority::Routine } else { Priority::Urgent }
    }

    fn ring(&mut self, priority: Priority) -> &mut Ring {
        match priority {
            Priority::Urgent => &mut self.urgent,
            Priority::Routine => &mut self.routine,
        }
    }
}
