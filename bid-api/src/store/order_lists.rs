//! Lists of orders, in the order of their creation.

use outcry_shared::wire::{Id, Kind};

use super::{
    Connection, Direction, Page, Paging, StoreError, orders,
    sql::{Fields, Sql, sql},
    unreadable::read_or_report,
};
use crate::rules::{
    caller::Subject,
    order::{Order, OrderStatus},
};

#[derive(Default)]
pub struct OrderFilter {
    pub id: Option<Id>,
    pub kind: Option<Kind>,
    pub sale: Option<Id>,
    pub group: Option<Id>,
    pub buyer: Option<Subject>,
    pub statuses: Option<Vec<OrderStatus>>,
}

/// Whose orders the caller may see.
#[derive(Clone)]
pub enum Party {
    Everyone,
    Buyer(Subject),
    Seller(Subject),
}

impl OrderFilter {
    /// The narrowest condition chooses the index. `IS TRUE` keeps the others from doing so.
    fn select(&self, party: &Party, paging: Paging<u64>, direction: Direction) -> Sql {
        let text = |id: &Option<Id>| id.as_ref().map(|id| Subject::from(id.as_str()));
        let (buyer, seller) = match party.clone() {
            Party::Everyone => (None, None),
            Party::Buyer(buyer) => (Some(buyer), None),
            Party::Seller(seller) => (None, Some(seller)),
        };
        let conditions = [
            ("id", text(&self.id)),
            ("buyer", buyer),
            ("buyer", self.buyer.clone()),
            ("group_id", text(&self.group)),
            ("sale_id", text(&self.sale)),
            ("seller", seller),
        ];
        let statuses = self.statuses.as_deref().unwrap_or(&OrderStatus::ALL);
        let unsettled_only = !statuses.iter().any(|status| status.is_settled());
        let leading =
            conditions.iter().position(|(column, value)| value.is_some() && !(unsettled_only && *column == "seller"));
        let (open, close) = match leading {
            Some(_) => ("SELECT * FROM orders WHERE (status = ANY($3)) IS TRUE", ""),
            None => (
                "SELECT found.* FROM unnest($3::text[]) AS wanted, LATERAL (SELECT * FROM orders WHERE status = wanted",
                ") AS found ORDER BY no {ASC} LIMIT $2",
            ),
        };
        // The primary key does not end in `no`, which must not tempt the planner away from it.
        let no = if leading.is_some_and(|at| conditions[at].0 == "id") { "no + 0" } else { "no" };
        let mut select = sql!(open, paging.after.unwrap_or(direction.start()), paging.fetch(), statuses.to_vec());
        for (at, (column, value)) in conditions.iter().enumerate() {
            let muted = if leading == Some(at) { "" } else { " IS TRUE" };
            select = select.append_if(&format!(" AND ({column} = $?){muted}"), value);
        }
        let of_auction = self.kind.map(|kind| kind == Kind::Auction);
        select = select.append_if(" AND ((sale_id IS NULL) = $?) IS TRUE", &of_auction);
        select.append(&direction.spell(&format!(" AND {no} {{>}} $1 ORDER BY {no} {{ASC}} LIMIT $2{close}")))
    }
}

impl Connection {
    pub async fn list_orders(
        &self,
        filter: &OrderFilter,
        parties: &[Party],
        paging: Paging<u64>,
        direction: Direction,
    ) -> Result<Page<Order, u64>, StoreError> {
        let selects: Vec<_> = parties.iter().map(|party| filter.select(party, paging, direction)).collect();
        let results = self.pipeline(&selects).await?;
        let page = paging.select(results.iter().flatten().map(|row| (row.field("no"), row)).collect(), direction);
        Ok(page.filter_map(|row| read_or_report(row, orders::read)))
    }
}
