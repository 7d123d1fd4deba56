//! Managing webhook endpoints. Events name an endpoint by its id, because its URL may hold a secret.

use outcry_shared::wire::Id;
use serde_json::json;

use super::Error;
use crate::{
    app::App,
    outbound::webhook::new_secret,
    rules::{
        caller::Subject,
        event::{Event, EventType},
        refusal::Refusal,
        webhook::{Endpoint, MAX_ENDPOINTS, check_url},
    },
    store::{Changes, Connection},
};

pub async fn create(app: &App, admin: &Subject, url: &str, events: Vec<EventType>) -> Result<Endpoint, Error> {
    let url = check_url(url, app.options.allow_private_webhooks)?.into();
    Refusal::unless(!events.is_empty(), "events: name at least one, or leave it out for all")?;
    let transaction = app.store.writes.get().await?.begin().await?;
    let has_room = transaction.endpoints().await?.len() < MAX_ENDPOINTS;
    Refusal::unless(has_room, "there are already 32 endpoints, which is the limit")?;

    let endpoint = Endpoint { id: Id::generate(), url, events, created_at: transaction.now, secret: new_secret() };
    let mut changes = Changes::default();
    changes.add_endpoint(&endpoint);
    changes.record(Event::new(EventType::WebhookCreated, transaction.now, json!({ "webhook": endpoint.id })).by(admin));
    transaction.commit(changes).await?;
    Ok(endpoint)
}

pub async fn find(connection: &Connection, id: &Id) -> Result<Endpoint, Error> {
    let found = connection.endpoints().await?.into_iter().find(|endpoint| endpoint.id == *id);
    Ok(found.ok_or_else(|| Refusal::not_found("webhook", id))?)
}

pub async fn delete(app: &App, admin: &Subject, id: &Id) -> Result<(), Error> {
    let transaction = app.store.writes.get().await?.begin().await?;
    find(&transaction, id).await?;
    let mut changes = Changes::default();
    changes.delete_endpoint(id);
    changes.record(Event::new(EventType::WebhookDeleted, transaction.now, json!({ "webhook": id })).by(admin));
    Ok(transaction.commit(changes).await?)
}

/// Queues one delivery again, or the dead ones, and says how many.
pub async fn redeliver(app: &App, admin: &Subject, id: &Id, delivery: Option<u64>) -> Result<u64, Error> {
    let transaction = app.store.writes.get().await?.begin().await?;
    find(&transaction, id).await?;
    let queued = transaction.redeliver(id, delivery).await?;
    if let (Some(delivery), 0) = (delivery, queued) {
        return Err(Refusal::not_found("delivery", delivery).into());
    }
    let mut changes = Changes::default();
    let data = json!({ "webhook": id, "delivery": delivery, "queued": queued });
    changes.record(Event::new(EventType::WebhookRedelivered, transaction.now, data).by(admin));
    transaction.commit(changes).await?;
    Ok(queued)
}
