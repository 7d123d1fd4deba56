//! The guarantee that every change reaches Redis. Rows are claimed with `SKIP LOCKED` and deleted, because a cursor
//! over their ids would pass a row that commits late.

use std::collections::BTreeSet;

use outcry_shared::wire::Id;

use super::{
    Changes, Connection, News, StoreError, Transaction,
    sql::{Fields, Sql, sql},
};

const ROWS_A_CLAIM: u64 = 10_000;
const IDS_A_ROW: usize = 1000;

/// What Redis may not have heard about.
#[derive(Default)]
pub struct Stale {
    pub auctions: BTreeSet<Id>,
    pub sales: BTreeSet<Id>,
    pub orders: BTreeSet<Id>,
}

impl Stale {
    pub fn is_empty(&self) -> bool {
        self.auctions.is_empty() && self.sales.is_empty() && self.orders.is_empty()
    }

    /// Takes as much as one row holds.
    pub fn split_off_row(&mut self) -> Self {
        let some = |ids: &mut BTreeSet<Id>| std::iter::from_fn(|| ids.pop_first()).take(IDS_A_ROW).collect();
        Self { auctions: some(&mut self.auctions), sales: some(&mut self.sales), orders: some(&mut self.orders) }
    }
}

fn insert<'a>(statement: Sql, ids: [impl IntoIterator<Item = &'a Id>; 3]) -> Sql {
    ids.into_iter().fold(statement, |statement, ids| statement.column(ids, Id::clone))
}

pub(super) fn entry_for(news: &News, sale: Option<Id>) -> Option<Sql> {
    let sales = news.sales.keys().chain(&sale).collect();
    let ids: [Vec<_>; 3] = [news.auctions.keys().collect(), sales, news.orders.keys().collect()];
    let entry = sql!("INSERT INTO outbox (auctions, sales, orders) VALUES ($1, $2, $3) RETURNING id");
    ids.iter().any(|ids| !ids.is_empty()).then(|| insert(entry, ids))
}

impl Changes {
    /// Puts back what could not be published. Each id is written once, so an outage of Redis leaves an outbox as
    /// large as the number of things that changed, however often they did.
    pub fn put_back(&mut self, stale: &Stale) {
        let overdue = sql!("INSERT INTO outbox (at, auctions, sales, orders) VALUES ('-infinity', $1, $2, $3)");
        self.statements.push(insert(overdue, [&stale.auctions, &stale.sales, &stale.orders]));
    }
}

impl Connection {
    /// Takes the rows that their writer has had a second to publish. Rolling back returns them.
    pub async fn claim_outbox(self) -> Result<(Transaction, Stale), StoreError> {
        let claim = sql!(
            "DELETE FROM outbox WHERE id = ANY(ARRAY(
                 SELECT id FROM outbox WHERE at < now() - interval '1 second'
                 ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED
             )) RETURNING auctions, sales, orders",
            ROWS_A_CLAIM
        );
        let (transaction, [rows]) = self.begin_with([claim]).await?;
        let ids = |column| rows.iter().flat_map(|row| row.field::<Vec<Id>>(column)).collect();
        Ok((transaction, Stale { auctions: ids("auctions"), sales: ids("sales"), orders: ids("orders") }))
    }

    /// Deletes rows whose news has reached Redis.
    pub async fn clear_outbox(&self, ids: Vec<i64>) -> Result<(), StoreError> {
        let clear = "DELETE FROM outbox WHERE id = ANY(ARRAY(
            SELECT id FROM outbox WHERE id = ANY($1) FOR UPDATE SKIP LOCKED))";
        self.rows(sql!(clear, ids)).await.map(drop)
    }

    /// What Postgres now holds of these.
    pub async fn current(&self, stale: &Stale) -> Result<News, StoreError> {
        let mut news = News::default();
        let ids = |ids: &BTreeSet<Id>| ids.iter().cloned().collect::<Vec<_>>();
        for auction in self.auctions(ids(&stale.auctions)).await? {
            news.auctions.insert(auction.id.clone(), auction.state());
        }
        for sale in self.sales(ids(&stale.sales)).await? {
            news.sales.insert(sale.id.clone(), sale.state());
        }
        news.orders.extend(self.orders(ids(&stale.orders)).await?.into_iter().map(|order| (order.id.clone(), order)));
        Ok(news)
    }
}
