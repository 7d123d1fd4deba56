//! From Postgres to Redis. News is published straight after its commit; the outbox catches what that misses.

use std::sync::Arc;

use anyhow::Context;

use crate::{
    app::App,
    outbound::publish::publish,
    store::{Changes, Stale, Transaction},
};

/// The fast path. Without Redis the news is dropped, and its outbox rows stay.
pub async fn publish_news(app: Arc<App>) -> anyhow::Result<()> {
    let news = app.store.mailbox.take().await;
    if let Some(session) = app.redis.session() {
        publish(&session, &news).await?;
        app.published.lock().extend(news.outbox_ids);
    }
    Ok(())
}

/// The guarantee: publishes the current state of whatever the outbox still names.
pub async fn round(app: Arc<App>) -> anyhow::Result<()> {
    let published = std::mem::take(&mut *app.published.lock());
    let connection = app.store.upkeep.get().await?;
    if !published.is_empty() {
        connection.clear_outbox(published).await?;
    }
    let (transaction, mut stale) = connection.claim_outbox().await?;
    let (mut changes, mut failure) = (Changes::default(), None);
    let mut unpublished = 0;
    while !stale.is_empty() {
        let part = stale.split_off_row();
        if let Err(error) = relay(&app, &transaction, &part).await {
            failure.get_or_insert(error);
            unpublished += part.auctions.len() + part.sales.len() + part.orders.len();
            changes.put_back(&part);
        }
    }
    transaction.commit(changes).await?;
    metrics::gauge!("outcry_outbox_unpublished").set(unpublished as f64);
    failure.map_or(Ok(()), Err)
}

async fn relay(app: &App, transaction: &Transaction, stale: &Stale) -> anyhow::Result<()> {
    let session = app.redis.session().context("Redis is down; changes wait in the outbox")?;
    Ok(publish(&session, &transaction.current(stale).await?).await?)
}
