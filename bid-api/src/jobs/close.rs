//! The closer.

use std::sync::Arc;

use outcry_shared::wire::Timestamp;

use crate::{
    actions::close::{LOTS_A_BATCH, advance_lots, advance_sales, heartbeat},
    app::App,
    store::{Due, Lock, StoreError},
};

/// Works until nothing is due, and beats before each batch so that a long close is not taken for an outage.
pub async fn round(app: Arc<App>) -> anyhow::Result<()> {
    loop {
        let by = heartbeat(&app).await?;
        let [opening, closing, sales] = app.store.closer.get().await?.anything_due(by).await?;
        let mut advanced = 0;
        if opening {
            advanced += advance(&app, Due::Opening, by).await?;
        }
        if closing {
            advanced += advance(&app, Due::Closing, by).await?;
        }
        if sales {
            advance_sales(&app, by).await?;
        }
        if advanced == 0 {
            return Ok(());
        }
    }
}

async fn advance(app: &App, due: Due, by: Timestamp) -> Result<u64, StoreError> {
    // With two batches in flight, Postgres works on one while this process prepares the other.
    let batch = || advance_lots(app, due, by, LOTS_A_BATCH, Lock::Skip);
    let (first, second) = tokio::join!(batch(), batch());
    match first? + second? {
        // A lot that late bids keep locked would be skipped for ever, so the closer queues for it as they do.
        0 => match advance_lots(app, due, by, 1, Lock::Briefly).await {
            Err(StoreError::Contended) => Ok(0),
            result => result,
        },
        advanced => Ok(advanced),
    }
}
