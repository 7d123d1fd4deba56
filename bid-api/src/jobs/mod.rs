//! What every bid API does unasked. Any number of processes may run each job, and any may be killed at any point.

mod charge;
mod close;
mod deliver;
mod measure;
mod prune;
mod relay;
mod republish;
mod slots;
mod stock;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::time::{sleep, timeout};

use crate::{
    actions::{
        prove::{hand_over_failed_bids, prove, sign_off},
        waiting::answer_waiters,
    },
    app::App,
    store::Queue,
};

/// After a failure a job rests for at least the first of these and at most the second.
const FAILURE_PAUSES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(5));

pub async fn start(app: &Arc<App>) -> anyhow::Result<()> {
    // So that the process is ready as it starts. If this fails, the job says why and tries again.
    _ = prove(app).await;
    let courier = deliver::Courier::new(app.options.allow_private_webhooks)?;
    let auditor = Arc::new(stock::Auditor::default());
    let ms = Duration::from_millis;
    measure::register_counters();

    repeat(app, "probe", ms(1000), |app| async move { Ok(prove(&app).await.map(drop)?) });
    let handed_over_to = Arc::new(parking_lot::Mutex::new(app.clock.now()));
    repeat(app, "hand_over", ms(100), move |app| {
        let after = handed_over_to.clone();
        async move { hand_over_failed_bids(&app, &after).await }
    });
    repeat(app, "close", ms(200), close::round);
    repeat(app, "publish", ms(0), relay::publish_news);
    repeat(app, "relay", ms(500), relay::round);
    repeat(app, "republish", ms(200), republish::keep_redis_whole);
    for queue in [Queue::Sales, Queue::Auctions] {
        let charger = charge::Charger::new(queue, &app.options);
        repeat(app, "charge", ms(0), move |app| charger.clone().round(app));
    }
    repeat(app, "answer_waiters", ms(40), |app| async move { Ok(answer_waiters(&app).await?) });
    repeat(app, "fan_out", ms(250), deliver::fan_out);
    repeat(app, "deliver", ms(0), move |app| courier.clone().round(app));
    repeat(app, "sweep", ms(1000), stock::sweep_reservations);
    repeat(app, "audit_stock", ms(5000), move |app| auditor.clone().round(app));
    repeat(app, "measure", ms(5000), measure::round);
    repeat(app, "prune", ms(60_000), prune::round);
    let stopping = app.clone();
    app.tasks.spawn(async move {
        stopping.stop.cancelled().await;
        _ = timeout(ms(1000), sign_off(&stopping)).await;
    });
    app.tasks.close();
    Ok(())
}

/// Runs `round` again and again until the stop, with a pause between rounds. A failure is logged once for each
/// cause, so that an outage of hours is not a line a second.
fn repeat<F>(app: &Arc<App>, job: &'static str, pause: Duration, round: impl Fn(Arc<App>) -> F + Send + 'static)
where
    F: Future<Output = anyhow::Result<()>> + Send,
{
    let (tasks, app) = (&app.tasks, app.clone());
    tasks.spawn(app.stop.clone().run_until_cancelled_owned(async move {
        let failures = metrics::counter!("outcry_job_failures_total", "task" => job);
        let mut last_failure = None;
        loop {
            let result = AssertUnwindSafe(round(app.clone())).catch_unwind().await;
            let failure = result.unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked"))).err();
            let failure = failure.map(|error| format!("{error:#}"));
            if let Some(error) = &failure {
                failures.increment(1);
                if failure != last_failure {
                    tracing::warn!(job, error, "a job failed and will be tried again");
                }
            }
            last_failure = failure;
            let pause = if last_failure.is_some() { pause.clamp(FAILURE_PAUSES.0, FAILURE_PAUSES.1) } else { pause };
            if !pause.is_zero() {
                sleep(pause).await;
            }
        }
    }));
}
