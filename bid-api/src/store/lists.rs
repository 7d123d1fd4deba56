//! Lists of auctions and sales, soonest end first.

use outcry_shared::wire::{AuctionStatus, Id, SaleStatus, Timestamp};
use tokio_postgres::Row;

use super::{
    Connection, Page, Paging, Pair, StoreError, auctions, sales,
    sql::{Fields, Sql, sql},
    unreadable::{Read, read_or_report},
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

/// The rows of one stored status that an index gives in order: all of them, or those on one side of the clock.
#[derive(Clone, Copy)]
struct Range {
    stored: &'static str,
    /// `None` for a finished status.
    has_ended: Option<bool>,
}

impl Table {
    fn ranges(&self, shows: impl Fn(&str) -> bool) -> Vec<Range> {
        let unfinished = ["scheduled", "open"].into_iter().flat_map(|stored| {
            let range = |has_ended| Range { stored, has_ended: Some(has_ended) };
            [shows(stored).then(|| range(false)), shows(self.overdue).then(|| range(true))]
        });
        let finished = self.finished.iter().filter(|stored| shows(stored));
        unfinished.flatten().chain(finished.map(|&stored| Range { stored, has_ended: None })).collect()
    }

    /// Each filter has an index that gives its rows in order, so the length of the table does not matter.
    fn select(&self, filter: &Filter<impl serde::Serialize>, paging: Paging<Pair>) -> Sql {
        let Self { select, overdue, .. } = self;
        let shown: Option<Vec<String>> = filter.statuses.as_ref().map(|list| list.iter().map(json_name).collect());
        let shows = |status: &str| shown.as_ref().is_none_or(|shown| shown.iter().any(|shown| shown == status));
        let after = paging.after.unwrap_or_default();
        let is_shown = format!(
            "($3::text[] IS NULL OR CASE
                 WHEN status NOT IN ('scheduled', 'open') THEN status WHEN ends_at <= now() THEN '{overdue}'
                 WHEN status = 'scheduled' AND starts_at > now() THEN status ELSE 'open' END = ANY($3))"
        );
        let (wanted, order) = (format!("(ends_at, no) > ($1, $2) AND {is_shown}"), "ORDER BY ends_at, no LIMIT $4");
        let bound = |text: String| sql!(text, after.time(), after.1, shown, paging.fetch());
        if let Some(ids) = &filter.ids {
            let text = format!("SELECT *, now() FROM ({select} WHERE id = ANY($5) OFFSET 0) AS named WHERE {wanted}");
            return bound(text).bind(ids).append_if(" AND group_id = $?", &filter.group).append(&format!(" {order}"));
        }

        let (in_group, status) = match filter.group {
            Some(_) => ("group_id = $8", "status COLLATE \"POSIX\""),
            None => ("true", "status"),
        };
        // The second half finds rows that read `open` and that the closer has yet to open. They are few, and the
        // first half would read every scheduled row to find them.
        let text = format!(
            "SELECT found.*, now() FROM unnest($5::text[], $6::boolean[]) AS range (stored, has_ended), LATERAL (
                 {select} WHERE {in_group} AND {status} = stored AND {is_shown}
                     AND (ends_at, no) > (
                         CASE WHEN NOT has_ended AND $1 <= now() THEN now() ELSE $1 END,
                         CASE WHEN NOT has_ended AND $1 <= now() THEN 9223372036854775807 ELSE $2::bigint END
                     ) AND ends_at <= CASE WHEN has_ended THEN now() ELSE 'infinity' END {order}
             ) AS found
             UNION ALL
             SELECT *, now() FROM (
                 {select} WHERE $7 AND status = 'scheduled' AND starts_at <= now() ORDER BY starts_at OFFSET 0
             ) AS started WHERE {in_group} AND ends_at > now() AND {wanted}
             {order}"
        );
        let ranges = self.ranges(shows);
        bound(text)
            .column(&ranges, |range| range.stored.to_owned())
            .column(&ranges, |range| range.has_ended)
            .bind(&(shows("open") && !shows("scheduled")))
            .append_if("", &filter.group)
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

    /// The auctions that someone has bid on, by the end that each had at their first bid, latest first. So the
    /// unfinished ones lead, and a lot that is extended between two pages keeps its place.
    pub async fn lots_bid_on(
        &self,
        buyer: &Subject,
        ids: Option<Vec<Id>>,
        paging: Paging<Pair>,
    ) -> Listed<(Lot, Alias)> {
        let after = paging.after.unwrap_or(Pair(u64::MAX, u64::MAX));
        let own = match ids {
            Some(_) => {
                "unnest($5::text[]) AS named, LATERAL (
                     SELECT * FROM bidders WHERE auction_id = named AND buyer = $1 LIMIT 1
                 ) AS bidder WHERE"
            }
            None => "bidders WHERE buyer COLLATE \"POSIX\" = $1 AND",
        };
        let order = "ORDER BY lot_end DESC, lot_no DESC";
        let text = format!(
            "SELECT lot.*, alias, lot_end, lot_no, now() FROM (
                 SELECT * FROM {own} (lot_end, lot_no) < ($2, $3) {order} LIMIT $4
             ) AS own, LATERAL (SELECT * FROM auctions WHERE id = auction_id LIMIT 1) AS lot {order}"
        );
        let select = sql!(text, *buyer, after.time(), after.1, paging.fetch()).append_if("", &ids);
        let read = |row: &Row| Ok((auctions::read_lot(row)?, row.try_field("alias")?));
        self.list_by(["lot_end", "lot_no"], select, paging, read).await
    }

    async fn list<T>(&self, select: Sql, paging: Paging<Pair>, read: Read<T>) -> Listed<T> {
        self.list_by(["ends_at", "no"], select, paging, read).await
    }

    async fn list_by<T>(&self, place: [&str; 2], select: Sql, paging: Paging<Pair>, read: Read<T>) -> Listed<T> {
        let rows = self.rows(select).await?;
        let now = rows.first().map_or(Timestamp::MAX, |row| row.field("now"));
        let page = paging.cut(rows.iter().map(|row| (Pair::by_end(row, place), row)).collect());
        Ok((page.filter_map(|row| read_or_report(row, read)), now))
    }
}
