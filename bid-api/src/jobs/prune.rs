//! Deletes old keys and deliveries.

use std::sync::Arc;

use crate::app::App;

pub async fn round(app: Arc<App>) -> anyhow::Result<()> {
    app.rate_limit.forget_idle();
    // The connection goes back between batches, so the relay never waits behind a long prune.
    while app.store.upkeep.get().await?.prune_keys().await? {}
    while app.store.upkeep.get().await?.prune_deliveries().await? {}
    Ok(())
}
