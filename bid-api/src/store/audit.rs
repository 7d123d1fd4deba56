//! The audit log. A bid's events are read off its row in `bids`; all others are rows of `audit_log`.

use std::{collections::HashMap, fmt, str::FromStr};

use outcry_shared::wire::{Item, Kind};
use serde_json::value::RawValue;
use tokio_postgres::Row;

use super::{
    Connection, Direction, Page, Paging, Pair, StoreError,
    bid_log::{self, DISPLACING, OTHER},
    bids,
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

/// An event's place is its row's entry and its number within that row.
#[derive(Clone, Copy)]
pub struct AuditCursor {
    place: Pair,
    /// One lot's bids are indexed by version, so this says where to go on among them.
    version: Option<u64>,
}

impl fmt::Display for AuditCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place)?;
        self.version.map_or(Ok(()), |version| write!(f, "-{version}"))
    }
}

impl FromStr for AuditCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (place, version) = text.split_once('-').map_or((text, None), |(place, version)| (place, Some(version)));
        Ok(Self { place: place.parse()?, version: version.map(str::parse).transpose().map_err(drop)? })
    }
}

impl AuditFilter {
    fn select_events(&self, direction: Direction) -> Sql {
        let of_type = if self.item.is_some() { "item = $4 AND type COLLATE \"POSIX\"" } else { "type" };
        sql!(direction.spell(&format!(
            "SELECT found.* FROM unnest($3::text[]) AS wanted, LATERAL (
                 SELECT * FROM audit_log WHERE {of_type} = wanted AND entry {{>}}= $1 ORDER BY entry {{ASC}} LIMIT $2
             ) AS found ORDER BY entry {{ASC}} LIMIT $2"
        )))
    }

    /// `IS TRUE` and `+ 0` keep a condition from choosing the index.
    fn select_bids(&self, direction: Direction) -> Vec<Sql> {
        let (lot, lot_of_extension, range, order) = match &self.item {
            None => ("NOT replayed", "true", "entry {>}= $1", "ORDER BY entry {ASC} LIMIT $2"),
            Some(Item { kind: Kind::Auction, .. }) => (
                "auction_id = $3 AND (NOT replayed) IS TRUE",
                "auction_id COLLATE \"POSIX\" = $3",
                "version {>}= $4 AND entry + 0 {>}= $1",
                "ORDER BY version {ASC} LIMIT $2",
            ),
            Some(Item { kind: Kind::Sale, .. }) => return Vec::new(),
        };
        let wants = |kind| self.types.contains(&kind);
        let of_kinds = |kinds| bid_log::of_kinds(kinds, "*", &format!("{lot} AND {range}"), order);
        let extensions =
            format!("SELECT * FROM bids WHERE extended_to IS NOT NULL AND {lot_of_extension} AND {range} {order}");
        let texts = if wants(EventType::BidPlaced) {
            [Some(of_kinds(&[DISPLACING, OTHER])), None]
        } else {
            [
                wants(EventType::BidOutbid).then(|| of_kinds(&[DISPLACING])),
                wants(EventType::AuctionExtended).then_some(extensions),
            ]
        };
        texts.into_iter().flatten().map(|text| sql!(direction.spell(&text))).collect()
    }
}

impl Connection {
    pub async fn audit_log(
        &self,
        filter: &AuditFilter,
        Paging { after, limit }: Paging<AuditCursor>,
        direction: Direction,
    ) -> Result<Page<Event, AuditCursor>, StoreError> {
        let paging = Paging { after: after.map(|after| after.place), limit };
        let version = after.and_then(|after| after.version);
        // The row that the cursor points into is read again, and may have no event left.
        let from = paging.after.map_or(direction.start(), |after| after.0);
        let page = |select: Sql| select.bind(&from).bind(&(paging.fetch() + 1));
        let item = filter.item.as_ref();
        let mut selects =
            vec![page(filter.select_events(direction)).bind(&filter.types).append_if("", &item.map(Item::to_string))];
        selects.extend(filter.select_bids(direction).into_iter().map(|bids| match item {
            Some(item) => page(bids).bind(&item.id).bind(&version.unwrap_or(direction.start())),
            None => page(bids),
        }));
        let results = self.pipeline(&selects).await?;

        let mut found: Vec<_> = results[0].iter().map(|row| (Pair(row.field("entry"), 0), (read(row), None))).collect();
        let bids: HashMap<u64, _> = results[1..].iter().flatten().map(|row| (row.field("entry"), row)).collect();
        for (entry, row) in bids {
            let bid = bids::read(row);
            let events = (0..).zip(Event::of_bid(&bid)).filter(|(_, event)| filter.types.contains(&event.kind));
            found.extend(events.map(|(number, event)| (Pair(entry, number), (event, Some(bid.version)))));
        }
        let Page { items, next } = paging.select(found, direction);
        let version = items.iter().rev().find_map(|(_, version)| *version).or(version).filter(|_| item.is_some());
        let items = items.into_iter().map(|(event, _)| event).collect();
        Ok(Page { items, next: next.map(|place| AuditCursor { place, version }) })
    }
}
