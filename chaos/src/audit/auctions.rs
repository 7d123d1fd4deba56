//! Each auction has the right end, price and winner, and an order only if it was sold. No outage sells one.

use super::{Findings, Groups, Kind, Outcomes, evidence::Evidence};

/// A new end may have been worked out this long before it was written.
const LONGEST_WAIT_FOR_ROW_MS: i64 = 5000;

pub(super) fn check(evidence: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    let books = &evidence.books;
    let orders = Groups::of(&books.orders, |order| order.item.as_str());
    for (id, outcome) in outcomes {
        let found = books.auctions.get(*id).map(|state| (state.status.as_str(), state.price, state.ends_at));
        let due = (outcome.status, outcome.price, outcome.ends_at);
        findings.require(found == Some(due), Kind::WrongOutcome, || format!("{id} is {found:?}, not {due:?}"));
        let early = evidence.closed_at(id).filter(|at| *at < outcome.ends_at);
        findings.require(early.is_none(), Kind::ClosedEarly, || format!("{id} closed at {early:?}, not {due:?}"));

        let found: Vec<_> = orders.get(id).iter().map(|order| (order.buyer.as_str(), order.amount)).collect();
        let due = Vec::from_iter(outcome.winner.map(|winner| (winner, outcome.price)));
        findings.require(found == due, Kind::WrongOrders, || format!("{id} has orders {found:?}, not {due:?}"));
    }
}

pub(super) fn check_outages(evidence: &Evidence, findings: &mut Findings) {
    let Evidence { clients, books, outages, .. } = evidence;
    for extension in &books.outage_extensions {
        let lot = &clients.lots[&extension.auction];
        let due = lot.extended_at(extension.at - LONGEST_WAIT_FOR_ROW_MS)..=lot.extended_at(extension.at);
        let is_right = lot.window_ms > 0 && due.contains(&extension.ends_at) && extension.ends_at > extension.at;
        findings.require(is_right, Kind::WrongExtension, || format!("{extension:?} on {lot:?}"));
    }
    for (id, _) in clients.lots.iter().filter(|(id, lot)| lot.window_ms > 0 && evidence.closed_before_its_cap(id)) {
        let Some(state) = books.auctions.get(id) else { continue };
        let caught = outages.iter().find(|outage| outage.contains(&state.ends_at));
        findings.require(caught.is_none(), Kind::WrongExtension, || format!("{state:?} ended in {caught:?}"));
    }
}
