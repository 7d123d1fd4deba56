//! Listing lots. Sending the same ones again changes nothing.

use std::collections::{HashMap, HashSet};

use outcry_shared::wire::{Id, Timestamp};
use serde_json::json;

use super::{Error, groups::enter_groups};
use crate::{
    app::App,
    rules::{
        auction::{Auction, Lot},
        caller::Staff,
        event::{Event, EventType},
        refusal::Refusal,
        terms::{Description, Terms, check_future},
    },
    store::Changes,
};

pub struct Listing {
    pub id: Id,
    pub terms: Terms,
    pub description: Description,
}

/// What a creation found or made.
pub struct Created<T> {
    pub value: T,
    pub is_new: bool,
    pub now: Timestamp,
}

/// All or none. The lots come back in the order given.
pub async fn create_lots(app: &App, staff: &Staff, listings: Vec<Listing>) -> Result<Created<Vec<Lot>>, Error> {
    let seller = &staff.subject;
    let mut seen = HashSet::new();
    if let Some(twice) = listings.iter().find(|listing| !seen.insert(&listing.id)) {
        return Err(Refusal::Invalid(format!("id: {} is in the list twice", twice.id)).into());
    }
    let transaction = app.store.writes.get().await?.begin().await?;
    let (now, version) = (transaction.now, app.installation.first_version);
    let new_lot = |Listing { id, terms, description }| Lot {
        auction: Auction::new(id, seller.clone(), terms, version, now),
        description,
    };
    let mut lots: Vec<_> = listings.into_iter().map(new_lot).collect();

    let inserted = transaction.insert_lots(&lots).await?;
    let new_lots: Vec<_> = lots.iter().map(|lot| &lot.auction).filter(|lot| inserted.contains(&lot.id)).collect();
    enter_groups(&transaction, staff, seller, new_lots).await?;
    let taken = lots.iter().map(|lot| lot.auction.id.clone()).filter(|id| !inserted.contains(id)).collect();
    let mut existing: HashMap<_, _> =
        transaction.lots(taken).await?.into_iter().map(|lot| (lot.auction.id.clone(), lot)).collect();

    let mut changes = Changes::default();
    for (at, lot) in lots.iter_mut().enumerate() {
        let auction = &lot.auction;
        match existing.remove(&auction.id) {
            Some(held) if is_same_listing(&held, lot) => *lot = held,
            Some(_) => return Err(Refusal::IdTaken(auction.id.clone()).into()),
            None => {
                check_future(format_args!("lot [{at}] ({})", auction.id), auction.ends_at, now)?;
                let more = json!({ "seller": seller, "group": auction.terms.group });
                changes.record(Event::of_auction(EventType::AuctionCreated, now, auction, more).by(seller));
                changes.announce(auction.state());
            }
        }
    }
    transaction.commit(changes).await?;
    Ok(Created { value: lots, is_new: !inserted.is_empty(), now })
}

fn is_same_listing(a: &Lot, b: &Lot) -> bool {
    a.auction.seller == b.auction.seller && a.auction.terms == b.auction.terms && a.description == b.description
}
