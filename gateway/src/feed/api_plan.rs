//! Which items to ask the bid API about, when the budget does not stretch to all.

use std::time::{Duration, Instant};

use outcry_shared::wire::Timestamp;

/// How old a price may be for the gateway still to call itself live.
pub const MAX_STALENESS: Duration = Duration::from_secs(10);

/// With Redis up this only catches what never reached Redis. One round later it is still inside `MAX_STALENESS`.
const AUDIT_EVERY: Duration = Duration::from_secs(7);

/// With Redis down every round asks again.
const POLL_EVERY: Duration = Duration::from_millis(500);

/// Of each round, one part in this many goes to the longest unread, so that a distant end starves nobody.
const FAIR_SHARE: usize = 4;

#[derive(Clone, Copy)]
pub struct Freshness {
    pub last_read: Option<Instant>,
    /// `None` if the item is finished or unknown, and so unlikely to change.
    pub ends_at: Option<Timestamp>,
}

impl Freshness {
    /// `redis_up_since` is when the link last came back; what was read before that is due at once.
    pub fn is_due(self, now: Instant, redis_up_since: Option<Instant>) -> bool {
        let every = if redis_up_since.is_none() && self.ends_at.is_some() { POLL_EVERY } else { AUDIT_EVERY };
        self.last_read.is_none_or(|read| now >= read + every || Some(read) < redis_up_since)
    }
}

pub struct Candidate<T> {
    pub item: T,
    pub freshness: Freshness,
}

/// Chooses up to `budget` of the items that are due, in the order to ask: soonest end first.
pub fn choose<T>(mut items: Vec<Candidate<T>>, budget: usize) -> Vec<T> {
    let end = |candidate: &Candidate<T>| candidate.freshness.ends_at.unwrap_or(Timestamp::MAX);
    if items.len() > budget {
        let soonest = budget - budget / FAIR_SHARE;
        items.select_nth_unstable_by_key(soonest, end);
        items[soonest..].select_nth_unstable_by_key(budget - soonest, |candidate| candidate.freshness.last_read);
        items.truncate(budget);
    }
    items.sort_unstable_by_key(end);
    items.into_iter().map(|candidate| candidate.item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(item: usize, last_read: Option<Instant>, ends_at: Option<i64>) -> Candidate<usize> {
        Candidate { item, freshness: Freshness { last_read, ends_at: ends_at.map(Timestamp::from_unix_ms) } }
    }

    fn plan(mut items: Vec<Candidate<usize>>, now: Instant, redis_up: Option<Instant>, budget: usize) -> Vec<usize> {
        items.retain(|candidate| candidate.freshness.is_due(now, redis_up));
        choose(items, budget)
    }

    #[test]
    fn what_is_due_depends_on_redis_and_on_whether_the_item_can_change() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let items =
            || vec![candidate(0, Some(at(1)), None), candidate(1, Some(at(1)), Some(9)), candidate(2, None, Some(5))];
        assert_eq!(plan(items(), at(2), Some(start), 10), [2], "Redis is up: only the new one");
        assert_eq!(plan(items(), at(2), None, 10), [2, 1], "Redis is down: the unknown id stays cached");
        assert_eq!(plan(items(), at(2), Some(at(2)), 10), [2, 1, 0], "Redis has just come back");
        assert_eq!(plan(items(), at(8), Some(start), 10), [2, 1, 0], "now and then, all");
    }

    #[test]
    fn over_budget_the_soonest_are_read_every_round_and_the_rest_in_time() {
        let (budget, start) = (40, Instant::now());
        let mut last_read = vec![Some(start); 3 * budget];
        for second in 1..30 {
            let now = start + Duration::from_secs(second);
            let items = last_read.iter().enumerate().map(|(item, read)| candidate(item, *read, Some(item as i64)));
            let chosen = plan(items.collect(), now, None, budget);
            assert_eq!(chosen.len(), budget);
            assert_eq!(chosen[..30], (0..30).collect::<Vec<_>>());
            chosen.iter().for_each(|item| last_read[*item] = Some(now));
            assert!(last_read.iter().all(|read| now - read.unwrap() < MAX_STALENESS), "second {second}");
        }
    }
}
