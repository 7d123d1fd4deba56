//! The `sales` table.

use outcry_shared::wire::{Id, Timestamp};
use tokio_postgres::Row;

use super::{
    Changes, Connection, StoreError, Transaction,
    sql::{Fields, sql},
    unreadable::readable,
};
use crate::rules::{
    order::{Order, OrderStatus},
    sale::{Sale, SaleTerms},
};

pub(super) fn read(row: &Row) -> Result<Sale, StoreError> {
    let terms = SaleTerms {
        seller: row.try_field("seller")?,
        title: row.try_field("title")?,
        currency: row.try_field("currency")?,
        price: row.try_field("price")?,
        initial_stock: row.try_field("initial_stock")?,
        per_buyer: row.try_field("per_buyer")?,
        hold_seconds: row.try_field("hold_seconds")?,
        charge: row.try_field("charge")?,
        starts_at: row.try_field("starts_at")?,
        ends_at: row.try_field("ends_at")?,
    };
    Ok(Sale {
        id: row.try_field("id")?,
        terms,
        version: row.try_field("version")?,
        status: row.try_field("status")?,
        stock: row.try_field("stock")?,
    })
}

fn needs_card(order: &Order) -> bool {
    order.status == OrderStatus::Pending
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

    /// Fails the commit with [`StoreError::Refused`] if [`Connection::purchase_obstacle`] finds one.
    pub fn take_units(&mut self, sale: &Id, order: &Order) {
        let take =
            sql!("SELECT * FROM take_units($1, $2, $3, $4)", *sale, order.buyer, order.quantity, needs_card(order));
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
        Ok(readable(&self.rows(sql!("SELECT * FROM sales WHERE id = ANY($1)", ids)).await?, read))
    }

    /// With the database's clock.
    pub async fn sale(&self, id: &Id) -> Result<Option<(Sale, Timestamp)>, StoreError> {
        let select = sql!("SELECT *, now() FROM sales WHERE id = $1", *id);
        self.first(select, |row| Ok((read(row)?, row.field("now")))).await?.transpose()
    }

    pub async fn lock_sale(self, id: &Id) -> Result<(Transaction, Option<Sale>), StoreError> {
        let (transaction, [rows]) =
            self.begin_with([sql!("SELECT * FROM sales WHERE id = $1 FOR UPDATE", *id)]).await?;
        Ok((transaction, rows.first().map(read).transpose()?))
    }

    /// Why the order would be refused, without a lock: a cause from the schema's function of this name, or
    /// `queue_full` if `max_queued` of the sale's orders wait for their charge.
    pub async fn purchase_obstacle(&self, order: &Order, max_queued: u32) -> Result<Option<String>, StoreError> {
        let ask = sql!(
            "SELECT coalesce(purchase_obstacle(sales, $2, $3, 0, $4), (
                 SELECT 'queue_full' FROM orders
                 WHERE sale_id COLLATE \"POSIX\" = $1 AND status COLLATE \"POSIX\" = 'pending' OFFSET $5 LIMIT 1
             )) AS obstacle FROM sales WHERE id = $1",
            order.sale,
            order.buyer,
            order.quantity,
            needs_card(order),
            u64::from(max_queued) - 1
        );
        Ok(self.first(ask, |row| row.field("obstacle")).await?.flatten())
    }

    /// Sales that are open or ended within the hour. If there are more than `limit`, each call draws others.
    pub async fn active_sales(&self, limit: u64) -> Result<Vec<Id>, StoreError> {
        let select = "SELECT id FROM sales WHERE status IN ('open', 'ended') AND ends_at > now() - interval '1 hour'
            ORDER BY status = 'ended', random() LIMIT $1";
        Ok(readable(&self.rows(sql!(select, limit)).await?, |row| row.try_field("id")))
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
        self.first(count, |row| Ok((read(row)?, row.field("held"), row.field("confirmed")))).await?.transpose()
    }
}
