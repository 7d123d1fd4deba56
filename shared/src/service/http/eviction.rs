//! Connections that are waiting on their clients, in the order in which they give way when room runs out.
//!
//! Refusing newcomers instead would let anyone lock everybody out, by opening connections and saying nothing.

use std::collections::BTreeMap;

use futures::future::AbortHandle;
use parking_lot::Mutex;
use tokio::time::Instant;

/// The time from which a connection may be evicted, and a number that keeps equal times apart.
type Key = (Instant, u64);

#[derive(Default)]
pub struct EvictionQueue(Mutex<(BTreeMap<Key, AbortHandle>, u64)>);

/// Dropping it leaves the queue.
pub struct Place<'a> {
    queue: &'a EvictionQueue,
    key: Key,
}

impl EvictionQueue {
    pub fn join(&self, connection: &AbortHandle, evictable_from: Instant) -> Place<'_> {
        let (waiting, joined) = &mut *self.0.lock();
        *joined += 1;
        let key = (evictable_from, *joined);
        waiting.insert(key, connection.clone());
        Place { queue: self, key }
    }

    pub fn len(&self) -> usize {
        self.0.lock().0.len()
    }

    /// Ends the first connection that may be evicted by `now`, and says whether there was one.
    pub fn evict(&self, now: Instant) -> bool {
        // Under the lock, so that a connection that has left its place can trust `is_aborted`.
        let waiting = &mut self.0.lock().0;
        waiting.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove().abort()).is_some()
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.queue.0.lock().0.remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_longest_waiting_goes_first_and_none_before_its_time() {
        let (queue, now) = (EvictionQueue::default(), Instant::now());
        let connections = [(); 4].map(|()| AbortHandle::new_pair().0);
        let join = |index: usize, seconds| queue.join(&connections[index], now + Duration::from_secs(seconds));
        let (_places, left) = ([join(0, 9), join(1, 2), join(2, 1)], join(3, 0));
        drop(left);
        let evict = || (queue.evict(now + Duration::from_secs(5)), connections.each_ref().map(AbortHandle::is_aborted));
        assert_eq!(evict(), (true, [false, false, true, false]));
        assert_eq!(evict(), (true, [false, true, true, false]));
        assert_eq!(evict(), (false, [false, true, true, false]));
    }
}
