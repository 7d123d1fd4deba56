//! Every acknowledged bid is stored once, in time, and nothing else is.

use std::collections::BTreeSet;

use super::{Findings, Groups, Kind, Outcomes, evidence::Evidence};

pub(super) fn check(Evidence { clients, books }: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    let steps = outcomes.values().flat_map(|outcome| &outcome.steps);
    let stored = Groups::of(steps.clone(), |step| (&step.bid.auction, &step.bid.buyer, step.bid.amount));
    let mut acknowledged = BTreeSet::new();
    for sent in &clients.bids {
        let key = (&sent.auction, &sent.buyer, sent.amount);
        let end = outcomes[sent.auction.as_str()].ends_at;
        let told = match &sent.answer {
            Ok(told) => *told,
            Err(code) => {
                let fair = match code.as_str() {
                    "auction_not_live" => sent.answered_at >= end,
                    other => ["bid_too_low", "already_highest_bidder"].contains(&other),
                };
                findings.require(fair, Kind::WrongAnswer, || format!("{sent:?}, on a lot that ended at {end}"));
                continue;
            }
        };
        acknowledged.insert(key);
        let copies = stored.get(&key);
        findings.require(!copies.is_empty(), Kind::BidLost, || format!("{sent:?}"));
        findings.require(copies.len() < 2, Kind::BidDoubled, || format!("{sent:?} is stored {} times", copies.len()));
        let Some(step) = copies.first() else { continue };
        let due = (step.leader == sent.buyer, step.price);
        findings.require(told == due, Kind::WrongAnswer, || format!("{sent:?} should have been told {due:?}"));
        // Otherwise a late bid could hide behind an early time.
        let plausible = (sent.sent_at..=sent.answered_at).contains(&step.bid.at);
        findings.require(plausible, Kind::BidLate, || format!("{sent:?} is stored with the time {}", step.bid.at));
    }
    for bid in &books.bids {
        let known = acknowledged.contains(&(&bid.auction, &bid.buyer, bid.amount));
        findings.require(known, Kind::BidNotAcknowledged, || format!("{bid:?}"));
    }
    for step in steps {
        let (bid, deadline) = (step.bid, step.deadline);
        findings.require(bid.at < deadline, Kind::BidLate, || format!("{bid:?}, when the end was {deadline}"));
        findings.require(step.allowed, Kind::BidAgainstTheRules, || format!("{bid:?}"));
    }
}
