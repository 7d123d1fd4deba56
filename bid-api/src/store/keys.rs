//! The answers stored under idempotency keys.

use std::collections::HashMap;

use outcry_shared::wire::Id;

use super::{
    Connection, StoreError,
    connection::Rows,
    sql::{Fields, Sql, sql},
};
use crate::rules::retry::{Answer, KEEP_KEYS_FOR, Key, Remembered};

pub(super) fn insert(keys: &[(Key, Remembered, Option<Id>)]) -> Sql {
    sql!(
        "INSERT INTO idempotency_keys (keep_until, key, fingerprint, status, body, item_id)
         SELECT now() + make_interval(secs => $1::bigint), *
         FROM unnest($2::bytea[], $3::bigint[], $4::integer[], $5::text[], $6::text[])",
        KEEP_KEYS_FOR.as_secs()
    )
    .column(keys, |(key, ..)| *key)
    .column(keys, |(_, first, _)| first.fingerprint)
    .column(keys, |(_, first, _)| u32::from(first.answer.status))
    .column(keys, |(_, first, _)| first.answer.body.clone())
    .column(keys, |(.., taken_by)| taken_by.clone())
}

pub(super) fn select(keys: Vec<Key>) -> Sql {
    sql!("SELECT key, fingerprint, status, body FROM idempotency_keys WHERE key = ANY($1)", keys)
}

pub(super) fn read(rows: &Rows) -> HashMap<Key, Remembered> {
    let entries = rows.iter().map(|row| {
        let answer = Answer { status: row.field::<u32>("status") as u16, body: row.field("body"), replayed: false };
        (row.field("key"), Remembered { fingerprint: row.field("fingerprint"), answer })
    });
    entries.collect()
}

impl Connection {
    pub async fn remembered(&self, key: Key) -> Result<Option<Remembered>, StoreError> {
        Ok(read(&self.rows(select(vec![key])).await?).remove(&key))
    }
}
