//! What is stored about a buyer: blocks, and a payment method.

use outcry_shared::wire::Timestamp;
use serde::{Deserialize, Serialize};
use tokio_postgres::Row;
use utoipa::ToSchema;

use super::{
    Changes, Connection, Page, Paging, StoreError, Transaction,
    sql::{Fields, sql},
};
use crate::rules::caller::Subject;

#[derive(Clone, Serialize, ToSchema)]
pub struct Block {
    #[schema(value_type = String)]
    pub buyer: Subject,
    /// Null for an admin's block, which holds for every seller.
    #[schema(value_type = Option<String>)]
    pub seller: Option<Subject>,
    pub reason: Option<String>,
    pub at: Timestamp,
}

/// Stripe's ids for a customer and for a card that is attached to it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PaymentMethod {
    #[schema(pattern = "^[A-Za-z0-9_-]{1,255}$", examples("cus_123"))]
    pub customer: String,
    #[schema(pattern = "^[A-Za-z0-9_-]{1,255}$", examples("pm_123"))]
    pub payment_method: String,
}

pub(super) fn read_payment_method(row: &Row) -> Option<PaymentMethod> {
    Some(PaymentMethod { customer: row.field::<Option<_>>("customer")?, payment_method: row.field("payment_method") })
}

impl Changes {
    pub fn block(&mut self, block: &Block) {
        let insert = "INSERT INTO blocks (buyer, seller, reason, at) VALUES ($1, coalesce($2, ''), $3, $4)
            ON CONFLICT (buyer, seller) DO UPDATE SET reason = excluded.reason";
        self.statements.push(sql!(insert, block.buyer, block.seller, block.reason, block.at));
    }

    pub fn set_payment_method(&mut self, buyer: &Subject, method: Option<&PaymentMethod>) {
        let upsert = "INSERT INTO payment_methods (buyer, customer, payment_method) VALUES ($1, $2, $3)
            ON CONFLICT (buyer) DO UPDATE SET customer = excluded.customer, payment_method = excluded.payment_method";
        self.statements.push(match method {
            Some(method) => sql!(upsert, *buyer, method.customer, method.payment_method),
            None => sql!("DELETE FROM payment_methods WHERE buyer = $1", *buyer),
        });
    }
}

impl Transaction {
    /// Says whether there was such a block.
    pub async fn unblock(&self, buyer: &Subject, seller: &Option<Subject>) -> Result<bool, StoreError> {
        let delete = "DELETE FROM blocks WHERE buyer = $1 AND seller = coalesce($2, '') RETURNING no";
        Ok(!self.rows(sql!(delete, *buyer, *seller)).await?.is_empty())
    }
}

impl Connection {
    pub async fn payment_method(&self, buyer: &Subject) -> Result<Option<PaymentMethod>, StoreError> {
        let select = sql!("SELECT * FROM payment_methods WHERE buyer = $1", *buyer);
        Ok(self.first(select, read_payment_method).await?.flatten())
    }

    /// One seller's blocks, or everyone's.
    pub async fn blocks(&self, seller: Option<Subject>, paging: Paging<u64>) -> Result<Page<Block, u64>, StoreError> {
        let select = "SELECT no, buyer, nullif(seller, '') AS seller, reason, at FROM blocks WHERE no > $1";
        let select = sql!(select, paging.after.unwrap_or(0), paging.fetch())
            .append_if(" AND seller COLLATE \"POSIX\" = $?", &seller)
            .append(" ORDER BY no LIMIT $2");
        let read = |row: &Row| Block {
            buyer: row.field("buyer"),
            seller: row.field("seller"),
            reason: row.field("reason"),
            at: row.field("at"),
        };
        Ok(paging.cut(self.all(select, |row| (row.field("no"), read(row))).await?))
    }
}
