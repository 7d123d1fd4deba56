//! Single rules, and the order of work under load. The simulation checks the rules together.

use super::{
    lanes::{URGENT_WRITES_IN_A_ROW, WRITES_PER_TURN},
    *,
};

pub const TIMING: Timing = Timing { heartbeat_ms: 25_000, stall_ms: 60_000 };

struct Lot {
    topic: TopicId,
    version: u64,
    revision: Revision,
    watchers: Vec<ConnectionId>,
}

impl Lot {
    /// A lot whose watchers have their snapshots.
    fn new(flow: &mut Flow, watchers: usize) -> Self {
        let topic = flow.add_topic();
        let watchers: Vec<_> = (0..watchers).map(|_| flow.open(0)).collect();
        watchers.iter().for_each(|id| assert!(flow.follow(*id, topic)));
        let mut lot = Self { topic, version: 0, revision: Revision::default(), watchers };
        lot.change(flow, true);
        assert_eq!(drain(flow, 0).len(), lot.watchers.len());
        lot
    }

    fn change(&mut self, flow: &mut Flow, urgent: bool) {
        self.version += 1;
        self.revision = self.revision.then(self.version, urgent).unwrap();
        flow.handle_revision(self.topic, self.revision);
    }
}

fn take(flow: &mut Flow, now: Millis, most: usize) -> Vec<Write> {
    let mut carried = Vec::new();
    let write = |due| if let Due::Write(write) = due { write } else { panic!("{due:?}") };
    std::iter::from_fn(|| flow.poll_write(now, &mut carried)).take(most).map(write).collect()
}

fn drain(flow: &mut Flow, now: Millis) -> Vec<Write> {
    take(flow, now, usize::MAX)
}

/// 30 bids a second, one of them an extension. Gives the number of writes.
fn soft_close(flow: &mut Flow, lot: &mut Lot, seconds: u64) -> usize {
    let mut writes = 0;
    for now in 0..seconds * 1000 {
        if now % 1000 % 34 == 0 {
            lot.change(flow, now % 1000 == 0);
        }
        writes += drain(flow, now).len();
    }
    writes
}

#[test]
fn one_extension_a_second_makes_two_writes_a_second() {
    let mut flow = Flow::new(TIMING);
    let mut lot = Lot::new(&mut flow, 1);
    assert_eq!(soft_close(&mut flow, &mut lot, 10), 20);
}

#[test]
fn a_million_watchers_each_get_two_writes_a_second_and_the_last_version() {
    let mut flow = Flow::new(TIMING);
    let mut lot = Lot::new(&mut flow, 1_000_000);
    assert_eq!(soft_close(&mut flow, &mut lot, 1), 2_000_000);
    assert_eq!(drain(&mut flow, 1_200).len(), 1_000_000);
    assert!(flow.connections.iter().all(|(_, connection)| connection.follows[0].sent == lot.revision.rank));
}

#[test]
fn an_extension_on_a_small_lot_cuts_into_the_sweep_of_a_crowd() {
    for (crowd_is_urgent, most_writes_ahead) in [(false, 0), (true, WRITES_PER_TURN as usize)] {
        let mut flow = Flow::new(TIMING);
        let (mut crowd, mut small) = (Lot::new(&mut flow, 5_000), Lot::new(&mut flow, 10));
        crowd.change(&mut flow, crowd_is_urgent);
        take(&mut flow, 1, 100);
        small.change(&mut flow, true);
        let next = take(&mut flow, 1, most_writes_ahead + 10);
        assert_eq!(next.iter().filter(|write| small.watchers.contains(&write.connection)).count(), 10);
    }
}

#[test]
fn a_storm_of_joins_delays_a_price_by_one_turn_at_most() {
    let mut flow = Flow::new(TIMING);
    let mut lot = Lot::new(&mut flow, 1);
    (0..5_000).for_each(|_| _ = flow.open(1));
    lot.change(&mut flow, false);
    assert!(take(&mut flow, 1, WRITES_PER_TURN as usize + 1).iter().any(|write| write.connection == lot.watchers[0]));
}

#[test]
fn endless_extensions_starve_neither_prices_nor_the_end_of_their_own_crowd() {
    let mut flow = Flow::new(TIMING);
    let (mut crowd, mut quiet) = (Lot::new(&mut flow, 1_000), Lot::new(&mut flow, 1));
    quiet.change(&mut flow, false);
    let mut written = std::collections::HashSet::new();
    for _ in 0..=URGENT_WRITES_IN_A_ROW / 100 {
        crowd.change(&mut flow, true);
        written.extend(take(&mut flow, 1, 100).iter().map(|write| write.connection));
    }
    assert_eq!(written.len(), 1_001);
}

#[test]
fn a_reader_that_takes_nothing_is_given_up_at_the_deadline() {
    let mut flow = Flow::new(TIMING);
    let id = Lot::new(&mut flow, 1).watchers[0];
    flow.handle_blocked(id, 1_000);
    assert_eq!(flow.poll_write(60_999, &mut Vec::new()), None);
    assert_eq!(flow.poll_write(flow.poll_timeout(), &mut Vec::new()), Some(Due::Stalled(id)));
}

#[test]
fn silence_is_measured_across_the_wrap_of_the_short_clock() {
    let mut flow = Flow::new(TIMING);
    let start = u64::from(u32::MAX) - 1_000;
    flow.open(start);
    assert_eq!(drain(&mut flow, start).len(), 1);
    assert_eq!(drain(&mut flow, start + 20_000), []);
    assert!(drain(&mut flow, start + 25_000)[0].heartbeat);
}

#[test]
fn an_answer_to_a_ping_that_went_stale_behind_a_blocked_write_is_corrected() {
    let mut flow = Flow::new(TIMING);
    let id = Lot::new(&mut flow, 1).watchers[0];
    flow.handle_blocked(id, 1);
    flow.handle_live(true);
    assert!(flow.tell_live(id));
    flow.handle_live(false);
    flow.handle_unblocked(id);
    assert!(drain(&mut flow, 2)[0].heartbeat);
}
