//! What the two halves of the feed tell each other, and the `live` flag that follows from it.

use std::sync::{Arc, Weak};

use outcry_shared::wire::Item;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::hub::{Hub, Inbox, Topic};

/// Past this many items waiting for the bid API's word, more wait for its regular rounds instead.
const MAX_MISSING: usize = 20_000;

#[derive(Default)]
struct Up {
    redis: bool,
    api: bool,
    /// Redis answers, yet has missed a state, as when it refuses writes.
    redis_is_behind: bool,
    /// A state that is held did not come from this installation's bid API.
    in_conflict: bool,
}

impl Up {
    fn is_live(&self) -> bool {
        (self.redis && !self.redis_is_behind || self.api) && !self.in_conflict
    }
}

pub struct Sources {
    hub: Arc<Hub>,
    has_api: bool,
    up: Mutex<Up>,
    /// Items that have watchers and no state, for the bid API to be asked first.
    pub missing: Inbox<Weak<Topic>>,
    /// Redis has gone or come back, so everything is worth asking about.
    pub redis_changed: Notify,
}

impl Sources {
    pub fn new(hub: Arc<Hub>, has_api: bool) -> Self {
        Self { hub, has_api, up: Mutex::default(), missing: Inbox::default(), redis_changed: Notify::new() }
    }

    pub fn redis_is_up(&self) -> bool {
        self.up.lock().redis
    }

    pub fn set_redis(&self, is_up: bool) {
        let mut up = self.up.lock();
        if std::mem::replace(&mut up.redis, is_up) != is_up {
            self.redis_changed.notify_one();
        }
        self.hub.stats.source_up("redis", is_up);
        self.hub.set_live(up.is_live());
    }

    /// Whether the bid API answers, and can keep every followed item fresh within the read budget.
    pub fn set_api(&self, is_up: bool) {
        let mut up = self.up.lock();
        up.api = is_up;
        self.hub.stats.source_up("api", is_up);
        self.hub.set_live(up.is_live());
    }

    pub fn redis_is_behind(&self) -> bool {
        self.up.lock().redis_is_behind
    }

    pub fn set_redis_behind(&self, is_behind: bool) {
        let mut up = self.up.lock();
        if is_behind && up.redis && !up.redis_is_behind {
            tracing::warn!("Redis is missing states, so the bid API is read each second until it has them");
        }
        up.redis_is_behind = is_behind;
        self.hub.set_live(up.is_live());
    }

    /// `item` has a version that the bid API has never reached. Watchers take no lower one, so it cannot be mended.
    pub fn set_conflict(&self, item: Option<Item>) {
        let mut up = self.up.lock();
        if let (Some(item), false) = (&item, up.in_conflict) {
            tracing::error!(
                %item,
                "Redis holds a higher version than the bid API, so prices are wrong. Give each installation its own \
                 --redis-prefix or, after restoring a backup, run `outcry lift-versions`"
            );
        }
        up.in_conflict = item.is_some();
        self.hub.stats.version_conflict(up.in_conflict);
        self.hub.set_live(up.is_live());
    }

    /// Redis holds no state for an item. Only the bid API, if there is one, can say that it does not exist.
    pub fn not_in_redis(&self, topic: &Arc<Topic>) {
        if self.has_api { self.ask_api(topic) } else { self.hub.settle(topic) }
    }

    pub fn ask_api(&self, topic: &Arc<Topic>) {
        if self.has_api && self.missing.len() < MAX_MISSING {
            self.missing.push(Arc::downgrade(topic));
        }
    }
}
