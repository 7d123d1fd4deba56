//! The audit log. A bid's events are read off its row in `bids`; all others are rows of `audit_log`.

use outcry_shared::wire::{Item, Kind};
use serde_json::value::RawValue;
use tokio_postgres::Row;

use super::{
    Connection, Direction, Page, Paging, Pair, StoreError, bids,
    sql::{Fields, Sql, sql},
};
use crate::rules::event::{Event, EventType};

pub struct AuditFilter {
    pub item: Option<Item>,
    pub types: Vec<EventType>,
}

pub(super) fn insert(events: &[Event]) -> Sql {
    sql!(
        "INSERT INTO audit_log (type, at, item, actor, data)
         SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::text[], $5::text[])"
    )
    .column(events, |event| event.kind)
    .column(events, |event| event.at)
    .column(events, |event| event.item.as_ref().map(ToString::to_string))
    .column(events, |event| event.actor.clone())
    .column(events, |event| event.data.get().to_owned())
}

pub(super) fn queue_for_webhooks(events: &[Event]) -> Sql {
    sql!("INSERT INTO webhook_outbox (types, payloads) SELECT $1, $2 WHERE EXISTS (SELECT FROM webhook_endpoints)")
        .column(events, |event| event.kind)
        .column(events, |event| serde_json::to_string(&event.clone().into_payload()).expect("an event is plain data"))
}

fn read(row: &Row) -> Event {
    let data = RawValue::from_string(row.field("data")).expect("an event's data is JSON");
    Event { kind: row.field("type"), at: row.field("at"), item: None, actor: row.field("actor"), data }
}

impl AuditFilter {
    /// `IS TRUE` and `+ 0` keep a condition or an order from choosing the index.
    fn select_events(&self, direction: Direction) -> Sql {
        let text = match self.item {
            Some(_) => {
                "SELECT * FROM audit_log WHERE item = $4 AND entry {>}= $1 AND (type = ANY($3)) IS TRUE
                 ORDER BY entry {ASC} LIMIT $2"
            }
            None => {
                "SELECT found.* FROM unnest($3::text[]) AS wanted, LATERAL (
                     SELECT * FROM audit_log WHERE type = wanted AND entry {>}= $1 ORDER BY entry {ASC} LIMIT $2
                 ) AS found ORDER BY entry {ASC} LIMIT $2"
            }
        };
        sql!(direction.spell(text))
    }

    fn select_bids(&self, direction: Direction) -> Option<Sql> {
        let wants = |kind| self.types.contains(&kind);
        let makes_event = match (wants(EventType::BidOutbid), wants(EventType::AuctionExtended)) {
            _ if wants(EventType::BidPlaced) => "effect <> 'silent'",
            (true, true) => "(effect = 'led' AND rival IS NOT NULL OR extended_to IS NOT NULL)",
            (true, false) => "effect = 'led' AND rival IS NOT NULL",
            (false, true) => "extended_to IS NOT NULL",
            (false, false) => return None,
        };
        let rest = match &self.item {
            None => "AND entry {>}= $1 ORDER BY entry",
            Some(Item { kind: Kind::Auction, .. }) => "AND auction_id = $3 AND entry + 0 {>}= $1 ORDER BY entry + 0",
            Some(Item { kind: Kind::Sale, .. }) => return None,
        };
        Some(sql!(
            direction
                .spell(&format!("SELECT * FROM bids WHERE NOT replayed AND {makes_event} {rest} {{ASC}} LIMIT $2"))
        ))
    }
}

impl Connection {
    /// An event's place is its row's entry and its number within that row.
    pub async fn audit_log(
        &self,
        filter: &AuditFilter,
        paging: Paging<Pair>,
        direction: Direction,
    ) -> Result<Page<Event, Pair>, StoreError> {
        // The row that the cursor points into is read again, and may have no event left.
        let from = paging.after.map_or(direction.start(), |after| after.0);
        let page = |select: Sql| select.bind(&from).bind(&(paging.fetch() + 1));
        let item = filter.item.as_ref();
        let events =
            page(filter.select_events(direction)).bind(&filter.types).append_if("", &item.map(Item::to_string));
        let bids =
            filter.select_bids(direction).map(|bids| page(bids).append_if("", &item.map(|item| item.id.clone())));
        let results = self.pipeline(&[events].into_iter().chain(bids).collect::<Vec<_>>()).await?;

        let mut found: Vec<_> = results[0].iter().map(|row| (Pair(row.field("entry"), 0), read(row))).collect();
        for row in results[1..].iter().flatten() {
            let events =
                (0..).zip(Event::of_bid(&bids::read(row))).filter(|(_, event)| filter.types.contains(&event.kind));
            found.extend(events.map(|(number, event)| (Pair(row.field("entry"), number), event)));
        }
        Ok(paging.select(found, direction))
    }
}
