//! The newest state of everything that is followed here, encoded once and shared by the feed, shards and pollers.
//! It knows neither where a state came from nor who is written to.

pub mod event;
mod inbox;
mod lag;
mod topic;

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use dashmap::DashMap;
use event::{BadEvent, Head};
pub use inbox::Inbox;
use outcry_shared::wire::{Item, RedisNames};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
pub use topic::{Lease, Newest, Topic};

use crate::{
    admission::{Gate, Refusal, Seat},
    frames::Frames,
    stats::Stats,
};

/// A shard is one bit of a `u64`.
pub const MAX_SHARDS: usize = 64;

/// Private events are dropped while a shard has this much unread.
const MAX_INBOX_FOR_PRIVATE: usize = 100_000;

/// Requests for new items wait while this many are waiting for the feed, so that a flood cannot fill every seat.
const MAX_WANTED: usize = 4096;

/// A publisher that sends nothing but bad events must not fill the disk.
const BAD_EVENT_LOG_SPACING: Duration = Duration::from_secs(1);

/// What the hub tells a shard.
pub enum Word {
    /// An item has a new state, or a person's channel has been subscribed.
    Changed(Arc<Topic>),
    Private(Arc<Topic>, Frames),
    Live(bool),
}

pub struct Hub {
    pub names: RedisNames,
    pub stats: Stats,
    /// New topics, for the feed to subscribe. Each stays in the hub until the feed has taken it from here.
    pub wanted: Inbox<Arc<Topic>>,
    /// By channel name.
    topics: DashMap<Arc<str>, Arc<Topic>>,
    item_gate: Arc<Gate>,
    /// Items with no state may have half of the seats, so that made-up ids leave room for real ones.
    unknown_places: Arc<Semaphore>,
    max_wanted: usize,
    line_for_new_items: tokio::sync::Mutex<()>,
    inboxes: Vec<Inbox<Word>>,
    live: watch::Sender<bool>,
    last_bad_event_log: Mutex<Option<Instant>>,
}

impl Hub {
    pub fn new(names: RedisNames, shards: usize, item_gate: Arc<Gate>) -> Self {
        Self {
            names,
            stats: Stats::default(),
            wanted: Inbox::default(),
            topics: DashMap::new(),
            unknown_places: Semaphore::new(item_gate.max().div_ceil(2).min(Semaphore::MAX_PERMITS)).into(),
            max_wanted: MAX_WANTED.min(item_gate.max() / 4),
            line_for_new_items: tokio::sync::Mutex::default(),
            item_gate,
            inboxes: (0..shards).map(|_| Inbox::default()).collect(),
            live: watch::Sender::new(false),
            last_bad_event_log: Mutex::default(),
        }
    }

    pub fn inbox(&self, shard: usize) -> &Inbox<Word> {
        &self.inboxes[shard]
    }

    pub fn lease_item(&self, item: Item, client: IpAddr) -> Result<Lease, Refusal> {
        let name = self.names.item(&item);
        match self.lease_if_followed(&name) {
            Some(lease) => Ok(lease),
            None => Ok(self.lease(name, Some(item), Some(self.item_gate.admit(client)?))),
        }
    }

    /// Like [`Self::lease_item`], but waits its turn for new items while the feed is behind.
    pub async fn lease_items(&self, items: Vec<Item>, client: IpAddr) -> Result<Vec<Lease>, Refusal> {
        let (mut leases, mut turn) = (Vec::with_capacity(items.len()), None);
        for item in items {
            if let Some(lease) = self.lease_if_followed(&self.names.item(&item)) {
                leases.push(lease);
                continue;
            }
            if turn.is_none() {
                turn = Some(self.line_for_new_items.lock().await);
                self.wanted.drained_to(self.max_wanted).await;
            }
            leases.push(self.lease_item(item, client)?);
        }
        Ok(leases)
    }

    /// The limit on connections bounds these.
    pub fn lease_user(&self, subject: &str) -> Lease {
        self.lease(self.names.user(subject), None, None)
    }

    fn lease_if_followed(&self, name: &str) -> Option<Lease> {
        self.topics.get(name).map(|topic| Lease::new(&topic))
    }

    fn lease(&self, name: String, item: Option<Item>, seat: Option<Seat>) -> Lease {
        let name: Arc<str> = name.into();
        Lease::new(&self.topics.entry(name.clone()).or_insert_with(|| {
            let topic = Arc::new(Topic::new(name, item, seat));
            self.wanted.push(topic.clone());
            topic
        }))
    }

    /// Removes a topic unless somebody has come for it, and says whether it did.
    pub fn remove_if_abandoned(&self, topic: &Topic, now: Instant) -> bool {
        self.topics.remove_if(&topic.name, |_, held| std::ptr::eq(&**held, topic) && held.is_abandoned(now)).is_some()
    }

    /// Says whether a new topic may be followed before it is known to exist.
    pub fn has_room_for(&self, topic: &Topic) -> bool {
        topic.item.is_none()
            || self.unknown_places.clone().try_acquire_owned().map(|place| topic.take_unknown_place(place)).is_ok()
    }

    /// Drops a new topic that there is no room for, and tells whoever asked for it.
    pub fn turn_away(&self, topic: &Arc<Topic>) {
        crate::stats::refusal("unknown_ids");
        self.topics.remove(&topic.name);
        self.tell(topic, topic.turn_away());
    }

    pub fn item_count(&self) -> usize {
        self.item_gate.seated()
    }

    pub fn topic(&self, name: &str) -> Option<Arc<Topic>> {
        self.topics.get(name).map(|topic| topic.clone())
    }

    /// `visit` must not call the hub.
    pub fn for_each_topic(&self, mut visit: impl FnMut(&Arc<Topic>)) {
        self.topics.iter().for_each(|topic| visit(&topic));
    }

    /// Takes a message from a Redis channel.
    pub fn handle_message(&self, channel: &str, bytes: &[u8]) {
        let Some(topic) = self.topic(channel) else { return };
        self.stats.count_event();
        if topic.item.is_some() {
            topic.note_read(|reads| reads.redis = Some(Instant::now()));
            return self.handle_state(&topic, bytes);
        }
        match event::read_private(bytes) {
            Ok(json) => self.send_private(&topic, &Frames::new(&json)),
            // The channel's name would put a person in the log.
            Err(bad) => self.drop_event("a person's channel", &bad),
        }
    }

    /// Takes what Redis says is an item's state.
    pub fn handle_state(&self, topic: &Arc<Topic>, bytes: &[u8]) {
        // Nearly every reread finds what is held already.
        if let Some(newest) = topic.newest().filter(|newest| newest.frames.json() == bytes) {
            return topic.note_read(|reads| reads.redis_lag.has(newest.version));
        }
        match event::read_state(bytes) {
            Ok((head, json)) if Some(head.item()) == topic.item => {
                topic.note_read(|reads| reads.redis_lag.has(head.version));
                self.merge(topic, head, &json);
            }
            Ok((head, _)) => self.drop_event(&topic.name, &BadEvent::Malformed(format!("it is about {}", head.item()))),
            Err(bad) => self.drop_event(&topic.name, &bad),
        }
    }

    /// Takes what the bid API says is an item's state, and notes which source is behind.
    pub fn handle_api_state(&self, topic: &Arc<Topic>, head: Head, json: &[u8]) {
        let (held, now) = (topic.newest().map_or(0, |newest| newest.version), Instant::now());
        topic.note_read(|reads| {
            reads.api_lag.has(head.version);
            reads.api_lag.expect(held, now);
            if head.version > held && held > 0 {
                reads.redis_lag.expect(head.version, now);
            }
        });
        self.merge(topic, head, json);
    }

    fn merge(&self, topic: &Arc<Topic>, head: Head, json: &[u8]) {
        if let Some(shards) = topic.merge(head, json) {
            self.tell(topic, shards);
        }
    }

    /// The feed has looked: an item with no state is unknown, and a person's events flow as well as they can.
    pub fn settle(&self, topic: &Arc<Topic>) {
        self.tell(topic, topic.settle());
    }

    pub fn drop_event(&self, source: &str, bad: &BadEvent) {
        self.stats.dropped_event(bad.label());
        let mut last = self.last_bad_event_log.lock();
        if last.is_none_or(|last| last.elapsed() >= BAD_EVENT_LOG_SPACING) {
            *last = Some(Instant::now());
            tracing::warn!(source, cause = bad.to_string(), "dropped an event");
        }
    }

    pub fn is_live(&self) -> bool {
        *self.live.borrow()
    }

    pub async fn became_live(&self) {
        _ = self.live.subscribe().wait_for(|live| *live).await;
    }

    pub fn set_live(&self, live: bool) {
        if self.live.send_replace(live) != live {
            tracing::info!(live, "the feed's state has changed");
            self.inboxes.iter().for_each(|inbox| inbox.push(Word::Live(live)));
        }
    }

    fn tell(&self, topic: &Arc<Topic>, shards: topic::Shards) {
        self.inboxes_of(shards).for_each(|inbox| inbox.push(Word::Changed(topic.clone())));
    }

    fn send_private(&self, topic: &Arc<Topic>, frames: &Frames) {
        for inbox in self.inboxes_of(topic.followers()) {
            if inbox.len() < MAX_INBOX_FOR_PRIVATE {
                inbox.push(Word::Private(topic.clone(), frames.clone()));
            } else {
                self.stats.dropped_event("backlog");
            }
        }
    }

    fn inboxes_of(&self, shards: topic::Shards) -> impl Iterator<Item = &Inbox<Word>> {
        self.inboxes.iter().enumerate().filter(move |(shard, _)| shards >> shard & 1 == 1).map(|(_, inbox)| inbox)
    }
}
