//! The audit log. A bid's events are read off its row in `bids`; all others are rows of `audit_log`.

use super::sql::{Sql, sql};
use crate::rules::event::Event;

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
