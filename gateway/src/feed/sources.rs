//! What the two halves of the feed tell each other, and the `live` flag that follows from it.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::hub::{Hub, Inbox, Topic};

/// Past this many items waiting for the bid API's word, more wait for its regular rounds instead.
const MAX_MISSING: usize = 20_000;

#[derive(Default)]
struct Up {
    redis: bool,
    api: bool,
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
        self.hub.set_live(up.redis || up.api);
    }

    /// Whether the bid API answers, and can keep every followed item fresh within the read budget.
    pub fn set_api(&self, is_up: bool) {
        let mut up = self.up.lock();
        up.api = is_up;
        self.hub.stats.source_up("api", is_up);
        self.hub.set_live(up.redis || up.api);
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
