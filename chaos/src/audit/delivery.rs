//! What happened reached the webhook receiver and the watchers.

use super::{Findings, Kind, Outcomes, evidence::Evidence};

/// The events that are due are worked out from the bids, not taken from the fleet's own list of deliveries.
pub(super) fn check_webhooks(Evidence { clients, books, .. }: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    let mut due = Vec::new();
    for step in outcomes.values().flat_map(|outcome| &outcome.steps) {
        let events =
            [("bid.placed", step.public), ("bid.outbid", step.displaced_someone), ("auction.extended", step.extended)];
        let happened = events.into_iter().filter(|(_, happened)| *happened);
        due.extend(happened.map(|(kind, _)| (kind, &step.bid.auction, step.bid.version)));
    }
    due.extend(books.outage_extensions.iter().map(|outage| ("auction.extended", &outage.auction, outage.version)));
    due.extend(books.auctions.values().map(|auction| ("auction.closed", &auction.id, auction.version)));
    due.extend(books.orders.iter().map(|order| ("order.updated", &order.id, order.version)));
    for (kind, id, version) in due {
        let arrived = clients.webhooks.contains(&(kind.to_owned(), id.clone(), version));
        findings.require(arrived, Kind::WebhookMissing, || format!("{kind} for {id} at version {version}"));
    }
}

pub(super) fn check_watchers(Evidence { clients, books, .. }: &Evidence, outcomes: &Outcomes, findings: &mut Findings) {
    for (id, moves) in &clients.moves_seen {
        for (before, after) in moves {
            findings.require(after > before, Kind::VersionFell, || format!("{id} went from {before} to {after}"));
        }
    }
    for (id, seen) in &clients.prices_seen {
        let steps = &outcomes[id.as_str()].steps;
        for (version, price) in seen {
            let latest = steps[..steps.partition_point(|step| step.bid.version <= *version)].last();
            let due = latest.map_or(clients.lots[id].starting_price, |step| step.price);
            findings
                .require(*price == due, Kind::WrongPriceShown, || format!("{id} v{version} showed {price}, not {due}"));
        }
    }
    let last =
        |id: &String| books.auctions.get(id).or(books.sales.get(id).map(|(state, _)| state)).map(|state| state.version);
    let on_screens = clients.screens.values().flatten();
    for (id, version) in clients.left_at.iter().map(|(id, version)| (id, version)).chain(on_screens) {
        findings.require(Some(*version) == last(id), Kind::WatcherBehind, || {
            format!("a watcher of {id} ended on version {version}, not {:?}", last(id))
        });
    }
}
