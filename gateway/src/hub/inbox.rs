use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// A queue with one reader, which takes a bounded batch at a time.
pub struct Inbox<T> {
    queue: Mutex<VecDeque<T>>,
    arrived: Notify,
    taken: Notify,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { queue: Mutex::default(), arrived: Notify::new(), taken: Notify::new() }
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
        if count > 0 {
            self.taken.notify_one();
        }
        queue.drain(..count).collect()
    }

    /// Returns once it holds no more than `most`. Only one task at a time may wait here.
    pub async fn drained_to(&self, most: usize) {
        while self.len() > most {
            self.taken.notified().await;
        }
    }

    /// Returns once there is something to take.
    pub async fn filled(&self) {
        while self.len() == 0 {
            self.arrived.notified().await;
        }
    }
}
