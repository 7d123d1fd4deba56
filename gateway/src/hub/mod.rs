//! The newest state of everything that is followed here, encoded once and shared by the feed, shards and pollers.
//! It knows neither where a state came from nor who is written to.

pub mod event;
mod inbox;
mod topic;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use dashmap::DashMap;
use event::{BadEvent, Head};
pub use inbox::Inbox;
use outcry_shared::wire::{Item, RedisNames};
use parking_lot::Mutex;
use tokio::sync::watch;
pub use topic::{Lease, Newest, Topic};

use crate::{frames::Frames, stats::Stats};

/// A shard is one bit of a `u64`.
pub const MAX_SHARDS: usize = 64;

/// Private events are dropped while a shard has this much unread.
const MAX_INBOX_FOR_PRIVATE: usize = 100_000;

/// A publisher that sends nothing but bad events must not fill the disk.
const BAD_EVENT_LOG_SPACING: Duration = Duration::from_secs(1);

/// What the hub tells a shard.
pub enum Word {
    /// An item has a new state, or a person's channel has been subscribed.
    Changed(Arc<Topic>),
    Private(Arc<Topic>, Frames),
    Live(bool),
}

#[derive(Debug, thiserror::Error)]
#[error("this gateway already follows its limit of {0} auctions and sales")]
pub struct TooManyTopics(usize);

pub struct Hub {
    pub names: RedisNames,
    pub stats: Stats,
    /// New topics, for the feed to subscribe. Each stays in the hub until the feed has taken it from here.
    pub wanted: Inbox<Arc<Topic>>,
    /// By channel name.
    topics: DashMap<Arc<str>, Arc<Topic>>,
    items: AtomicUsize,
    max_items: usize,
    inboxes: Vec<Inbox<Word>>,
    live: watch::Sender<bool>,
    last_bad_event_log: Mutex<Option<Instant>>,
}

impl Hub {
    pub fn new(names: RedisNames, shards: usize, max_items: usize) -> Self {
        Self {
            names,
            stats: Stats::default(),
            wanted: Inbox::default(),
            topics: DashMap::new(),
            items: AtomicUsize::new(0),
            max_items,
            inboxes: (0..shards).map(|_| Inbox::default()).collect(),
            live: watch::Sender::new(false),
            last_bad_event_log: Mutex::default(),
        }
    }

    pub fn inbox(&self, shard: usize) -> &Inbox<Word> {
        &self.inboxes[shard]
    }

    pub fn lease_item(&self, item: Item) -> Result<Lease, TooManyTopics> {
        let name = self.names.item(&item);
        if self.item_count() >= self.max_items && !self.topics.contains_key(name.as_str()) {
            self.stats.refusal("topics");
            return Err(TooManyTopics(self.max_items));
        }
        Ok(self.lease(&name, Some(item)))
    }

    /// The limit on connections bounds these.
    pub fn lease_user(&self, subject: &str) -> Lease {
        self.lease(&self.names.user(subject), None)
    }

    fn lease(&self, name: &str, item: Option<Item>) -> Lease {
        if let Some(topic) = self.topics.get(name) {
            return Lease::new(&topic);
        }
        let name: Arc<str> = name.into();
        Lease::new(&self.topics.entry(name.clone()).or_insert_with(|| {
            self.items.fetch_add(usize::from(item.is_some()), Ordering::Relaxed);
            let topic = Arc::new(Topic::new(name, item));
            self.wanted.push(topic.clone());
            topic
        }))
    }

    /// Removes a topic unless somebody has come for it, and says whether it did.
    pub fn remove_if_abandoned(&self, topic: &Topic, now: Instant) -> bool {
        let removed =
            self.topics.remove_if(&topic.name, |_, held| std::ptr::eq(&**held, topic) && held.is_abandoned(now));
        self.items.fetch_sub(usize::from(removed.is_some() && topic.item.is_some()), Ordering::Relaxed);
        removed.is_some()
    }

    pub fn item_count(&self) -> usize {
        self.items.load(Ordering::Relaxed)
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
        if topic.newest().is_some_and(|newest| newest.frames.json() == bytes) {
            return;
        }
        match event::read_state(bytes) {
            Ok((head, json)) if Some(head.item()) == topic.item => self.merge(topic, head, &json),
            Ok((head, _)) => self.drop_event(&topic.name, &BadEvent::Malformed(format!("it is about {}", head.item()))),
            Err(bad) => self.drop_event(&topic.name, &bad),
        }
    }

    pub fn merge(&self, topic: &Arc<Topic>, head: Head, json: &[u8]) {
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
