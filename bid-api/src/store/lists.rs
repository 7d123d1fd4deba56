//! Lists of auctions and sales, soonest end first.

use outcry_shared::wire::{AuctionStatus, Id, SaleStatus, Timestamp};
use tokio_postgres::Row;

use super::{
    Connection, Page, Paging, Pair, StoreError, auctions, sales,
    sql::{Fields, Sql, sql},
};
use crate::rules::{
    auction::{Alias, Auction, Lot},
    caller::Subject,
    sale::Sale,
    spelling::json_name,
};

/// Statuses are by the clock, as reads show them.
pub struct Filter<S> {
    pub ids: Option<Vec<Id>>,
    pub group: Option<Id>,
    pub statuses: Option<Vec<S>>,
}

impl<S> Filter<S> {
    pub fn by_status(statuses: Vec<S>) -> Self {
        Self { ids: None, group: None, statuses: Some(statuses) }
    }
}

/// A page, and the database's clock when it was read.
type Listed<T> = Result<(Page<T, Pair>, Timestamp), StoreError>;

/// What differs between the lists.
struct Table {
    /// The columns and the table.
    select: &'static str,
    /// What reads show for a row that is past its end and not yet closed.
    overdue: &'static str,
    finished: &'static [&'static str],
}

const AUCTIONS: Table = Table {
    select: auctions::SELECT,
    overdue: "closing",
    finished: &["sold", "reserve_not_met", "no_bids", "cancelled"],
};
const LOTS: Table = Table { select: "SELECT * FROM auctions", ..AUCTIONS };
const SALES: Table = Table { select: "SELECT * FROM sales", overdue: "ended", finished: &["ended", "cancelled"] };

impl Table {
    /// Each filter has an index that gives its rows in order, so the length of the table does not matter.
    fn select(&self, filter: &Filter<impl serde::Serialize>, paging: Paging<Pair>) -> Sql {
        let Self { select, overdue, finished } = self;
        let shown: Option<Vec<String>> = filter.statuses.as_ref().map(|list| list.iter().map(json_name).collect());
        let after = paging.after.unwrap_or_default();
        let wanted = format!(
            "(ends_at, no) > ($1, $2) AND ($3::text[] IS NULL OR CASE
                 WHEN status NOT IN ('scheduled', 'open') THEN status WHEN ends_at <= now() THEN '{overdue}'
                 WHEN status = 'scheduled' AND starts_at > now() THEN status ELSE 'open' END = ANY($3))"
        );
        let order = "ORDER BY ends_at, no LIMIT $4";
        let bound = |text: String| sql!(text, after.time(), after.1, shown, paging.fetch());
        match (&filter.ids, &filter.group) {
            (Some(ids), group) => {
                bound(format!("SELECT *, now() FROM ({select} WHERE id = ANY($5) OFFSET 0) AS named WHERE {wanted}"))
                    .bind(ids)
                    .append_if(" AND group_id = $?", group)
                    .append(&format!(" {order}"))
            }
            (None, Some(group)) => bound(format!(
                "SELECT *, now() FROM ({select} WHERE group_id = $5 AND {wanted} {order}) AS found {order}"
            ))
            .bind(group),
            (None, None) => {
                let may_show = |stored: &&str| {
                    let by_clock = ["scheduled", "open", overdue];
                    let shows = if finished.contains(stored) { std::slice::from_ref(stored) } else { &by_clock };
                    shown.as_ref().is_none_or(|shown| shown.iter().any(|status| shows.contains(&status.as_str())))
                };
                let stored = ["scheduled", "open"].iter().chain(*finished).filter(|stored| may_show(stored));
                bound(format!(
                    "SELECT found.*, now() FROM unnest($5::text[]) AS stored, LATERAL (
                         {select} WHERE status = stored AND {wanted} {order}
                     ) AS found {order}"
                ))
                .column(stored, |status| (*status).to_owned())
            }
        }
    }
}

impl Connection {
    pub async fn list_lots(&self, filter: &Filter<AuctionStatus>, paging: Paging<Pair>) -> Listed<Lot> {
        self.list(LOTS.select(filter, paging), paging, auctions::read_lot).await
    }

    /// Without their descriptions, which may be forty times the size of a state.
    pub async fn list_auctions(&self, filter: &Filter<AuctionStatus>, paging: Paging<Pair>) -> Listed<Auction> {
        self.list(AUCTIONS.select(filter, paging), paging, auctions::read).await
    }

    pub async fn list_sales(&self, filter: &Filter<SaleStatus>, paging: Paging<Pair>) -> Listed<Sale> {
        self.list(SALES.select(filter, paging), paging, sales::read).await
    }

    /// The auctions that someone has bid on, latest end first, so that the unfinished ones lead.
    pub async fn lots_bid_on(
        &self,
        buyer: &Subject,
        ids: Option<Vec<Id>>,
        paging: Paging<Pair>,
    ) -> Listed<(Lot, Alias)> {
        let after = paging.after.unwrap_or(Pair(u64::MAX, u64::MAX));
        let select = sql!(
            "SELECT lot.*, alias, now()
             FROM bidders, LATERAL (SELECT * FROM auctions WHERE id = auction_id LIMIT 1) AS lot
             WHERE buyer COLLATE \"POSIX\" = $1 AND (ends_at, no) < ($2, $3)",
            *buyer,
            after.time(),
            after.1,
            paging.fetch()
        );
        let select =
            select.append_if(" AND auction_id = ANY($?)", &ids).append(" ORDER BY ends_at DESC, no DESC LIMIT $4");
        self.list(select, paging, |row| (auctions::read_lot(row), row.field("alias"))).await
    }

    async fn list<T>(&self, select: Sql, paging: Paging<Pair>, read: fn(&Row) -> T) -> Listed<T> {
        let rows = self.rows(select).await?;
        let now = rows.first().map_or(Timestamp::MAX, |row| row.field("now"));
        Ok((paging.cut(rows.iter().map(|row| (Pair::by_end(row), read(row))).collect()), now))
    }
}
