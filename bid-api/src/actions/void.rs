//! Voiding a bid. The lot's log is replayed while bidding goes on, and the lot is locked only for the last few rows.

use outcry_shared::wire::{AuctionState, Id, Timestamp};
use serde_json::json;

use super::Error;
use crate::{
    app::App,
    rules::{
        auction::{Auction, Bidder},
        caller::Subject,
        event::{Event, EventType},
        history::BidId,
        refusal::Refusal,
        void::{Replay, Voided},
    },
    store::{Changes, Connection, Paging, Pair, StoreError, Transaction},
};

const ROWS_A_PAGE: usize = 5000;

/// A replay starts again if another void overtook it.
const TRIES: u32 = 3;

pub async fn void(
    app: &App,
    admin: &Subject,
    id: &Id,
    bid: BidId,
    reason: Option<&str>,
) -> Result<AuctionState, Error> {
    // However long the replay takes, the lot is not sold on the mistaken bid meanwhile, even if its end has passed.
    let _busy = app.bids.unsettled.mark_busy(id, app.clock.now().since(Timestamp::from_unix_ms(0)));
    let (pool, missing) = (&app.store.writes, || Refusal::not_found("auction", id));
    for _ in 0..TRIES {
        let auction = pool.get().await?.lot(id).await?.ok_or_else(missing)?.0.auction;
        auction.require_unfinished()?;
        let replay = Replay::new(&auction, bid, pool.get().await?.voided_bids(id).await?);
        let mut reader = LogReader { auction, replay, after: None };
        while reader.take_page(&pool.get().await?).await? {}

        let (transaction, lot) = pool.get().await?.lock_lot(id).await?;
        let auction = lot.ok_or_else(missing)?.auction;
        if reader.replay.still_fits(&auction, &transaction.voided_bids(id).await?) {
            while reader.take_page(&transaction).await? {}
            return commit(transaction, auction, reader.replay, admin, reason).await;
        }
    }
    Err(Error::Overloaded("other bids on the lot are being voided; this one was not"))
}

struct LogReader {
    auction: Auction,
    replay: Replay,
    after: Option<Pair>,
}

impl LogReader {
    /// Says whether there may be more.
    async fn take_page(&mut self, connection: &Connection) -> Result<bool, StoreError> {
        let rows = connection.bid_log(&self.auction, Paging { after: self.after, limit: ROWS_A_PAGE }).await?;
        let has_more = rows.len() > ROWS_A_PAGE;
        for (place, row) in rows {
            self.after = Some(place);
            self.replay.take(row);
        }
        Ok(has_more)
    }
}

async fn commit(
    transaction: Transaction,
    before: Auction,
    replay: Replay,
    admin: &Subject,
    reason: Option<&str>,
) -> Result<AuctionState, Error> {
    let (mut auction, now, bid) = (before.clone(), transaction.now, replay.target);
    let Voided { bidder: Bidder { subject, alias }, bids, restatement } =
        replay.finish(&mut auction, BidId(rand::random()), now)?;

    let mut changes = Changes::default();
    changes.void_bids(&auction.id, bids);
    restatement.into_iter().for_each(|line| changes.add_bid(line));
    let more = json!({
        "bid": bid.to_string(), "buyer": subject, "alias": alias, "reason": reason,
        "price": auction.price, "leader": auction.leader().map(|leader| &leader.subject),
    });
    changes.record(Event::of_auction(EventType::BidVoided, now, &auction, more).by(admin));
    if auction.ends_at != before.ends_at {
        changes.record(Event::extended(&auction, now, "void", None).by(admin));
    }
    for leader in before.leader().into_iter().chain(auction.leader()) {
        changes.tell(leader.subject.clone(), &auction);
    }
    let state = auction.state_at(now);
    changes.update_auction(auction, before.version);
    transaction.commit(changes).await?;
    Ok(state)
}
