use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// A queue with one reader, which takes a bounded batch at a time.
pub struct Inbox<T> {
    queue: Mutex<VecDeque<T>>,
    arrived: Notify,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { queue: Mutex::default(), arrived: Notify::new() }
    }
}

impl<T> Inbox<T> {
    /// Each sender says what bounds its items.
    pub fn push(&self, item: T) {
        self.queue.lock().push_back(item);
        self.arrived.notify_one();
    }

    pub fn len(&self) -> usize {
        self.queue.lock().len()
    }

    pub fn take(&self, most: usize) -> Vec<T> {
        let mut queue = self.queue.lock();
        let count = most.min(queue.len());
        queue.drain(..count).collect()
    }

    /// Returns once there is something to take.
    pub async fn filled(&self) {
        while self.len() == 0 {
            self.arrived.notified().await;
        }
    }
}
