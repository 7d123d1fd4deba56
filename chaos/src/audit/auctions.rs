//! Each auction has the right end, price and winner, and an order only if it was sold.

use super::{Findings, Groups, Kind, Outcomes, evidence::Evidence};

pub(super) fn check(Evidence { books, .. }: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    let orders = Groups::of(&books.orders, |order| order.item.as_str());
    for (id, outcome) in outcomes {
        let found = books.auctions.get(*id).map(|state| (state.status.as_str(), state.price, state.ends_at));
        let due = (outcome.status, outcome.price, outcome.ends_at);
        findings.require(found == Some(due), Kind::WrongOutcome, || format!("{id} is {found:?}, not {due:?}"));

        let found: Vec<_> = orders.get(id).iter().map(|order| (order.buyer.as_str(), order.amount)).collect();
        let due = Vec::from_iter(outcome.winner.map(|winner| (winner, outcome.price)));
        findings.require(found == due, Kind::WrongOrders, || format!("{id} has orders {found:?}, not {due:?}"));
    }
}
