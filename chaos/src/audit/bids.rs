//! Every acknowledged bid is stored once, in time, and nothing else is. Every refusal had its reason.

use std::collections::BTreeSet;

use super::{
    Findings, Groups, Kind, Outcomes,
    evidence::{Evidence, Leap, Lot, SentBid},
    model::Outcome,
};

pub(super) fn check(Evidence { clients, books, leaps, .. }: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    let steps = outcomes.values().flat_map(|outcome| &outcome.steps);
    let stored = Groups::of(steps.clone(), |step| (&step.bid.auction, &step.bid.buyer, step.bid.amount));
    let mut acknowledged = BTreeSet::new();
    for sent in &clients.bids {
        let key = (&sent.auction, &sent.buyer, sent.amount);
        let told = match &sent.answer {
            Ok(told) => *told,
            Err(code) => {
                let fair = is_fair(code, sent, &clients.lots[&sent.auction], &outcomes[sent.auction.as_str()], leaps);
                findings.require(fair, Kind::WrongAnswer, || format!("{sent:?} should not have been refused so"));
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

/// Whether the refusal was true at some moment while the bid was under way.
fn is_fair(code: &str, sent: &SentBid, lot: &Lot, outcome: &Outcome, leaps: &[Leap]) -> bool {
    let until_answer = &outcome.steps[..outcome.steps.partition_point(|step| step.bid.at <= sent.answered_at)];
    let before_sending = until_answer.partition_point(|step| step.bid.at < sent.sent_at);
    match code {
        "auction_not_live" => {
            sent.answered_at >= outcome.ends_at
                || outcome.lapses.iter().any(|lapse| sent.answered_at >= lapse.start && sent.sent_at <= lapse.end)
                || leaps.iter().any(|leap| sent.answered_at >= leap.during.start && sent.sent_at <= leap.during.end)
        }
        "bid_too_low" => {
            sent.amount < until_answer.last().map_or(lot.starting_price, |step| lot.one_step_above(step.price))
        }
        "already_highest_bidder" => {
            until_answer[before_sending.saturating_sub(1)..].iter().any(|step| step.leader == sent.buyer)
        }
        _ => false,
    }
}
