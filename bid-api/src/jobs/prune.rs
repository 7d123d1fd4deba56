//! Deletes old keys and deliveries.

use std::sync::Arc;

use crate::app::App;

pub async fn round(app: Arc<App>) -> anyhow::Result<()> {
    app.rate_limit.forget_idle();
    // The hold may be for a clock that has leapt, by which everything would look old.
    if app.prover.is_closing_held() {
        return Ok(());
    }
    // The connection goes back between batches, so the relay never waits behind a long prune.
    while app.store.upkeep.get().await?.prune_keys().await? {}
    while app.store.upkeep.get().await?.prune_deliveries().await? {}
    Ok(())
}
