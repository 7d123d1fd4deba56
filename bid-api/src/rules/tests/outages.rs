//! What an outage, a failed bid and a leap of the clock come to.

use std::time::Duration;

use super::*;
use crate::rules::{
    clock::Reading,
    outage::{Cause, FailedBids, Owed, SoftLot, new_ends},
};

#[test]
fn a_group_moves_by_the_span_that_its_neediest_caught_lot_wants() {
    // Group, extension, end, cap and new end, in seconds. Bids are back at 1,000.
    let cases = [
        (Some("g"), 10, 900, 9000, Some(1170)),
        (Some("g"), 200, 930, 9000, Some(1200)),
        (Some("g"), 120, 5000, 9000, Some(5270)),
        (Some("g"), 120, 5000, 5100, Some(5100)),
        (Some("uncaught"), 120, 5000, 9000, None),
        (None, 120, 900, 9000, Some(1120)),
        (None, 120, 1121, 9000, None),
    ];
    for (number, case) in cases.iter().enumerate() {
        let lots = cases.iter().enumerate().map(|(number, &(group, extend_seconds, end, cap, _))| SoftLot {
            id: number.to_string().parse().unwrap(),
            group: group.map(|group| group.parse().unwrap()),
            soft_close: SoftClose { extend_seconds, ..SoftClose::default() },
            ends_at: at(end * 1000),
            latest_end: at(cap * 1000),
        });
        let ends = new_ends(&lots.collect::<Vec<_>>(), at(1_000_000));
        let end = ends.iter().find(|(id, _)| id.as_str() == number.to_string()).map(|(_, end)| end.unix_ms() / 1000);
        assert_eq!(end, case.4, "{case:?}");
    }
}

#[test]
fn a_lot_is_owed_time_only_for_what_happened_in_its_soft_close() {
    let failed = |first, last| Owed::FailedBids(FailedBids { first_received: at(first), last_failed: at(last) });
    let moved = Owed::NewEnd { ends_at: at(1_130_000), decided_at: at(1_010_000), cause: Cause::Outage };
    for (owed, now, end) in [
        (vec![failed(870_000, 879_999)], 990_000, END_MS),
        (vec![failed(END_MS, 1_001_000)], 1_002_000, END_MS),
        (vec![failed(999_999, 1_001_000)], 1_002_000, 1_122_000),
        (vec![failed(999_999, 1_001_000)], END_MS + 86_400_000, END_MS),
        (vec![failed(999_999, 1_001_000), moved], 1_011_000, 1_130_000),
        // The lot's row stayed locked long after the outage.
        (vec![moved], 1_100_000, 1_220_000),
    ] {
        let mut lot = auction(|_| {});
        let cause = lot.grant(owed.clone(), at(now));
        assert_eq!(
            (lot.ends_at, cause.is_some(), lot.version),
            (at(end), end != END_MS, 1 + u64::from(end != END_MS)),
            "{owed:?}"
        );
    }
}

#[test]
fn a_slow_answer_is_no_leap() {
    let reading = |time: i64, asked, answered| Reading {
        time: at(time * 1000),
        asked: Duration::from_secs(asked),
        answered: Duration::from_secs(answered),
    };
    for (later, leap) in [
        (reading(1061, 1, 1), None),
        (reading(1062, 1, 1), Some(61)),
        (reading(940, 1, 1), Some(-61)),
        (reading(1001, 1, 500), None),
        (reading(1500, 1, 500), None),
    ] {
        assert_eq!(later.leap_since(&reading(1000, 0, 0)), leap);
    }
}
