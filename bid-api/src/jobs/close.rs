//! The closer.

use std::sync::Arc;

use crate::{
    actions::{
        close::Closer,
        prove::{Proof, prove},
    },
    app::App,
    rules::closing_hold::HoldCause,
    store::Due,
};

/// Works until nothing is due. It does not wait for the next second's proof, but makes its own before each batch.
pub async fn round(app: Arc<App>) -> anyhow::Result<()> {
    let mut closer = Closer::new(&app);
    loop {
        let work = app.store.closer.get().await?.work_due(app.clock.now()).await?;
        if work.lots.is_empty() && !work.sales {
            return Ok(());
        }
        let Proof { fleet, close_by } = prove(&app).await?;
        closer.busy_lots = fleet.busy_lots;
        let trusts_clock = fleet.hold.is_none_or(|hold| hold.cause != HoldCause::ClockLeap);
        let (open_by, close_by) = (trusts_clock.then(|| app.clock.now()), close_by.filter(|_| fleet.hold.is_none()));

        let mut taken = 0;
        for due in work.lots {
            if let Some(by) = if due == Due::Opening { open_by } else { close_by } {
                taken += closer.advance_lots(due, by).await?;
            }
        }
        if let Some(by) = close_by.filter(|_| work.sales) {
            taken += closer.advance_sales(by).await?;
        }
        if taken == 0 {
            return Ok(());
        }
    }
}
