use smallvec::SmallVec;

use super::{Millis, TopicId};

pub(super) struct Follow {
    pub topic: TopicId,
    /// Where the connection stands in the topic's list of watchers.
    pub place: u32,
    /// The rank of the last revision written; 0 before the first.
    pub sent: u64,
}

/// All that is kept for a watcher. One with a single topic has no allocation.
pub(super) struct Connection {
    pub follows: SmallVec<[Follow; 1]>,
    pub rest_until: Millis,
    /// The low bits of the time of the last write or progress. Only short spans are measured from it.
    pub last_write: u32,
    pub has_notice: bool,
    pub blocked: bool,
    pub told_live: bool,
    pub told_to_move: bool,
    pub in_prompt: bool,
    pub in_joining: bool,
}

impl Connection {
    pub fn new(now: Millis, live: bool) -> Self {
        Self {
            follows: SmallVec::new(),
            rest_until: 0,
            last_write: now as u32,
            has_notice: true,
            blocked: false,
            told_live: live,
            told_to_move: false,
            in_prompt: false,
            in_joining: false,
        }
    }

    pub fn follow_index(&self, topic: TopicId) -> Option<usize> {
        self.follows.iter().position(|follow| follow.topic == topic)
    }

    pub fn quiet_ms(&self, now: Millis) -> u32 {
        (now as u32).wrapping_sub(self.last_write)
    }
}
