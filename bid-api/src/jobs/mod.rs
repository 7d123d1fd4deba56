//! What every bid API does unasked. Any number of processes may run each job, and any may be killed at any point.

mod close;
mod relay;
mod republish;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use crate::{actions::close::heartbeat, app::App};

pub async fn start(app: &Arc<App>) -> anyhow::Result<TaskTracker> {
    // After an outage, lots must be extended before a bid is told that they have ended.
    heartbeat(app).await?;
    let jobs = Jobs { app: app.clone(), tasks: TaskTracker::new() };
    jobs.repeat("close", Duration::from_millis(200), close::round);
    jobs.repeat("publish", Duration::ZERO, relay::publish_news);
    jobs.repeat("relay", Duration::from_millis(500), relay::round);
    jobs.repeat("republish", Duration::from_millis(500), republish::keep_redis_whole);
    jobs.tasks.close();
    Ok(jobs.tasks)
}

struct Jobs {
    app: Arc<App>,
    tasks: TaskTracker,
}

impl Jobs {
    /// Runs `round` again and again until the stop, with a pause between rounds. A failure is logged once for each
    /// cause, so that an outage of hours is not a line a second.
    fn repeat<F>(&self, job: &'static str, pause: Duration, round: impl Fn(Arc<App>) -> F + Send + 'static)
    where
        F: Future<Output = anyhow::Result<()>> + Send,
    {
        let app = self.app.clone();
        self.tasks.spawn(self.app.stop.clone().run_until_cancelled_owned(async move {
            let mut last_failure = None;
            loop {
                let result = AssertUnwindSafe(round(app.clone())).catch_unwind().await;
                let failure = result.unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked"))).err();
                let failure = failure.map(|error| format!("{error:#}"));
                if let Some(error) = &failure {
                    metrics::counter!("outcry_job_failures_total", "job" => job).increment(1);
                    if failure != last_failure {
                        tracing::warn!(job, error, "a job failed and will be tried again");
                    }
                }
                last_failure = failure;
                if !pause.is_zero() {
                    sleep(pause).await;
                }
            }
        }));
    }
}
