//! The versions that one watcher holds.

use super::Final;
use crate::measure::clock::Micros;

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    lot: u32,
    held: u64,
    held_since: Micros,
    /// The last version on this connection. A new one may start lower, from a gateway that is behind.
    on_this_link: u64,
}

#[derive(Debug)]
pub struct Screen {
    /// In order of lot.
    slots: Box<[Slot]>,
    /// Lots with no state yet on this connection.
    missing: u32,
    pub out_of_order: bool,
}

impl Screen {
    pub fn new(lots: &[u32]) -> Self {
        let slots = lots.iter().map(|&lot| Slot { lot, ..Slot::default() }).collect();
        Self { slots, missing: lots.len() as u32, out_of_order: false }
    }

    pub fn ids(&self, prefix: &str) -> Vec<String> {
        self.slots.iter().map(|slot| format!("{prefix}{}", slot.lot)).collect()
    }

    /// For a new connection or a new poll, which brings every state again.
    pub fn start_over(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.on_this_link = 0);
        self.missing = self.slots.len() as u32;
    }

    pub fn has_every_state(&self) -> bool {
        self.missing == 0
    }

    /// Takes a state, and gives the version that it replaced if it is news.
    pub fn show(&mut self, lot: u32, version: u64, at: Micros) -> Option<u64> {
        let place = self.slots.binary_search_by_key(&lot, |slot| slot.lot).ok();
        let Some(slot) = place.map(|place| &mut self.slots[place]).filter(|slot| version > slot.on_this_link) else {
            self.out_of_order = true;
            return None;
        };
        self.missing -= u32::from(slot.on_this_link == 0);
        slot.on_this_link = version;
        (version > slot.held).then(|| {
            slot.held_since = at;
            std::mem::replace(&mut slot.held, version)
        })
    }

    pub fn is_current(&self, finals: &[Final]) -> bool {
        self.slots.iter().all(|slot| finals.get(slot.lot as usize).is_some_and(|last| last.version == slot.held))
    }

    /// How long after its end each closed lot's result arrived.
    pub fn close_delays(&self, finals: &[Final]) -> impl Iterator<Item = Micros> {
        self.slots.iter().filter_map(|slot| {
            let last = finals.get(slot.lot as usize).filter(|last| last.version == slot.held)?;
            Some(slot.held_since.saturating_sub(last.closed_at?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_may_repeat_only_on_a_new_connection() {
        let mut screen = Screen::new(&[4, 9]);
        assert_eq!((screen.show(4, 3, 0), screen.has_every_state()), (Some(0), false));
        assert_eq!((screen.show(9, 1, 0), screen.has_every_state()), (Some(0), true));
        screen.start_over();
        assert_eq!((screen.show(4, 2, 0), screen.show(4, 5, 0), screen.out_of_order), (None, Some(3), false));
        assert_eq!((screen.show(4, 5, 0), screen.out_of_order), (None, true));
    }
}
