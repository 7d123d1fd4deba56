//! Everything that one transaction writes. Committing it is the only way to change a version, so every change
//! enters the outbox, and every event the log and the webhooks' queue.

use outcry_shared::wire::{AuctionState, Id};

use super::{
    Connection, Lock, News, StoreError, Transaction, auctions, audit,
    bidders::{self, NewBidder},
    bids, keys, orders, outbox, sales,
    sql::{Fields, Sql, sql},
    unreadable::readable,
};
use crate::rules::{
    auction::{Auction, Bidder},
    caller::Subject,
    event::Event,
    history::Bid,
    order::Order,
    retry::{Key, Remembered},
};

/// A row is fanned out to every endpoint in one statement, which must end well within its deadline.
const EVENTS_A_WEBHOOK_ROW: usize = 1000;

#[derive(Default)]
pub struct Changes {
    /// Each with the version that was read.
    auctions: Vec<(Auction, u64)>,
    bids: Vec<Bid>,
    bidders: Vec<NewBidder>,
    keys: Vec<(Key, Remembered, Option<Id>)>,
    new_orders: Vec<Order>,
    events: Vec<Event>,
    pub(super) statements: Vec<Sql>,
    /// A sale and a statement that changes and returns its row. It runs last, so the row is locked only to commit.
    pub(super) stock: Option<(Id, Sql)>,
    pub(super) news: News,
}

impl Changes {
    pub fn update_auction(&mut self, auction: Auction, read_version: u64) {
        if auction.version != read_version {
            self.announce(auction.state());
        }
        self.auctions.push((auction, read_version));
    }

    pub fn announce(&mut self, state: AuctionState) {
        self.news.auctions.insert(state.id.clone(), state);
    }

    pub fn add_bid(&mut self, bid: Bid) {
        self.bids.push(bid);
    }

    pub fn add_bidder(&mut self, auction: &Auction, bidder: Bidder) {
        self.bidders.push(NewBidder::new(auction, bidder));
    }

    /// The key is kept for as long as `taken_by`, an auction or a sale, is unfinished.
    pub fn remember(&mut self, key: Key, first: Remembered, taken_by: Option<Id>) {
        self.keys.push((key, first, taken_by));
    }

    pub fn add_order(&mut self, order: Order) {
        self.record(Event::of_order(&order, order.created_at));
        self.news.orders.insert(order.id.clone(), order.clone());
        self.new_orders.push(order);
    }

    pub fn record(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn tell(&mut self, subject: Subject, auction: &Auction) {
        self.news.tell(subject, auction);
    }

    /// Keys come first and in order: a twin then waits before it holds anything, and two batches cannot deadlock.
    fn into_statements(mut self, has_webhooks: bool) -> (Vec<Sql>, Option<(Id, Sql)>, News) {
        self.keys.sort_unstable_by_key(|(key, ..)| *key);
        let mut statements = Vec::new();
        statements.extend(unless_empty(&self.keys, keys::insert));
        statements.extend(unless_empty(&self.auctions, auctions::update));
        statements.extend(unless_empty(&self.bidders, bidders::insert));
        statements.extend(bidders::index_crowds(&self.bidders));
        statements.extend(unless_empty(&self.bids, bids::insert));
        statements.extend(unless_empty(&self.new_orders, orders::insert));
        statements.extend(unless_empty(&self.events, audit::insert));
        statements.append(&mut self.statements);
        if has_webhooks {
            self.events.splice(..0, self.bids.iter().flat_map(Event::of_bid));
            statements.extend(self.events.chunks(EVENTS_A_WEBHOOK_ROW).map(audit::queue_for_webhooks));
        }
        (statements, self.stock, self.news)
    }
}

fn unless_empty<T>(rows: &[T], statement: fn(&[T]) -> Sql) -> Option<Sql> {
    (!rows.is_empty()).then(|| statement(rows))
}

impl Transaction {
    /// Writes and commits in one round trip, then hands the news to the publisher.
    pub async fn commit(self, changes: Changes) -> Result<(), StoreError> {
        self.connection.finish(Vec::new(), changes, self.has_webhooks).await
    }

    /// Writes everything that a commit would, and rolls it back.
    pub async fn rehearse(mut self, changes: Changes) -> Result<(), StoreError> {
        let (mut flight, _, news) = changes.into_statements(self.has_webhooks);
        flight.extend(outbox::entry_for(&news, None).into_iter().chain([sql!("ROLLBACK")]));
        self.pipeline(&flight).await?;
        self.connection.in_transaction = false;
        Ok(())
    }
}

impl Connection {
    /// A whole transaction in one round trip, so it holds no lock while a message travels. It waits only briefly
    /// for one.
    pub async fn commit_at_once(self, changes: Changes) -> Result<(), StoreError> {
        self.finish(Lock::Briefly.begin(), changes, true).await
    }

    async fn finish(mut self, mut flight: Vec<Sql>, changes: Changes, has_webhooks: bool) -> Result<(), StoreError> {
        let (statements, stock, mut news) = changes.into_statements(has_webhooks);
        let (sale, change_stock) = stock.unzip();
        flight.extend(statements);
        let entry = outbox::entry_for(&news, sale);
        let (outbox_at, stock_at) = (entry.is_some().then_some(flight.len()), change_stock.is_some());
        flight.extend(entry.into_iter().chain(change_stock).chain([sql!("COMMIT")]));

        self.in_transaction = true;
        let results = self.pipeline(&flight).await?;
        self.in_transaction = false;

        news.outbox_ids.extend(outbox_at.map(|at| results[at][0].field::<i64>("id")));
        if stock_at {
            let sales = readable(&results[results.len() - 2], sales::read);
            news.sales.extend(sales.iter().map(|sale| (sale.id.clone(), sale.state())));
        }
        self.mailbox.post(news);
        Ok(())
    }
}
