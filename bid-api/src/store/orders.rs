//! The `orders` table.

use outcry_shared::wire::Id;
use tokio_postgres::Row;

use super::{
    Connection, StoreError,
    sql::{Fields, Sql, sql},
};
use crate::rules::order::Order;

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
}

impl Connection {
    pub async fn orders(&self, ids: Vec<Id>) -> Result<Vec<Order>, StoreError> {
        self.all(sql!("SELECT * FROM orders WHERE id = ANY($1)", ids), read).await
    }
}
