use super::{ConnectionId, lanes::Priority};

/// Where a topic stands. Revisions are ordered by rank: nothing known, then "no such id", then each version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    pub(super) rank: u64,
    /// Whoever was last sent less than this has missed a change of `ends_at` or `status`.
    /// So a price that supersedes an unsent extension is still urgent.
    pub(super) urgent_rank: u64,
}

impl Revision {
    pub const UNKNOWN_ID: Self = Self { rank: 1, urgent_rank: 1 };

    /// The revision that `version` makes of this one, if it is newer.
    pub fn then(self, version: u64, urgent: bool) -> Option<Self> {
        let rank = version + Self::UNKNOWN_ID.rank;
        // A first state is a snapshot, which resting watchers get at once too.
        let urgent = urgent || self.rank <= Self::UNKNOWN_ID.rank;
        (rank > self.rank).then_some(Self { rank, urgent_rank: if urgent { rank } else { self.urgent_rank } })
    }
}

#[derive(Default)]
pub(super) struct Topic {
    pub revision: Revision,
    pub watchers: Vec<ConnectionId>,
    /// One for each priority.
    sweeps: [Sweep; 2],
}

/// A pass round the watchers. A change in mid-pass does not send it back to the start, which would starve the end.
#[derive(Default)]
struct Sweep {
    next: usize,
    left: usize,
}

impl Topic {
    /// Starts a sweep if the revision is news, and gives its priority.
    pub fn revise(&mut self, revision: Revision) -> Option<Priority> {
        if revision.rank <= self.revision.rank {
            return None;
        }
        let priority = if revision.urgent_rank > self.revision.rank { Priority::Urgent } else { Priority::Routine };
        self.revision = revision;
        self.sweeps[priority as usize].left = self.watchers.len();
        (!self.watchers.is_empty()).then_some(priority)
    }

    pub fn is_sweeping(&self) -> bool {
        self.sweeps.iter().any(|sweep| sweep.left > 0)
    }

    pub fn next_watcher(&mut self, priority: Priority) -> Option<ConnectionId> {
        let sweep = &mut self.sweeps[priority as usize];
        sweep.left = sweep.left.min(self.watchers.len()).checked_sub(1)?;
        let place = if sweep.next < self.watchers.len() { sweep.next } else { 0 };
        sweep.next = place + 1;
        Some(self.watchers[place])
    }

    pub fn add_watcher(&mut self, id: ConnectionId) -> u32 {
        // The way round has grown by one.
        self.sweeps.iter_mut().filter(|sweep| sweep.left > 0).for_each(|sweep| sweep.left += 1);
        self.watchers.push(id);
        self.watchers.len() as u32 - 1
    }

    /// Gives the watcher that has taken the place.
    pub fn remove_watcher(&mut self, place: u32) -> Option<ConnectionId> {
        self.watchers.swap_remove(place as usize);
        self.watchers.get(place as usize).copied()
    }
}
