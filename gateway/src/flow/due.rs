//! The delivery rules for one connection at one moment.

use super::{ConnectionId, Flow, Millis, ROLL_CALL_EVERY_MS, Revision, TopicId, connection::Follow};

const REST_MS: Millis = 500;

/// Longer, so that one extension a second still makes two writes a second.
const URGENT_REST_MS: Millis = 600;

/// A rest starts from a truncated reading of the clock, taken up to a slice before the write. It must not run short.
const REST_MARGIN_MS: Millis = 2;

/// Rests end on a grid, so that one wake-up serves many.
const REST_GRID_MS: Millis = 4;

/// A write this soon after the end of a rest was held back by it.
const BUSY_WITHIN_MS: Millis = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Write(Write),
    /// The connection has taken nothing for too long. Close it.
    Stalled(ConnectionId),
}

/// One write, which starts with any notices that the connection has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub connection: ConnectionId,
    pub heartbeat: bool,
    pub reconnect: bool,
}

/// A topic whose newest state goes in a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carried {
    Snapshot(TopicId),
    Change { topic: TopicId, urgent: bool, versions_skipped: u64 },
}

impl Carried {
    pub fn topic(self) -> TopicId {
        let (Self::Snapshot(topic) | Self::Change { topic, .. }) = self;
        topic
    }

    fn owed(follow: &Follow, newest: Revision) -> Option<Self> {
        let Follow { topic, sent, .. } = *follow;
        if sent == newest.rank {
            None
        } else if sent <= Revision::UNKNOWN_ID.rank {
            Some(Self::Snapshot(topic))
        } else {
            Some(Self::Change { topic, urgent: sent < newest.urgent_rank, versions_skipped: newest.rank - sent - 1 })
        }
    }
}

impl Flow {
    pub(super) fn decide(&mut self, id: ConnectionId, now: Millis, carried: &mut Vec<Carried>) -> Option<Due> {
        let connection = self.connections.get_mut(id.0 as usize)?;
        if connection.blocked {
            return (connection.quiet_ms(now) >= self.timing.stall_ms).then_some(Due::Stalled(id));
        }
        let newest = |follow: &Follow| self.topics[follow.topic.0 as usize].revision;
        let missed_urgent = |follow: &Follow| {
            matches!(Carried::owed(follow, newest(follow)), Some(Carried::Change { urgent: true, .. }))
        };
        let send_changes = now >= connection.rest_until || connection.follows.iter().any(missed_urgent);

        carried.clear();
        // The rest that the connection's changes call for, if it has any.
        let mut rest_ms = None;
        for follow in &mut connection.follows {
            let revision = newest(follow);
            let Some(owed) = Carried::owed(follow, revision) else { continue };
            if let Carried::Change { urgent, .. } = owed {
                rest_ms = rest_ms.max(Some(if urgent { URGENT_REST_MS } else { REST_MS }));
                if !send_changes {
                    continue;
                }
            }
            follow.sent = revision.rank;
            carried.push(owed);
        }
        if let Some(rest_ms) = rest_ms {
            // One that had a change waiting will most likely have another. Listing it now saves a second look.
            let is_busy = now < connection.rest_until + BUSY_WITHIN_MS;
            if send_changes {
                connection.rest_until = (now + rest_ms + REST_MARGIN_MS).next_multiple_of(REST_GRID_MS);
            }
            if is_busy && !std::mem::replace(&mut self.in_resting[id.0 as usize], true) {
                self.resting.entry(connection.rest_until).or_default().push_back(id);
            }
        }

        let has_notice = std::mem::take(&mut connection.has_notice);
        let reconnect = self.draining && !std::mem::replace(&mut connection.told_to_move, true);
        let has_content = has_notice || reconnect || !carried.is_empty();
        // Early by one roll call, since the next would be late.
        let silent = connection.quiet_ms(now) + ROLL_CALL_EVERY_MS as u32 >= self.timing.heartbeat_ms;
        let heartbeat =
            std::mem::replace(&mut connection.told_live, self.live) != self.live || (silent && !has_content);
        (has_content || heartbeat).then(|| {
            connection.last_write = now as u32;
            Due::Write(Write { connection: id, heartbeat, reconnect })
        })
    }
}
