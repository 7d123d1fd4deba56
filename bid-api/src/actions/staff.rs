//! What sellers and admins do to lots. Each change is audited and reaches watchers like a bid.

use outcry_shared::wire::{AuctionState, Id, Timestamp};
use serde_json::json;

use super::{Error, close::tell_results};
use crate::{
    app::App,
    rules::{
        auction::{Alias, Auction, Bidder, Lot},
        caller::Staff,
        event::{Event, EventType},
        history::BidId,
        refusal::Refusal,
        staff::Extension,
        terms::{Description, Terms},
    },
    store::{Changes, MAX_GROUP_LOTS, Page, Paging, Transaction},
};

pub enum Target {
    Lot(Id),
    /// Its unfinished lots, and for a seller only their own.
    Group(Id),
}

async fn lock_lot(app: &App, staff: &Staff, id: &Id) -> Result<(Transaction, Lot), Error> {
    let (transaction, lot) = app.store.writes.get().await?.lock_lot(id).await?;
    let lot = lot.ok_or_else(|| Refusal::not_found("auction", id))?;
    staff.may_touch(&lot.auction.seller)?;
    Ok((transaction, lot))
}

/// `edit` changes the terms and the description, and names the fields that it changed.
pub async fn edit(
    app: &App,
    staff: &Staff,
    id: &Id,
    edit: impl FnOnce(&mut Terms, &mut Description) -> Vec<&'static str>,
) -> Result<(Lot, Timestamp), Error> {
    let (transaction, mut lot) = lock_lot(app, staff, id).await?;
    let (now, unedited) = (transaction.now, lot.clone());
    // The edit starts from the end that people see, so an extension stays unless the edit names another end.
    let mut terms = Terms { ends_at: lot.auction.ends_at, ..lot.auction.terms.clone() };
    let fields = edit(&mut terms, &mut lot.description);
    lot.auction.relist(terms, now)?;
    lot.description.check()?;
    if fields.is_empty() {
        return Ok((unedited, now));
    }

    let mut changes = Changes::default();
    let event = Event::of_auction(EventType::AuctionEdited, now, &lot.auction, json!({ "fields": fields }));
    changes.record(event.by(&staff.subject));
    changes.relist(lot.clone(), unedited.auction.version);
    transaction.commit(changes).await?;
    Ok((lot, now))
}

pub async fn cancel(
    app: &App,
    staff: &Staff,
    target: Target,
    reason: Option<&str>,
) -> Result<Vec<AuctionState>, Error> {
    change_lots(app, staff, target, |auction, now| {
        auction.cancel()?;
        Ok(Event::of_auction(EventType::AuctionCancelled, now, auction, json!({ "reason": reason })))
    })
    .await
}

pub async fn extend(
    app: &App,
    staff: &Staff,
    target: Target,
    extension: Extension,
    reason: Option<&str>,
) -> Result<Vec<AuctionState>, Error> {
    change_lots(app, staff, target, |auction, now| {
        auction.extend(extension, now)?;
        Ok(Event::extended(auction, now, "staff", reason))
    })
    .await
}

/// All or none. A lot that `change` leaves at its version is not written, and its event is not recorded.
async fn change_lots(
    app: &App,
    staff: &Staff,
    target: Target,
    change: impl Fn(&mut Auction, Timestamp) -> Result<Event, Refusal>,
) -> Result<Vec<AuctionState>, Error> {
    let (transaction, auctions) = match &target {
        Target::Lot(id) => lock_lot(app, staff, id).await.map(|(transaction, lot)| (transaction, vec![lot.auction]))?,
        Target::Group(group) => {
            let (transaction, lots) = app.store.writes.get().await?.lock_group(group, staff.only_seller()).await?;
            (transaction, lots.ok_or_else(|| Refusal::not_found("lot of yours in the group", group))?)
        }
    };
    Refusal::unless(
        auctions.len() <= MAX_GROUP_LOTS,
        "a group of over 25,000 unfinished lots cannot be changed at once",
    )?;

    let (mut changes, mut states, mut finished) = (Changes::default(), Vec::new(), Vec::new());
    for mut auction in auctions {
        let read_version = auction.version;
        let event = change(&mut auction, transaction.now)?;
        states.push(auction.state_at(transaction.now));
        if auction.version != read_version {
            changes.record(event.by(&staff.subject));
            finished.extend(auction.status.is_finished().then(|| auction.clone()));
            changes.update_auction(auction, read_version);
        }
    }
    transaction.commit(changes).await?;
    tell_results(app, &app.store.writes, &finished).await;
    Ok(states)
}

pub async fn void(app: &App, staff: &Staff, id: &Id, bid: BidId, reason: Option<&str>) -> Result<AuctionState, Error> {
    let (transaction, Lot { auction: before, .. }) = lock_lot(app, staff, id).await?;
    let (mut auction, now) = (before.clone(), transaction.now);
    let (voided, replayed) = auction.void(transaction.standing_bids(&before).await?, bid, now)?;

    let mut changes = Changes::default();
    replayed.into_iter().for_each(|bid| changes.add_bid(bid));
    let Bidder { subject, alias } = voided.offer.bidder;
    let more = json!({
        "bid": bid.to_string(), "buyer": subject, "alias": alias, "reason": reason,
        "price": auction.price, "leader": auction.leader().map(|leader| &leader.subject),
    });
    changes.record(Event::of_auction(EventType::BidVoided, now, &auction, more).by(&staff.subject));
    if auction.ends_at != before.ends_at {
        changes.record(Event::extended(&auction, now, "void", None).by(&staff.subject));
    }
    for leader in before.leader().into_iter().chain(auction.leader()) {
        changes.tell(leader.subject.clone(), &auction);
    }
    let state = auction.state_at(now);
    changes.update_auction(auction, before.version);
    transaction.commit(changes).await?;
    Ok(state)
}

/// Who is behind the aliases. Looking is audited, and nothing is shown unless that is committed.
pub async fn reveal_bidders(
    app: &App,
    staff: &Staff,
    id: &Id,
    only: Option<Alias>,
    paging: Paging<u32>,
) -> Result<Page<Bidder, u32>, Error> {
    let connection = app.store.writes.get().await?;
    let (Lot { auction, .. }, now) = connection.lot(id).await?.ok_or_else(|| Refusal::not_found("auction", id))?;
    staff.may_touch(&auction.seller)?;
    let page = connection.bidders(id, only, paging).await?;
    let aliases: Vec<_> = page.items.iter().map(|bidder| bidder.alias).collect();
    let mut changes = Changes::default();
    let event = Event::of_auction(EventType::BiddersViewed, now, &auction, json!({ "aliases": aliases }));
    changes.record(event.by(&staff.subject));
    connection.commit_at_once(changes).await?;
    Ok(page)
}
