//! What is due, to whom, and when: the delivery rules, with no socket, clock or runtime.
//!
//! Events come in through `handle_*` and writes go out through [`Flow::poll_write`]. Nothing is queued for a
//! connection. It has a mark of what it was last sent of each topic, and the newest state is chosen as it is written.

mod connection;
mod due;
mod lanes;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod topic;

use std::collections::{BTreeMap, VecDeque};

use connection::{Connection, Follow};
pub use due::{Carried, Due, Write};
use lanes::{Lane, Lanes, Priority};
use slab::Slab;
pub use topic::Revision;
use topic::Topic;

/// Milliseconds on any clock that does not go back.
pub type Millis = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnectionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TopicId(pub u32);

/// How often every connection is looked at for silence and stalls.
const ROLL_CALL_EVERY_MS: Millis = 500;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// No connection hears nothing for longer than this.
    pub heartbeat_ms: u32,
    /// A connection that takes no byte for this long is given up.
    pub stall_ms: u32,
}

pub struct Flow {
    timing: Timing,
    connections: Slab<Connection>,
    topics: Slab<Topic>,
    lanes: Lanes,
    /// Connections to look at straight away.
    prompt: VecDeque<ConnectionId>,
    /// Connections that wait for a greeting or a snapshot. A storm of them must not delay the others.
    joining: VecDeque<ConnectionId>,
    /// Resting connections that have a change to send or are likely to get one, by the end of their rest.
    resting: BTreeMap<Millis, VecDeque<ConnectionId>>,
    /// Whether each connection is listed there. Kept apart, a sweep over a busy lot stays in the processor's cache.
    in_resting: Vec<bool>,
    /// The connections with a lower id than this are still to be called.
    roll_call_left: u32,
    next_roll_call: Millis,
    live: bool,
    draining: bool,
}

impl Flow {
    pub fn new(timing: Timing) -> Self {
        Self {
            timing,
            connections: Slab::new(),
            topics: Slab::new(),
            lanes: Lanes::default(),
            prompt: VecDeque::new(),
            joining: VecDeque::new(),
            resting: BTreeMap::new(),
            in_resting: Vec::new(),
            roll_call_left: 0,
            next_roll_call: 0,
            live: false,
            draining: false,
        }
    }

    /// Makes room once, so that growing leaves no old copy behind. Room that is never used costs no memory.
    pub fn reserve(&mut self, connections: usize) {
        self.connections.reserve(connections);
        self.in_resting.reserve(connections);
    }

    pub fn is_live(&self) -> bool {
        self.live
    }

    /// Adds a connection, which is owed a greeting that tells it [`Flow::is_live`].
    pub fn open(&mut self, now: Millis) -> ConnectionId {
        let id = ConnectionId(self.connections.insert(Connection::new(now, self.live)) as u32);
        self.in_resting.resize(self.in_resting.len().max(id.0 as usize + 1), false);
        self.in_resting[id.0 as usize] = false;
        self.enqueue_joining(id);
        id
    }

    /// Removes a connection and gives the topics that it followed.
    pub fn close(&mut self, id: ConnectionId) -> impl Iterator<Item = TopicId> + use<> {
        let follows = self.connections.remove(id.0 as usize).follows;
        follows.iter().for_each(|follow| self.vacate(follow));
        follows.into_iter().map(|follow| follow.topic)
    }

    pub fn add_topic(&mut self) -> TopicId {
        TopicId(self.topics.insert(Topic::default()) as u32)
    }

    /// Removes a topic if nobody follows it, and says whether it did.
    pub fn remove_topic_if_unwatched(&mut self, id: TopicId) -> bool {
        let unwatched = self.topics[id.0 as usize].watchers.is_empty();
        if unwatched {
            self.topics.remove(id.0 as usize);
        }
        unwatched
    }

    pub fn watchers(&self, topic: TopicId) -> &[ConnectionId] {
        &self.topics[topic.0 as usize].watchers
    }

    pub fn follow_count(&self, id: ConnectionId) -> usize {
        self.connections[id.0 as usize].follows.len()
    }

    pub fn follows(&self, id: ConnectionId, topic: TopicId) -> bool {
        self.connections[id.0 as usize].follow_index(topic).is_some()
    }

    /// Says whether the topic is new to the connection, which is then owed a snapshot.
    pub fn follow(&mut self, id: ConnectionId, topic: TopicId) -> bool {
        if self.follows(id, topic) {
            return false;
        }
        let place = self.topics[topic.0 as usize].add_watcher(id);
        self.connections[id.0 as usize].follows.push(Follow { topic, place, sent: 0 });
        self.enqueue_joining(id);
        true
    }

    /// Says whether the connection did follow the topic.
    pub fn unfollow(&mut self, id: ConnectionId, topic: TopicId) -> bool {
        let connection = &mut self.connections[id.0 as usize];
        let Some(index) = connection.follow_index(topic) else { return false };
        let follow = connection.follows.swap_remove(index);
        self.vacate(&follow);
        true
    }

    /// A topic's newest state has changed. An old or repeated revision is passed over.
    pub fn handle_revision(&mut self, id: TopicId, revision: Revision) {
        if let Some(priority) = self.topics[id.0 as usize].revise(revision) {
            self.lanes.add(Lane::Sweep(id), priority);
        }
    }

    /// The connection has a message of its own, which neither waits for a rest nor starts one.
    pub fn handle_notice(&mut self, id: ConnectionId) {
        self.connections[id.0 as usize].has_notice = true;
        self.enqueue_prompt(id);
    }

    /// Gives `live` for a notice that will say it. If it changes before the notice is read, a heartbeat follows.
    pub fn tell_live(&mut self, id: ConnectionId) -> bool {
        self.connections[id.0 as usize].told_live = self.live;
        self.live
    }

    /// The socket has taken only a part of a write, or only a part of what was left of one.
    pub fn handle_blocked(&mut self, id: ConnectionId, now: Millis) {
        let connection = &mut self.connections[id.0 as usize];
        connection.blocked = true;
        connection.last_write = now as u32;
    }

    /// The socket has taken the last of an unfinished write, and any notices behind it.
    pub fn handle_unblocked(&mut self, id: ConnectionId) {
        let connection = &mut self.connections[id.0 as usize];
        connection.blocked = false;
        connection.has_notice = false;
        self.enqueue_prompt(id);
    }

    pub fn is_blocked(&self, id: ConnectionId) -> bool {
        self.connections[id.0 as usize].blocked
    }

    pub fn handle_live(&mut self, live: bool) {
        if self.live != live {
            self.live = live;
            self.call_roll(Priority::Urgent);
        }
    }

    pub fn handle_drain(&mut self) {
        self.draining = true;
        self.call_roll(Priority::Routine);
    }

    /// The next thing to do. A write counts as made; `carried` is filled with the topics that it must hold.
    pub fn poll_write(&mut self, now: Millis, carried: &mut Vec<Carried>) -> Option<Due> {
        if now >= self.next_roll_call && self.roll_call_left == 0 {
            self.next_roll_call = now + ROLL_CALL_EVERY_MS;
            self.call_roll(Priority::Routine);
        }
        if self.resting.first_key_value().is_some_and(|(end, _)| *end <= now) {
            self.lanes.add(Lane::Rested, Priority::Routine);
        }
        while let Some((lane, priority)) = self.lanes.current() {
            while let Some(id) = self.next_in(lane, priority, now) {
                if let Some(due) = self.decide(id, now, carried) {
                    self.lanes.count_write();
                    return Some(due);
                }
            }
            self.lanes.finish_current();
        }
        None
    }

    /// When to poll again if nothing happens, once [`Flow::poll_write`] has given `None`.
    pub fn poll_timeout(&self) -> Millis {
        self.resting.first_key_value().map_or(self.next_roll_call, |(end, _)| self.next_roll_call.min(*end))
    }

    /// The next connection that a lane wants looked at. Looking is harmless, so an id may be stale or repeated.
    fn next_in(&mut self, lane: Lane, priority: Priority, now: Millis) -> Option<ConnectionId> {
        let connections = &mut self.connections;
        let mut leave = |id: ConnectionId, flag: fn(&mut Connection) -> &mut bool| {
            if let Some(connection) = connections.get_mut(id.0 as usize) {
                *flag(connection) = false;
            }
            id
        };
        match lane {
            Lane::Prompt => Some(leave(self.prompt.pop_front()?, |connection| &mut connection.in_prompt)),
            Lane::Joining => Some(leave(self.joining.pop_front()?, |connection| &mut connection.in_joining)),
            Lane::Rested => {
                let mut ended = self.resting.first_entry().filter(|ended| *ended.key() <= now)?;
                let id = ended.get_mut().pop_front()?;
                if ended.get().is_empty() {
                    ended.remove();
                }
                self.in_resting[id.0 as usize] = false;
                Some(id)
            }
            Lane::RollCall => {
                self.roll_call_left = self.roll_call_left.checked_sub(1)?;
                Some(ConnectionId(self.roll_call_left))
            }
            Lane::Sweep(topic) => {
                let topic = self.topics.get_mut(topic.0 as usize)?;
                // On a busy lot nearly every watcher already waits for its rest to end, and only urgency moves it.
                let wanted = |id: &ConnectionId| priority == Priority::Urgent || !self.in_resting[id.0 as usize];
                std::iter::from_fn(|| topic.next_watcher(priority)).find(wanted)
            }
        }
    }

    fn call_roll(&mut self, priority: Priority) {
        self.roll_call_left = self.in_resting.len() as u32;
        self.lanes.add(Lane::RollCall, priority);
    }

    fn enqueue_prompt(&mut self, id: ConnectionId) {
        if !std::mem::replace(&mut self.connections[id.0 as usize].in_prompt, true) {
            self.prompt.push_back(id);
            self.lanes.add(Lane::Prompt, Priority::Urgent);
        }
    }

    fn enqueue_joining(&mut self, id: ConnectionId) {
        if !std::mem::replace(&mut self.connections[id.0 as usize].in_joining, true) {
            self.joining.push_back(id);
            self.lanes.add(Lane::Joining, Priority::Routine);
        }
    }

    /// Takes a watcher off a topic's list, whose last watcher then fills the gap.
    fn vacate(&mut self, follow: &Follow) {
        let topic = &mut self.topics[follow.topic.0 as usize];
        let Some(moved) = topic.remove_watcher(follow.place) else { return };
        let connection = &mut self.connections[moved.0 as usize];
        let index = connection.follow_index(follow.topic).expect("a watcher follows its topic");
        connection.follows[index].place = follow.place;
        // The move may have put it behind a sweep that had not reached it.
        if topic.is_sweeping() {
            self.enqueue_prompt(moved);
        }
    }
}
