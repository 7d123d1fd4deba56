//! Refills a Redis that may have lost data: after every reconnection, whenever a marker shows a loss, and now and
//! then for a single key that was evicted or deleted.

use std::{sync::Arc, time::Duration};

use outcry_shared::{service::redis::Session, wire::Id};
use tokio::time::{Instant, sleep};

use crate::{actions::republish::republish, app::App, outbound::publish::Marker};

const CHECK_EVERY: Duration = Duration::from_secs(1);
const REFILL_EVERY: Duration = Duration::from_secs(300);

/// Returns when a refill is needed again.
pub async fn keep_redis_whole(app: Arc<App>) -> anyhow::Result<()> {
    let session = app.redis.connected().await;
    let marker = Marker::place(&session, Id::generate()).await?;
    tokio::select! {
        failure = keep_refilling(&app, &session) => failure,
        result = await_loss(&session, marker) => result,
        () = session.ended() => Ok(()),
    }
}

async fn keep_refilling(app: &App, session: &Session) -> anyhow::Result<()> {
    loop {
        let started = Instant::now();
        republish(&app.store.upkeep, session, app.clock.now()).await?;
        metrics::histogram!("outcry_republish_seconds").record(started.elapsed());
        sleep(REFILL_EVERY).await;
    }
}

async fn await_loss(session: &Session, mut marker: Marker) -> anyhow::Result<()> {
    while marker.advance(session).await? {
        sleep(CHECK_EVERY).await;
    }
    // A new session makes everything that relies on Redis start over, in one way.
    session.end("it has lost data");
    Ok(())
}
