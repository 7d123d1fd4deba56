//! What sellers and admins do to lots. Each change is audited and reaches watchers like a bid.

use outcry_shared::wire::{AuctionState, Id, Timestamp};
use serde_json::json;

use super::{Error, close::tell_results, groups::enter_groups};
use crate::{
    app::App,
    rules::{
        auction::{Alias, Auction, Bidder, Lot},
        caller::Staff,
        event::{Event, EventType},
        refusal::Refusal,
        retry::{Answer, Remembered, Retryable},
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
    if lot.auction.terms.group != unedited.auction.terms.group {
        enter_groups(&transaction, staff, &lot.auction.seller, [&lot.auction]).await?;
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
    target: &Target,
    reason: Option<&str>,
) -> Result<Vec<AuctionState>, Error> {
    let (transaction, mut auctions) = lock_target(app, staff, target).await?;
    let (changes, cancelled) = change_lots(staff, &mut auctions, |auction| {
        auction.cancel()?;
        Ok(Event::of_auction(EventType::AuctionCancelled, transaction.now, auction, json!({ "reason": reason })))
    })?;
    transaction.commit(changes).await?;
    tell_results(app, &app.store.writes, &cancelled).await;
    Ok(auctions.iter().map(Auction::state).collect())
}

pub struct ExtensionRequest<'a> {
    pub target: Target,
    pub extension: Extension,
    pub reason: Option<&'a str>,
    pub retry: Option<Retryable>,
    /// Makes the answer from the lots' states.
    pub render: fn(Vec<AuctionState>) -> Answer,
}

pub async fn extend(app: &App, staff: &Staff, request: ExtensionRequest<'_>) -> Result<Answer, Error> {
    let ExtensionRequest { target, extension, reason, retry, render } = request;
    let (transaction, mut auctions) = lock_target(app, staff, &target).await?;
    // Read under the lots' locks, so a twin that was sent at the same moment has committed by now.
    if let Some(retry) = retry
        && let Some(first) = transaction.remembered(retry.key).await?
    {
        return Ok(retry.replay(&first)?);
    }
    let (now, span) = (transaction.now, extension.span(&auctions, transaction.now)?);
    if let (Target::Lot(_), Extension::Until(asked)) = (&target, extension) {
        let end = auctions[0].ends_at;
        Refusal::unless(asked >= end, &format!("ends_at: the lot already ends later, at {end}"))?;
    }
    let (mut changes, _) = change_lots(staff, &mut auctions, |auction| {
        auction.extend(span);
        Ok(Event::extended(auction, now, "staff", reason))
    })?;
    let answer = render(auctions.iter().map(|auction| auction.state_at(now)).collect());
    if let Some(Retryable { key, fingerprint }) = retry {
        changes.remember(key, Remembered { fingerprint, answer: answer.clone() }, None);
    }
    transaction.commit(changes).await?;
    Ok(answer)
}

async fn lock_target(app: &App, staff: &Staff, target: &Target) -> Result<(Transaction, Vec<Auction>), Error> {
    let group = match target {
        Target::Lot(id) => return lock_lot(app, staff, id).await.map(|(locked, lot)| (locked, vec![lot.auction])),
        Target::Group(group) => group,
    };
    let (transaction, lots) = app.store.writes.get().await?.lock_lots_of_group(group, staff.only_seller()).await?;
    let lots = lots.ok_or_else(|| Refusal::not_found("lot of yours in the group", group))?;
    Refusal::unless(lots.len() <= MAX_GROUP_LOTS, "a group of over 25,000 unfinished lots cannot be changed at once")?;
    Ok((transaction, lots))
}

/// Gives the lots that this finished, too. A lot that `change` leaves at its version is not written, and its event is
/// not recorded.
fn change_lots(
    staff: &Staff,
    auctions: &mut [Auction],
    change: impl Fn(&mut Auction) -> Result<Event, Refusal>,
) -> Result<(Changes, Vec<Auction>), Refusal> {
    let (mut changes, mut finished) = (Changes::default(), Vec::new());
    for auction in auctions {
        let read_version = auction.version;
        let event = change(auction)?;
        if auction.version != read_version {
            changes.record(event.by(&staff.subject));
            finished.extend(auction.status.is_finished().then(|| auction.clone()));
            changes.update_auction(auction.clone(), read_version);
        }
    }
    Ok((changes, finished))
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
    let page = connection.bidders(&auction, only, paging).await?;
    let aliases: Vec<_> = page.items.iter().map(|bidder| bidder.alias).collect();
    let mut changes = Changes::default();
    let event = Event::of_auction(EventType::BiddersViewed, now, &auction, json!({ "aliases": aliases }));
    changes.record(event.by(&staff.subject));
    connection.commit_at_once(changes).await?;
    Ok(page)
}
