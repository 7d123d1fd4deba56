//! One Redis channel that somebody here follows: an auction's, a sale's or a person's.

use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use outcry_shared::wire::{ErrorCode, Item, Notice, Timestamp};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use super::{event::Head, lag::Lag};
use crate::{admission::Seat, flow::Revision, frames::Frames};

/// How long a topic outlives its last watcher, so that a page reload or a reconnect costs no new read.
const LINGER: Duration = Duration::from_secs(2);

/// What is known of an item: a state, or that there is no such id.
pub struct Newest {
    pub revision: Revision,
    /// 0 for an unknown id.
    pub version: u64,
    /// The state, or the `unknown_id` error.
    pub frames: Frames,
    pub schedule: Option<Schedule>,
    pub arrived: Instant,
    /// When the last change of `schedule` arrived.
    pub urgent_arrived: Instant,
}

/// The part of a state whose change is urgent.
#[derive(PartialEq, Eq)]
pub struct Schedule {
    pub status: String,
    pub ends_at: Timestamp,
}

/// One bit for each shard.
pub(super) type Shards = u64;

pub struct Topic {
    /// The channel's name.
    pub name: Arc<str>,
    /// `None` for a person's channel.
    pub item: Option<Item>,
    pub watchers: AtomicUsize,
    status: Mutex<Status>,
    settled: Notify,
    _seat: Option<Seat>,
}

struct Status {
    newest: Option<Arc<Newest>>,
    /// The feed has done what it can for now: an item has a `newest`, or a person's channel is subscribed.
    settled: bool,
    followers: Shards,
    /// Shards with a word of this topic in their inbox already, which bounds an inbox by the number of topics.
    notified: Shards,
    leases: usize,
    keep_until: Instant,
    reads: Reads,
    /// The end of an unfinished item. It is in `newest` too, which a survey of every topic is too slow to reach.
    ends_at: Option<Timestamp>,
    /// Its place among the items with no state, which have a limit of their own.
    unknown_place: Option<OwnedSemaphorePermit>,
    /// It has no state and got no such place, so it has left the hub.
    is_turned_away: bool,
}

impl Status {
    fn has_state(&self) -> bool {
        self.newest.as_ref().is_some_and(|newest| newest.schedule.is_some())
    }
}

/// The feed's notes on when it last knew a topic to be current.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    pub redis: Option<Instant>,
    pub api: Option<Instant>,
    pub redis_lag: Lag,
    pub api_lag: Lag,
}

impl Topic {
    pub(super) fn new(name: Arc<str>, item: Option<Item>, seat: Option<Seat>) -> Self {
        let status = Status {
            newest: None,
            settled: false,
            followers: 0,
            notified: 0,
            leases: 0,
            keep_until: Instant::now(),
            reads: Reads::default(),
            ends_at: None,
            unknown_place: None,
            is_turned_away: false,
        };
        Self {
            name,
            item,
            watchers: AtomicUsize::new(0),
            status: Mutex::new(status),
            settled: Notify::new(),
            _seat: seat,
        }
    }

    pub fn newest(&self) -> Option<Arc<Newest>> {
        self.status.lock().newest.clone()
    }

    pub fn is_settled(&self) -> bool {
        self.status.lock().settled
    }

    pub async fn settled(&self) {
        let settled = self.settled.notified();
        if !self.is_settled() {
            settled.await;
        }
    }

    pub fn reads(&self) -> Reads {
        self.status.lock().reads
    }

    /// The end is `None` if the item is finished or unknown.
    pub fn reads_and_end(&self) -> (Reads, Option<Timestamp>) {
        let status = self.status.lock();
        (status.reads, status.ends_at)
    }

    pub fn note_read(&self, note: impl FnOnce(&mut Reads)) {
        note(&mut self.status.lock().reads);
    }

    /// Keeps the topic for a poller, who holds nothing between polls.
    pub fn keep_for(&self, span: Duration) {
        let mut status = self.status.lock();
        status.keep_until = status.keep_until.max(Instant::now() + span);
    }

    pub fn is_abandoned(&self, now: Instant) -> bool {
        let status = self.status.lock();
        status.leases == 0 && status.keep_until <= now
    }

    /// Starts or stops the words to a shard's inbox.
    pub fn set_followed_by(&self, shard: usize, followed: bool) {
        let mut status = self.status.lock();
        status.followers = status.followers & !(1 << shard) | Shards::from(followed) << shard;
    }

    /// Answers a word in a shard's inbox, so that the next change sends another.
    pub fn collect(&self, shard: usize) -> Option<Arc<Newest>> {
        let mut status = self.status.lock();
        status.notified &= !(1 << shard);
        status.newest.clone()
    }

    pub(super) fn followers(&self) -> Shards {
        self.status.lock().followers
    }

    /// Keeps a state if it is the newest yet, and gives the shards to tell.
    pub(super) fn merge(&self, head: Head, json: &[u8]) -> Option<Shards> {
        let is_unfinished = matches!(head.status.as_str(), "scheduled" | "open" | "closing");
        let schedule = Some(Schedule { status: head.status, ends_at: head.ends_at });
        let mut status = self.status.lock();
        let held = status.newest.as_deref();
        let unmoved = held.filter(|held| held.schedule == schedule);
        let revision = held.map(|held| held.revision).unwrap_or_default().then(head.version, unmoved.is_none())?;
        let arrived = Instant::now();
        let urgent_arrived = unmoved.map_or(arrived, |held| held.urgent_arrived);
        status.newest = Some(Arc::new(Newest {
            revision,
            version: head.version,
            frames: Frames::new(json),
            schedule,
            arrived,
            urgent_arrived,
        }));
        status.unknown_place = None;
        status.ends_at = is_unfinished.then_some(head.ends_at);
        Some(self.announce(&mut status))
    }

    /// Settles a topic that no state has reached, and gives the shards to tell.
    pub(super) fn settle(&self) -> Shards {
        let mut status = self.status.lock();
        match &self.item {
            Some(_) if status.newest.is_some() => return 0,
            Some(item) => {
                let (code, id) = (ErrorCode::UnknownId, Some(item.id.clone()));
                let frames = Frames::notice(&Notice::Error { code, detail: format!("there is no {item}"), id });
                let (revision, arrived) = (Revision::UNKNOWN_ID, Instant::now());
                let unknown = Newest { revision, version: 0, frames, schedule: None, arrived, urgent_arrived: arrived };
                status.newest = Some(Arc::new(unknown));
            }
            None => {}
        }
        self.announce(&mut status)
    }

    pub fn has_state(&self) -> bool {
        self.status.lock().has_state()
    }

    pub fn is_turned_away(&self) -> bool {
        self.status.lock().is_turned_away
    }

    /// The place is given back when a state comes.
    pub(super) fn take_unknown_place(&self, place: OwnedSemaphorePermit) {
        let mut status = self.status.lock();
        status.unknown_place = (!status.has_state()).then_some(place);
    }

    /// Gives the shards to tell.
    pub(super) fn turn_away(&self) -> Shards {
        let mut status = self.status.lock();
        status.is_turned_away = true;
        self.announce(&mut status)
    }

    fn announce(&self, status: &mut Status) -> Shards {
        if !std::mem::replace(&mut status.settled, true) {
            self.settled.notify_waiters();
        }
        let to_tell = status.followers & !status.notified;
        status.notified |= to_tell;
        to_tell
    }

    pub fn watcher_count(&self) -> usize {
        self.watchers.load(Ordering::Relaxed)
    }
}

/// Keeps a topic followed.
pub struct Lease(Arc<Topic>);

impl Lease {
    /// Made only under the hub's lock on the topic, so that it cannot race the topic's removal.
    pub(super) fn new(topic: &Arc<Topic>) -> Self {
        topic.status.lock().leases += 1;
        Self(topic.clone())
    }
}

impl Deref for Lease {
    type Target = Topic;

    fn deref(&self) -> &Topic {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.keep_for(LINGER);
        self.0.status.lock().leases -= 1;
    }
}
