//! No soft-close lot is sold while a higher bid is being failed, and a leap of the clock holds closing and strands no work.

use super::{
    Findings, Kind, Outcomes,
    evidence::{Evidence, Lot, SentBid, Stall, StallKind},
};

pub(super) fn check(evidence: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    for stall in &evidence.stalls {
        findings.require(stall.bites > 0, Kind::StallDidNotBite, || format!("{stall:?}"));
        for bid in &evidence.clients.bids {
            let (lot, outcome) = (&evidence.clients.lots[&bid.auction], &outcomes[bid.auction.as_str()]);
            let is_higher = bid.amount > outcome.price && outcome.winner != Some(&bid.buyer);
            let shut_out = is_higher && failed_in_soft_close(bid, stall, lot, outcome.ends_at);
            findings.require(
                !shut_out || !evidence.closed_before_its_cap(&bid.auction),
                Kind::SoldOverFailedBid,
                || {
                    format!(
                        "{bid:?} failed in {stall:?}, yet the lot ended at {} for {}",
                        outcome.ends_at, outcome.price
                    )
                },
            );
        }
    }
}

pub(super) fn check_leaps(Evidence { books, leaps, .. }: &Evidence, findings: &mut Findings) {
    for leap in leaps {
        let is_held = books.holds.iter().any(|hold| hold.cause == "clock_leap" && leap.covers(hold.at));
        findings.require(is_held, Kind::WrongHold, || format!("{leap:?} did not hold closing"));
    }
    findings.require(books.put_off.is_empty(), Kind::WorkPutOff, || books.put_off.join(", "));
    for hold in &books.holds {
        let has_reason = leaps.iter().any(|leap| leap.covers(hold.at));
        findings.require(has_reason, Kind::WrongHold, || format!("{hold:?}, with no leap"));
    }
}

/// The bids that a stall failed in their lot's soft close, and that were above its price, both as they stood then.
pub(super) fn bids_at_stake<'a>(evidence: &'a Evidence, outcomes: &Outcomes, stall: &Stall) -> Vec<&'a SentBid> {
    let is_at_stake = |bid: &&SentBid| {
        let (lot, steps) = (&evidence.clients.lots[&bid.auction], &outcomes[bid.auction.as_str()].steps);
        let then = bid.sent_at.max(stall.during.start);
        let last = steps.iter().rfind(|step| step.bid.at < then);
        let extensions = evidence.books.outage_extensions.iter().filter(|it| it.auction == bid.auction && it.at < then);
        let end = extensions.map(|it| it.ends_at).fold(last.map_or(lot.ends_at, |step| step.ends_at), i64::max);
        last.is_some_and(|step| bid.amount > step.price && step.leader != bid.buyer)
            && failed_in_soft_close(bid, stall, lot, end)
    };
    let meanwhile = |bid: &&SentBid| bid.sent_at < stall.during.end && bid.answered_at >= stall.during.start;
    evidence.clients.bids.iter().filter(meanwhile).filter(is_at_stake).collect()
}

/// Whether the bid was sent before `end` and failed so near it that, had it been taken, it would have moved the end.
fn failed_in_soft_close(bid: &SentBid, stall: &Stall, lot: &Lot, end: i64) -> bool {
    // By a clock that has leapt every bid is late, and is told so.
    let called_late =
        stall.kind == StallKind::ClockLeap && bid.answer.as_ref().is_err_and(|code| code == "auction_not_live");
    let refusal = called_late.then_some(bid.sent_at..bid.answered_at);
    let reach_ms = lot.window_ms.min(lot.extend_ms);
    reach_ms > 0
        && bid.failures.iter().chain(&refusal).any(|attempt| {
            // News of a failure can reach the bidder after the stall is over, and the extension made.
            let failed_at = attempt.end.min(stall.during.end);
            stall.during.contains(&attempt.start) && attempt.start < end && failed_at > end - reach_ms
        })
}

#[cfg(test)]
mod tests {
    use super::{
        super::{
            audit,
            evidence::{Leap, StoredBid},
        },
        *,
    };

    const END: i64 = 60_000;

    /// Ann leads at 100, and Bob's 500 fails from one second before the end. The lot closes all the same.
    fn wrong_sale() -> Evidence {
        let mut evidence = Evidence::default();
        let terms =
            Lot { starting_price: 100, ends_at: END, window_ms: 2000, extend_ms: 2000, cap_ms: 9000, ..Lot::default() };
        evidence.clients.lots.insert("lot".into(), terms);
        evidence.books.bids.push(StoredBid {
            auction: "lot".into(),
            buyer: "ann".into(),
            amount: 200,
            version: 2,
            at: 0,
        });
        evidence.books.closed_at.insert("lot".into(), END + 8999);
        evidence.clients.bids.push(SentBid {
            auction: "lot".into(),
            buyer: "bob".into(),
            amount: 500,
            sent_at: END - 1000,
            answered_at: END + 9000,
            failures: Vec::from_iter(Some(END - 1000..END - 900)),
            answer: Err("auction_not_live".into()),
        });
        let during = END - 4000..END + 4000;
        evidence.stalls.push(Stall { kind: StallKind::FullDisk, during, duel: "lot".into(), bites: 1 });
        evidence
    }

    fn is_caught(change: fn(&mut Evidence)) -> bool {
        let mut evidence = wrong_sale();
        change(&mut evidence);
        audit(&evidence).count(Kind::SoldOverFailedBid) > 0
    }

    #[test]
    fn a_sale_over_a_failed_bid_is_caught_however_slowly_it_failed() {
        assert!(is_caught(|_| ()));
        assert!(is_caught(|e| e.clients.bids[0].failures[0] = END - 3000..END + 2000));
    }

    #[test]
    fn a_hard_close_and_a_cap_that_has_passed_are_allowed() {
        assert!(!is_caught(|e| e.clients.lots.values_mut().for_each(|lot| lot.window_ms = 0)));
        assert!(!is_caught(|e| e.clients.lots.values_mut().for_each(|lot| lot.cap_ms = 8999)));
    }

    #[test]
    fn a_bid_that_was_early_late_or_low_shut_nobody_out() {
        assert!(!is_caught(|e| e.clients.bids[0].failures[0] = END - 3000..END - 2000));
        assert!(!is_caught(|e| e.clients.bids[0].failures[0] = END..END + 100));
        assert!(!is_caught(|e| e.clients.bids[0].amount = 100));
    }

    #[test]
    fn a_clock_that_has_leapt_past_the_cap_excuses_nothing() {
        assert!(is_caught(|e| {
            (e.stalls[0].kind, e.clients.bids[0].failures) = (StallKind::ClockLeap, Vec::new());
            e.leaps.push(Leap { by_ms: 1 << 30, during: END - 4000..END + 4000, released_at: 0 });
            e.books.closed_at.insert("lot".into(), END + (1 << 30));
        }));
    }
}
