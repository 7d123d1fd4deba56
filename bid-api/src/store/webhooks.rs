//! Webhook endpoints and their deliveries.

use std::time::Duration;

use outcry_shared::wire::{Id, Timestamp};
use tokio_postgres::Row;

use super::{
    Changes, Connection, Page, Paging, Pair, StoreError, Transaction,
    sql::{Fields, sql},
};
use crate::rules::webhook::{DeliveryStatus, Endpoint};

/// Longer than an attempt may take.
const LEASE: Duration = Duration::from_secs(30);

const MAX_REDELIVERED: u64 = 50_000;

pub struct Delivery {
    pub id: u64,
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub due_at: Timestamp,
    pub last_error: Option<String>,
    pub payload: String,
}

/// How an attempt ended.
pub struct Attempted {
    pub delivery: u64,
    pub number: u32,
    pub status: DeliveryStatus,
    /// Before the next attempt.
    pub pause: Duration,
    pub error: Option<String>,
}

fn read_endpoint(row: &Row) -> Endpoint {
    Endpoint {
        id: row.field("id"),
        url: row.field("url"),
        events: row.field("events"),
        created_at: row.field("created_at"),
        secret: row.field("secret"),
    }
}

fn read_delivery(row: &Row) -> Delivery {
    Delivery {
        id: row.field("id"),
        status: row.field("status"),
        attempts: row.field("attempts"),
        due_at: row.field("due_at"),
        last_error: row.field("last_error"),
        payload: row.field("payload"),
    }
}

impl Changes {
    pub fn add_endpoint(&mut self, endpoint: &Endpoint) {
        let insert = "INSERT INTO webhook_endpoints (id, url, secret, events, created_at) VALUES ($1, $2, $3, $4, $5)";
        let Endpoint { id, url, secret, events, created_at } = endpoint;
        self.statements.push(sql!(insert, *id, *url, *secret, *events, *created_at));
    }

    /// Its deliveries are left for pruning, because there may be millions.
    pub fn delete_endpoint(&mut self, id: &Id) {
        self.statements.push(sql!("DELETE FROM webhook_endpoints WHERE id = $1", *id));
    }
}

impl Transaction {
    /// Queues one delivery again, or the oldest of the dead, and says how many.
    pub async fn redeliver(&self, endpoint: &Id, delivery: Option<u64>) -> Result<u64, StoreError> {
        let which = match delivery {
            Some(_) => "id = $2 AND (endpoint_id = $1) IS TRUE",
            None => {
                "id = ANY(ARRAY(
                     SELECT id FROM webhook_deliveries WHERE endpoint_id = $1 AND status = 'dead'
                     ORDER BY due_at LIMIT $2))"
            }
        };
        let queue = format!(
            "WITH queued AS (
                 UPDATE webhook_deliveries SET status = 'pending', attempts = 0, due_at = now()
                 WHERE {which} RETURNING 1
             ) SELECT count(*) FROM queued"
        );
        Ok(self.rows(sql!(queue, *endpoint, delivery.unwrap_or(MAX_REDELIVERED))).await?[0].field("count"))
    }
}

impl Connection {
    pub async fn endpoints(&self) -> Result<Vec<Endpoint>, StoreError> {
        self.all(sql!("SELECT * FROM webhook_endpoints ORDER BY created_at, id"), read_endpoint).await
    }

    /// Makes a delivery of each queued event for each endpoint that wants it, and says whether any was queued.
    /// An outbox row holds many events, so rows are taken until they hold `limit` between them.
    pub async fn fan_out(&self, limit: u64) -> Result<bool, StoreError> {
        let fan_out = sql!(
            "WITH locked AS (
                 SELECT id, cardinality(types) AS size FROM webhook_outbox ORDER BY id LIMIT 500 FOR UPDATE SKIP LOCKED
             ), taken AS (
                 DELETE FROM webhook_outbox WHERE id = ANY(ARRAY(
                     SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier FROM locked) AS counted
                     WHERE earlier < $1::bigint
                 )) RETURNING *
             ), made AS (
                 INSERT INTO webhook_deliveries (endpoint_id, payload)
                 SELECT endpoint.id, payload
                 FROM taken, unnest(types, payloads) WITH ORDINALITY AS event (type, payload, place),
                     webhook_endpoints AS endpoint
                 WHERE type = ANY(endpoint.events) ORDER BY taken.id, place
             ) SELECT FROM taken LIMIT 1",
            limit
        );
        Ok(!self.rows(fan_out).await?.is_empty())
    }

    pub async fn lease_deliveries(&self, endpoint: &Id, limit: usize) -> Result<Vec<Delivery>, StoreError> {
        let lease = sql!(
            "UPDATE webhook_deliveries SET attempts = attempts + 1, due_at = now() + make_interval(secs => $3::bigint)
             WHERE id = ANY(ARRAY(
                 SELECT id FROM webhook_deliveries WHERE endpoint_id = $1 AND status = 'pending' AND due_at <= now()
                 ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED
             )) RETURNING *",
            *endpoint,
            limit as u64,
            LEASE.as_secs()
        );
        self.all(lease, read_delivery).await
    }

    /// Passes over a delivery that has been leased or queued again since.
    pub async fn record_attempts(&self, attempts: &[Attempted]) -> Result<(), StoreError> {
        let record = sql!(
            "UPDATE webhook_deliveries
             SET status = new.status, due_at = now() + pause * interval '1 ms', last_error = error
             FROM unnest($1::bigint[], $2::integer[], $3::text[], $4::bigint[], $5::text[])
                 AS new (id, attempts, status, pause, error)
             WHERE webhook_deliveries.id = ANY(ARRAY[new.id]) AND webhook_deliveries.attempts = new.attempts"
        )
        .column(attempts, |attempt| attempt.delivery)
        .column(attempts, |attempt| attempt.number)
        .column(attempts, |attempt| attempt.status)
        .column(attempts, |attempt| attempt.pause.as_millis() as u64)
        .column(attempts, |attempt| attempt.error.clone());
        self.rows(record).await.map(drop)
    }

    /// In the order of their next attempt or, once they have none, of their last.
    pub async fn deliveries(
        &self,
        endpoint: &Id,
        statuses: Vec<DeliveryStatus>,
        paging: Paging<Pair>,
    ) -> Result<Page<Delivery, Pair>, StoreError> {
        let after = paging.after.unwrap_or_default();
        let select = sql!(
            "SELECT found.* FROM unnest($2::text[]) AS wanted, LATERAL (
                 SELECT * FROM webhook_deliveries WHERE endpoint_id = $1 AND status = wanted AND (due_at, id) > ($3, $4)
                 ORDER BY due_at, id LIMIT $5
             ) AS found ORDER BY due_at, id LIMIT $5",
            *endpoint,
            statuses,
            after.time(),
            after.1,
            paging.fetch()
        );
        let found = self.all(select, read_delivery).await?.into_iter();
        Ok(paging.cut(
            found.map(|delivery| (Pair(delivery.due_at.unix_ms().cast_unsigned(), delivery.id), delivery)).collect(),
        ))
    }
}
