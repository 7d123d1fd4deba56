//! The `sales` table.

use outcry_shared::wire::{Id, Timestamp};
use tokio_postgres::Row;

use super::{
    Changes, Connection, StoreError, Transaction,
    sql::{Fields, sql},
};
use crate::rules::{
    order::Order,
    sale::{Sale, SaleTerms},
};

pub(super) fn read(row: &Row) -> Sale {
    let terms = SaleTerms {
        seller: row.field("seller"),
        title: row.field("title"),
        currency: row.field("currency"),
        price: row.field("price"),
        initial_stock: row.field("initial_stock"),
        per_buyer: row.field("per_buyer"),
        hold_seconds: row.field("hold_seconds"),
        charge: row.field("charge"),
        starts_at: row.field("starts_at"),
        ends_at: row.field("ends_at"),
    };
    Sale {
        id: row.field("id"),
        terms,
        version: row.field("version"),
        status: row.field("status"),
        stock: row.field("stock"),
    }
}

impl Changes {
    /// Writes the status and version of a sale that this transaction has locked.
    pub fn update_sale(&mut self, sale: &Sale) {
        let update = "UPDATE sales SET status = $2, version = $3 WHERE id = $1";
        self.statements.push(sql!(update, sale.id, sale.status, sale.version));
        self.announce_sale(sale);
    }

    pub fn announce_sale(&mut self, sale: &Sale) {
        self.news.sales.insert(sale.id.clone(), sale.state());
    }

    /// Fails the commit with [`StoreError::Refused`] unless the stock, the buyer's limit and the clock allow it.
    pub fn take_units(&mut self, sale: &Id, order: &Order) {
        let take = sql!("SELECT * FROM take_units($1, $2, $3)", *sale, order.buyer, order.quantity);
        self.stock = Some((sale.clone(), take));
    }

    pub fn release_units(&mut self, sale: &Id, units: u64) {
        let release = "UPDATE sales SET stock = stock + $2, version = version + 1 WHERE id = $1 RETURNING *";
        self.stock = Some((sale.clone(), sql!(release, *sale, units)));
    }
}

impl Transaction {
    /// Says whether the id was free.
    pub async fn insert_sale(&self, sale: &Sale) -> Result<bool, StoreError> {
        let terms = &sale.terms;
        let insert =
            sql!(
            "INSERT INTO sales (id, version, status, seller, title, currency, price, stock, initial_stock, per_buyer,
                 hold_seconds, charge, starts_at, ends_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $9, $10, $11, $12, $13) ON CONFLICT DO NOTHING RETURNING id",
            sale.id, sale.version, sale.status, terms.seller, terms.title, terms.currency, terms.price,
            terms.initial_stock, terms.per_buyer, terms.hold_seconds, terms.charge, terms.starts_at, terms.ends_at
        );
        Ok(!self.rows(insert).await?.is_empty())
    }
}

impl Connection {
    pub async fn sales(&self, ids: Vec<Id>) -> Result<Vec<Sale>, StoreError> {
        self.all(sql!("SELECT * FROM sales WHERE id = ANY($1)", ids), read).await
    }

    /// With the database's clock.
    pub async fn sale(&self, id: &Id) -> Result<Option<(Sale, Timestamp)>, StoreError> {
        self.first(sql!("SELECT *, now() FROM sales WHERE id = $1", *id), |row| (read(row), row.field("now"))).await
    }

    pub async fn lock_sale(self, id: &Id) -> Result<(Transaction, Option<Sale>), StoreError> {
        let (transaction, [rows]) =
            self.begin_with([sql!("SELECT * FROM sales WHERE id = $1 FOR UPDATE", *id)]).await?;
        Ok((transaction, rows.first().map(read)))
    }

    /// Sales that have opened or been cancelled, until an hour after their end.
    pub async fn active_sales(&self) -> Result<Vec<Id>, StoreError> {
        let select = "SELECT id FROM sales WHERE status IN ('open', 'ended', 'cancelled')
            AND ends_at > now() - interval '1 hour'";
        self.all(sql!(select), |row| row.field("id")).await
    }

    /// A sale with its held and its confirmed units, all as of one moment.
    pub async fn count_units(&self, id: &Id) -> Result<Option<(Sale, u64, u64)>, StoreError> {
        let count = sql!(
            "SELECT sales.*, held, confirmed FROM sales, (
                 SELECT coalesce(sum(quantity) FILTER (WHERE status = 'confirmed'), 0)::bigint AS confirmed,
                     coalesce(sum(quantity) FILTER (
                         WHERE status IN ('pending', 'awaiting_payment', 'needs_reconciliation')), 0)::bigint AS held
                 FROM orders WHERE sale_id = $1
             ) AS units WHERE id = $1",
            *id
        );
        self.first(count, |row| (read(row), row.field("held"), row.field("confirmed"))).await
    }
}
