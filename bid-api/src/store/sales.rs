//! The `sales` table.

use outcry_shared::wire::Id;
use tokio_postgres::Row;

use super::{
    Changes, Connection, StoreError,
    sql::{Fields, sql},
};
use crate::rules::sale::{Sale, SaleTerms};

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
        self.news.sales.insert(sale.id.clone(), sale.state());
    }
}

impl Connection {
    pub async fn sales(&self, ids: Vec<Id>) -> Result<Vec<Sale>, StoreError> {
        self.all(sql!("SELECT * FROM sales WHERE id = ANY($1)", ids), read).await
    }
}
