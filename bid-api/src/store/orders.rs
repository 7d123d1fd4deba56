//! The `orders` table.

use std::time::Duration;

use outcry_shared::wire::{Id, Timestamp};
use tokio_postgres::Row;

use super::{
    Changes, Connection, Lock, PaymentMethod, StoreError, Transaction, buyers,
    sql::{Fields, Sql, sql},
    unreadable::readable,
};
use crate::rules::order::{Order, OrderStatus};

/// How long an order stays with a worker that has stopped renewing its lease.
pub const LEASE: Duration = Duration::from_secs(15);

/// A flash sale's orders have their own queue, so that their holds do not run out behind a catalogue's charges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Sales,
    Auctions,
}

pub(super) fn read(row: &Row) -> Result<Order, StoreError> {
    Ok(Order {
        id: row.try_field("id")?,
        version: row.try_field("version")?,
        auction: row.try_field("auction_id")?,
        sale: row.try_field("sale_id")?,
        group: row.try_field("group_id")?,
        buyer: row.try_field("buyer")?,
        seller: row.try_field("seller")?,
        amount: row.try_field("amount")?,
        currency: row.try_field("currency")?,
        quantity: row.try_field("quantity")?,
        status: row.try_field("status")?,
        reason: row.try_field("reason")?,
        payment_intent: row.try_field("payment_intent")?,
        created_at: row.try_field("created_at")?,
        hold_until: row.try_field("hold_until")?,
        due_at: row.try_field("due_at")?,
        attempt: row.try_field("attempt")?,
    })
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
        Ok(readable(&self.rows(sql!("SELECT * FROM orders WHERE id = ANY($1)", ids)).await?, read))
    }

    /// Those of these orders that Outcry has done what it can to charge.
    pub async fn orders_past_charging(&self, ids: Vec<Id>) -> Result<Vec<Order>, StoreError> {
        let select = "SELECT * FROM orders WHERE id = ANY($1) AND status NOT IN ('pending', 'needs_reconciliation')";
        Ok(readable(&self.rows(sql!(select, ids)).await?, read))
    }

    /// The transaction waits only briefly for any lock.
    pub async fn lock_order(self, id: &Id) -> Result<(Transaction, Option<Order>), StoreError> {
        let lock = sql!("SELECT * FROM orders WHERE id = $1 FOR UPDATE", *id);
        let (transaction, [rows]) = self.begin_locking(Lock::Briefly, [lock]).await?;
        Ok((transaction, rows.first().map(read).transpose()?))
    }

    /// Leases due orders, each with its buyer's payment method. No lock outlives the statement. There are none
    /// while closing is held, or while the clock is far from the `expected` time and a hold is therefore on its way.
    pub async fn lease_orders(
        &self,
        queue: Queue,
        limit: usize,
        expected: Timestamp,
    ) -> Result<Vec<(Order, Option<PaymentMethod>)>, StoreError> {
        let lease = sql!(
            "WITH leased AS (
                 UPDATE orders SET attempt = attempt + 1, due_at = now() + make_interval(secs => $3::bigint)
                 WHERE id = ANY(ARRAY(
                     SELECT id FROM orders WHERE (sale_id IS NULL) = $1 AND due_at <= now()
                         AND (SELECT held_since FROM installation) IS NULL AND now() - interval '1 minute' < $4
                     ORDER BY (sale_id IS NULL), due_at LIMIT $2 FOR UPDATE SKIP LOCKED
                 )) RETURNING *
             )
             SELECT leased.*, customer, payment_method FROM leased LEFT JOIN LATERAL (
                 SELECT * FROM payment_methods WHERE buyer = leased.buyer LIMIT 1
             ) AS stored ON true",
            queue == Queue::Auctions,
            limit as u64,
            LEASE.as_secs(),
            expected
        );
        Ok(readable(&self.rows(lease).await?, |row| Ok((read(row)?, buyers::read_payment_method(row)))))
    }

    /// Gives every flash sale's unpaid order its whole time again, a batch at a time.
    pub async fn restart_order_holds(&self) -> Result<(), StoreError> {
        for status in [OrderStatus::Pending, OrderStatus::AwaitingPayment, OrderStatus::NeedsReconciliation] {
            let mut after = Some(0u64);
            while let Some(no) = after {
                let restart = sql!(
                    "WITH batch AS MATERIALIZED (
                         SELECT id, no FROM orders WHERE status = $1 AND no > $2
                         ORDER BY no LIMIT 5000 FOR UPDATE SKIP LOCKED
                     ), restarted AS (
                         UPDATE orders SET hold_until = greatest(hold_until, date_trunc('ms', now())
                             + (SELECT make_interval(secs => hold_seconds) FROM sales WHERE id = sale_id))
                         WHERE id = ANY(ARRAY(SELECT id FROM batch)) AND hold_until IS NOT NULL
                     ) SELECT max(no) AS last FROM batch",
                    status,
                    no
                );
                after = self.rows(restart).await?[0].field("last");
            }
        }
        Ok(())
    }

    /// Does nothing once the order has been concluded or taken over.
    pub async fn renew_lease(&self, order: &Id, attempt: u32) -> Result<(), StoreError> {
        let renew = "UPDATE orders SET due_at = now() + make_interval(secs => $3::bigint)
            WHERE id = $1 AND attempt = $2 AND (status IN ('pending', 'needs_reconciliation')) IS TRUE";
        self.rows(sql!(renew, *order, attempt, LEASE.as_secs())).await.map(drop)
    }

    /// Stores the intent only if the lease still holds, none is stored and closing is not held. Says whether it did.
    pub async fn store_intent(&self, leased: &Order, intent: &str) -> Result<bool, StoreError> {
        let store = "UPDATE orders SET payment_intent = $3
            WHERE id = $1 AND attempt = $2 AND (payment_intent IS NULL AND status = 'pending') IS TRUE
                AND (SELECT held_since FROM installation) IS NULL RETURNING id";
        Ok(!self.rows(sql!(store, leased.id, leased.attempt, intent.to_owned())).await?.is_empty())
    }
}
