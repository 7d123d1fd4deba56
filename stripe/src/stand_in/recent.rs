use std::collections::{HashMap, VecDeque};

/// A map that forgets its oldest entry when it is full.
pub(super) struct Recent<V> {
    capacity: usize,
    values: HashMap<String, V>,
    oldest_first: VecDeque<String>,
}

impl<V> Recent<V> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, values: HashMap::new(), oldest_first: VecDeque::new() }
    }

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        self.values.get_mut(key)
    }

    pub(super) fn insert(&mut self, key: String, value: V) {
        if self.values.insert(key.clone(), value).is_none() {
            self.oldest_first.push_back(key);
        }
        if self.values.len() > self.capacity
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.values.remove(&oldest);
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.capacity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entry_makes_room() {
        let mut recent = Recent::new(2);
        for key in ["a", "b", "b", "c"] {
            recent.insert(key.to_owned(), ());
        }
        assert_eq!(["a", "b", "c"].map(|key| recent.get_mut(key).is_some()), [false, true, true]);
    }
}
