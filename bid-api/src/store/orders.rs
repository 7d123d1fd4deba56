//! The `orders` table.

use std::time::Duration;

use outcry_shared::wire::Id;
use tokio_postgres::Row;

use super::{
    Changes, Connection, PaymentMethod, StoreError, Transaction, buyers,
    sql::{Fields, Sql, sql},
};
use crate::rules::order::Order;

/// How long an order stays with a worker that has stopped renewing its lease.
pub const LEASE: Duration = Duration::from_secs(15);

/// A flash sale's orders have their own queue, so that their holds do not run out behind a catalogue's charges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Sales,
    Auctions,
}

pub(super) fn read(row: &Row) -> Order {
    Order {
        id: row.field("id"),
        version: row.field("version"),
        auction: row.field("auction_id"),
        sale: row.field("sale_id"),
        group: row.field("group_id"),
        buyer: row.field("buyer"),
        seller: row.field("seller"),
        amount: row.field("amount"),
        currency: row.field("currency"),
        quantity: row.field("quantity"),
        status: row.field("status"),
        reason: row.field("reason"),
        payment_intent: row.field("payment_intent"),
        created_at: row.field("created_at"),
        hold_until: row.field("hold_until"),
        due_at: row.field("due_at"),
        attempt: row.field("attempt"),
    }
}

pub(super) fn insert(orders: &[Order]) -> Sql {
    sql!(
        "INSERT INTO orders (id, version, auction_id, sale_id, group_id, buyer, seller, amount, currency, quantity,
             status, reason, created_at, hold_until, due_at)
         SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[],
             $8::bigint[], $9::text[], $10::bigint[], $11::text[], $12::text[], $13::timestamptz[],
             $14::timestamptz[], $15::timestamptz[])"
    )
    .column(orders, |order| order.id.clone())
    .column(orders, |order| order.version)
    .column(orders, |order| order.auction.clone())
    .column(orders, |order| order.sale.clone())
    .column(orders, |order| order.group.clone())
    .column(orders, |order| order.buyer.clone())
    .column(orders, |order| order.seller.clone())
    .column(orders, |order| order.amount)
    .column(orders, |order| order.currency)
    .column(orders, |order| order.quantity)
    .column(orders, |order| order.status)
    .column(orders, |order| order.reason.clone())
    .column(orders, |order| order.created_at)
    .column(orders, |order| order.hold_until)
    .column(orders, |order| order.due_at)
    // A close that runs twice finds its order there. A purchase that does must fail, or it would take units again.
    .append(if orders.iter().all(|order| order.auction.is_some()) { " ON CONFLICT (id) DO NOTHING" } else { "" })
}

impl Changes {
    /// Writes an order that this transaction has locked.
    pub fn update_order(&mut self, order: &Order, read_version: u64) {
        self.statements.push(sql!(
            "UPDATE orders SET version = $2, status = $3, reason = $4, payment_intent = $5, due_at = $6, attempt = $7
             WHERE id = $1",
            order.id,
            order.version,
            order.status,
            order.reason,
            order.payment_intent,
            order.due_at,
            order.attempt
        ));
        if order.version != read_version {
            self.news.orders.insert(order.id.clone(), order.clone());
        }
    }
}

impl Connection {
    pub async fn orders(&self, ids: Vec<Id>) -> Result<Vec<Order>, StoreError> {
        self.all(sql!("SELECT * FROM orders WHERE id = ANY($1)", ids), read).await
    }

    /// Those of these orders that Outcry has done what it can to charge.
    pub async fn orders_past_charging(&self, ids: Vec<Id>) -> Result<Vec<Order>, StoreError> {
        let select = "SELECT * FROM orders WHERE id = ANY($1) AND status NOT IN ('pending', 'needs_reconciliation')";
        self.all(sql!(select, ids), read).await
    }

    pub async fn lock_order(self, id: &Id) -> Result<(Transaction, Option<Order>), StoreError> {
        let (transaction, [rows]) =
            self.begin_with([sql!("SELECT * FROM orders WHERE id = $1 FOR UPDATE", *id)]).await?;
        Ok((transaction, rows.first().map(read)))
    }

    /// Leases due orders, each with its buyer's payment method. No lock outlives the statement.
    pub async fn lease_orders(
        &self,
        queue: Queue,
        limit: usize,
    ) -> Result<Vec<(Order, Option<PaymentMethod>)>, StoreError> {
        let lease = sql!(
            "WITH leased AS (
                 UPDATE orders SET attempt = attempt + 1, due_at = now() + make_interval(secs => $3::bigint)
                 WHERE id = ANY(ARRAY(
                     SELECT id FROM orders WHERE (sale_id IS NULL) = $1 AND due_at <= now()
                     ORDER BY (sale_id IS NULL), due_at LIMIT $2 FOR UPDATE SKIP LOCKED
                 )) RETURNING *
             )
             SELECT leased.*, customer, payment_method FROM leased LEFT JOIN LATERAL (
                 SELECT * FROM payment_methods WHERE buyer = leased.buyer LIMIT 1
             ) AS stored ON true",
            queue == Queue::Auctions,
            limit as u64,
            LEASE.as_secs()
        );
        self.all(lease, |row| (read(row), buyers::read_payment_method(row))).await
    }

    /// Does nothing once the order has been concluded or taken over.
    pub async fn renew_lease(&self, order: &Id, attempt: u32) -> Result<(), StoreError> {
        let renew = "UPDATE orders SET due_at = now() + make_interval(secs => $3::bigint)
            WHERE id = $1 AND attempt = $2 AND (status IN ('pending', 'needs_reconciliation')) IS TRUE";
        self.rows(sql!(renew, *order, attempt, LEASE.as_secs())).await.map(drop)
    }

    /// Stores the intent only if the lease still holds and none is stored, and says whether it did.
    pub async fn store_intent(&self, leased: &Order, intent: &str) -> Result<bool, StoreError> {
        let store = "UPDATE orders SET payment_intent = $3
            WHERE id = $1 AND attempt = $2 AND (payment_intent IS NULL AND status = 'pending') IS TRUE RETURNING id";
        Ok(!self.rows(sql!(store, leased.id, leased.attempt, intent.to_owned())).await?.is_empty())
    }
}
