//! The `bids` table, and all that a batch of bids must read.

use std::collections::{HashMap, HashSet};

use outcry_shared::wire::{Id, Timestamp};
use tokio_postgres::Row;

use super::{
    Connection, Lock, StoreError, Transaction, auctions, keys,
    sql::{Fields, Sql, sql},
};
use crate::rules::{
    auction::{Alias, Auction, Bidder},
    bidding::Offer,
    caller::Subject,
    history::{Bid, Rival},
    retry::{Key, Remembered},
};

/// What was read once a batch's auctions were locked.
pub struct BidBatch {
    pub auctions: HashMap<Id, Auction>,
    /// Auctions that exist, but that another transaction holds.
    pub skipped: HashSet<Id>,
    /// When a bid API last proved that it could take a bid.
    pub heartbeat: Timestamp,
    pub is_closing_held: bool,
    pub remembered: HashMap<Key, Remembered>,
    pub aliases: HashMap<(Id, Subject), Alias>,
    /// By buyer: the seller who blocked them, or `None` for a block that holds everywhere.
    pub blocks: HashMap<Subject, Vec<Option<Subject>>>,
}

pub(super) fn read(row: &Row) -> Bid {
    let rival = row.field::<Option<Subject>>("rival").map(|subject| Rival {
        bidder: Bidder { subject, alias: row.field("rival_alias") },
        bid: row.field("rival_amount"),
    });
    Bid {
        auction: row.field("auction_id"),
        version: row.field("version"),
        offer: read_offer(row),
        effect: row.field("effect"),
        price: row.field("price"),
        rival,
        extended_to: row.field("extended_to"),
        replayed: row.field("replayed"),
    }
}

pub(super) fn read_offer(row: &Row) -> Offer {
    Offer { id: row.field("id"), bidder: read_bidder(row), maximum: row.field("maximum"), at: row.field("at") }
}

pub(super) fn read_bidder(row: &Row) -> Bidder {
    Bidder { subject: row.field("buyer"), alias: row.field("alias") }
}

pub(super) fn insert(bids: &[Bid]) -> Sql {
    sql!(
        "INSERT INTO bids (auction_id, version, id, buyer, alias, maximum, at, effect, price, rival, rival_alias,
             rival_amount, extended_to, replayed)
         SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::integer[], $6::bigint[],
             $7::timestamptz[], $8::text[], $9::bigint[], $10::text[], $11::integer[], $12::bigint[],
             $13::timestamptz[], $14::boolean[])"
    )
    .column(bids, |bid| bid.auction.clone())
    .column(bids, |bid| bid.version)
    .column(bids, |bid| bid.offer.id)
    .column(bids, |bid| bid.offer.bidder.subject.clone())
    .column(bids, |bid| bid.offer.bidder.alias)
    .column(bids, |bid| bid.offer.maximum)
    .column(bids, |bid| bid.offer.at)
    .column(bids, |bid| bid.effect)
    .column(bids, |bid| bid.price)
    .column(bids, |bid| bid.rival.as_ref().map(|rival| rival.bidder.subject.clone()))
    .column(bids, |bid| bid.rival.as_ref().map(|rival| rival.bidder.alias))
    .column(bids, |bid| bid.rival.as_ref().and_then(|rival| rival.bid))
    .column(bids, |bid| bid.extended_to)
    .column(bids, |bid| bid.replayed)
}

impl Connection {
    /// Locks the auctions that these people bid on. Everything else, the clock too, is read after the locks are won.
    pub async fn lock_for_bids(
        self,
        bidders: &HashSet<(Id, Subject)>,
        keys: Vec<Key>,
        lock: Lock,
    ) -> Result<(Transaction, BidBatch), StoreError> {
        let ids: HashSet<&Id> = bidders.iter().map(|(id, _)| id).collect();
        let buyers = || bidders.iter().map(|(_, buyer)| buyer);
        let aliases = sql!(
            "SELECT auction_id, buyer, alias FROM unnest($1::text[], $2::text[]) AS wanted (id, subject), LATERAL (
                 SELECT * FROM bidders WHERE auction_id = wanted.id AND buyer = wanted.subject LIMIT 1
             ) AS known"
        );
        let blocks = sql!("SELECT buyer, nullif(seller, '') AS seller FROM blocks WHERE buyer = ANY($1)");
        let (transaction, [locked, remembered, aliases, blocks, heartbeat]) = self
            .begin_locking(
                lock,
                [
                    auctions::lock(ids.iter().copied().cloned().collect(), lock),
                    keys::select(keys),
                    aliases.column(bidders, |(id, _)| id.clone()).column(buyers(), Subject::clone),
                    blocks.column(buyers(), Subject::clone),
                    sql!("SELECT proved_at, held_since IS NOT NULL AS is_held FROM installation"),
                ],
            )
            .await?;
        let auctions = locked.iter().map(|row| auctions::read(row).map(|auction| (auction.id.clone(), auction)));
        let mut batch = BidBatch {
            auctions: auctions.collect::<Result<_, _>>()?,
            skipped: HashSet::new(),
            heartbeat: heartbeat[0].field("proved_at"),
            is_closing_held: heartbeat[0].field("is_held"),
            remembered: keys::read(&remembered),
            aliases: aliases
                .iter()
                .map(|row| ((row.field("auction_id"), row.field("buyer")), row.field("alias")))
                .collect(),
            blocks: HashMap::new(),
        };
        for row in &blocks {
            batch.blocks.entry(row.field("buyer")).or_default().push(row.field("seller"));
        }
        if lock == Lock::Skip && batch.auctions.len() < ids.len() {
            let missing = ids.into_iter().filter(|id| !batch.auctions.contains_key(id));
            let existing = sql!("SELECT id FROM auctions WHERE id = ANY($1)").column(missing, Id::clone);
            batch.skipped = transaction.rows(existing).await?.iter().map(|row| row.field("id")).collect();
        }
        Ok((transaction, batch))
    }
}
