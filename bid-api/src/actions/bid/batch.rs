//! One transaction: lock and read in one round trip, decide each bid in order of arrival, write in another.

use std::collections::{HashMap, HashSet};

use outcry_shared::{
    service::tokens::{Claims, Role},
    wire::{AuctionState, AuctionStatus, Id, Money, Timestamp},
};

use super::{Render, Unsettled};
use crate::{
    rules::{
        auction::{Alias, Bidder},
        bidding::Offer,
        caller::{may_buy, require},
        history::{BidId, Effect, Outcome},
        outage::{LONGEST_GAP, Owed},
        refusal::Refusal,
        retry::{Answer, Remembered, Retryable},
    },
    store::{BidBatch, Changes, Connection, Lock, StoreError, Transaction},
};

pub struct BidRequest {
    pub caller: Claims,
    pub auction: Id,
    pub amount: Money,
    pub expected_version: Option<u64>,
    pub retry: Retryable,
}

pub enum Verdict {
    Taken {
        outcome: Outcome,
        alias: Alias,
        auction: AuctionState,
    },
    Refused {
        refusal: Refusal,
        auction: Option<AuctionState>,
    },
    /// The auction is past its end, but an outage or a failed bid may yet extend it.
    Undecided,
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { refusal, auction: None }
    }
}

/// One for each request; `None` where its auction was skipped.
pub(super) type Answers = Result<Vec<Option<Answer>>, StoreError>;

pub(super) async fn commit(
    connection: Connection,
    requests: &[&BidRequest],
    lock: Lock,
    unsettled: &Unsettled,
    render: Render,
) -> Answers {
    let bidders = requests.iter().map(|request| (request.auction.clone(), request.caller.subject.clone())).collect();
    let keys = requests.iter().map(|request| request.retry.key).collect();
    let (transaction, read) = connection.lock_for_bids(&bidders, keys, lock).await?;

    let undecided = undecided(&transaction, &read, unsettled).await?;
    let mut batch =
        Batch { read, now: transaction.now, undecided, read_versions: HashMap::new(), changes: Changes::default() };
    let answers: Vec<_> = requests.iter().map(|request| batch.answer(request, render)).collect();
    let Batch { mut read, read_versions, mut changes, .. } = batch;
    for (id, version) in read_versions {
        changes.update_auction(read.auctions.remove(&id).expect("a changed auction was read"), version);
    }
    transaction.commit(changes).await?;

    let fresh = || answers.iter().flatten().filter(|answer| !answer.replayed);
    let taken = fresh().filter(|answer| answer.status < 300).count();
    metrics::counter!("outcry_bids_total", "outcome" => "accepted").increment(taken as u64);
    metrics::counter!("outcry_bids_total", "outcome" => "refused").increment((fresh().count() - taken) as u64);
    Ok(answers)
}

/// The lots that are past their end and are about to be extended. A hold may last for hours, so under one a late bid
/// is simply late.
async fn undecided(
    transaction: &Transaction,
    read: &BidBatch,
    unsettled: &Unsettled,
) -> Result<HashSet<Id>, StoreError> {
    let now = transaction.now;
    let overdue = || {
        let lots = read.auctions.values().filter(|_| !read.is_closing_held);
        lots.filter(|lot| lot.status_at(now) == AuctionStatus::Closing && lot.can_be_extended(now))
    };
    let ids: Vec<_> = overdue().map(|lot| lot.id.clone()).collect();
    if ids.is_empty() || now.since(read.heartbeat) > LONGEST_GAP {
        return Ok(ids.into_iter().collect());
    }
    // A failure leaves this process's memory only once it is in the database, so memory is read first.
    let unreported: Vec<_> = ids.iter().map(|id| unsettled.failed_bids_on(id).map(Owed::FailedBids)).collect();
    let stored = transaction.owed_extensions(ids).await?;
    let undecided = overdue().zip(unreported).filter(|(lot, unreported)| {
        stored.get(&lot.id).into_iter().flatten().chain(unreported).any(|owed| lot.is_owed(*owed, now))
    });
    Ok(undecided.map(|(lot, _)| lot.id.clone()).collect())
}

struct Batch {
    read: BidBatch,
    now: Timestamp,
    undecided: HashSet<Id>,
    /// The auctions that took a bid, with the versions that they were read at.
    read_versions: HashMap<Id, u64>,
    changes: Changes,
}

impl Batch {
    fn answer(&mut self, request: &BidRequest, render: Render) -> Option<Answer> {
        let Retryable { key, fingerprint } = request.retry;
        if let Some(first) = self.read.remembered.get(&key) {
            return Some(request.retry.replay(first).unwrap_or_else(|refusal| render(refusal.into())));
        }
        if self.read.skipped.contains(&request.auction) {
            return None;
        }
        let verdict = self.decide(request).unwrap_or_else(Verdict::from);
        if matches!(verdict, Verdict::Undecided) {
            return Some(render(verdict));
        }
        let taken_by = matches!(verdict, Verdict::Taken { .. }).then(|| request.auction.clone());
        let first = Remembered { fingerprint, answer: render(verdict) };
        self.changes.remember(key, first.clone(), taken_by);
        Some(self.read.remembered.entry(key).or_insert(first).answer.clone())
    }

    fn decide(&mut self, request: &BidRequest) -> Result<Verdict, Refusal> {
        let BidRequest { caller, auction: id, .. } = request;
        require(caller, Role::Buyer)?;
        let blocks = self.read.blocks.get(&caller.subject).map_or(&[][..], Vec::as_slice);
        if blocks.contains(&None) {
            return Err(Refusal::BLOCKED);
        }
        let auction = self.read.auctions.get_mut(id).ok_or_else(|| Refusal::not_found("auction", id))?;
        may_buy(caller, &auction.seller, blocks.iter().flatten().any(|seller| *seller == auction.seller))?;

        if self.undecided.contains(id) {
            return Ok(Verdict::Undecided);
        }

        let participant = (id.clone(), caller.subject.clone());
        let known = self.read.aliases.get(&participant).copied();
        let alias = known.unwrap_or(Alias(auction.bidder_count + 1));
        let bidder = Bidder { subject: caller.subject.clone(), alias };
        let offer = Offer { id: BidId(rand::random()), bidder: bidder.clone(), maximum: request.amount, at: self.now };
        let version = auction.version;
        let bid = match auction.bid(offer, request.expected_version) {
            Ok(bid) => bid,
            Err(mut refusal) => {
                let state = auction.state_at(self.now);
                if self.read.is_closing_held
                    && state.status == AuctionStatus::Closing
                    && auction.can_be_extended(self.now)
                {
                    refusal = Refusal::AuctionNotLive("is past its end, and may reopen when closing is no longer held");
                }
                return Ok(Verdict::Refused { refusal, auction: Some(state) });
            }
        };

        self.read_versions.entry(id.clone()).or_insert(version);
        if bid.effect != Effect::Silent {
            for told in [&bidder].into_iter().chain(bid.displaced()) {
                self.changes.tell(told.subject.clone(), auction);
            }
        }
        if known.is_none() {
            self.read.aliases.insert(participant, alias);
            self.changes.add_bidder(auction, bidder);
        }
        let outcome = bid.outcome();
        self.changes.add_bid(bid);
        Ok(Verdict::Taken { outcome, alias, auction: auction.state() })
    }
}
