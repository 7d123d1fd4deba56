//! Starting and stopping.

use std::sync::Arc;

use axum::Router;
use outcry_shared::service::{
    admin,
    http::{bind, serve},
};
use tokio_util::sync::CancellationToken;

use crate::{Options, app::App, http, jobs};

/// A running bid API whose routes the caller serves.
pub struct BidApi {
    app: Arc<App>,
}

impl BidApi {
    /// Migrates the database and starts the jobs, which run until `stop`.
    pub async fn start(options: &Options, stop: CancellationToken) -> anyhow::Result<Self> {
        admin::install_metrics();
        let stop = stop.child_token();
        let stop_on_failure = stop.clone().drop_guard();
        let app = App::new(options, stop).await?;
        jobs::start(&app).await?;
        stop_on_failure.disarm();
        Ok(Self { app })
    }

    pub fn router(&self) -> Router {
        http::router(self.app.clone())
    }

    /// For [`admin::router`].
    pub fn readiness(&self) -> impl Fn() -> Result<(), &'static str> + Clone + Send + Sync + use<> {
        let app = self.app.clone();
        move || app.readiness()
    }

    /// Returns once `stop` is cancelled and the jobs have ended.
    pub async fn stopped(&self) {
        self.app.tasks.wait().await;
    }
}

/// Serves until `stop`, then answers the requests in flight and lets the jobs finish what they hold.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<()> {
    let listener = options.listener.bind(options.listen, false)?;
    let admin_listener = bind(options.admin_listen, false)?;
    let (stop_jobs, stop_admin) = (CancellationToken::new(), CancellationToken::new());
    let _stop_all = (stop_jobs.clone().drop_guard(), stop_admin.clone().drop_guard());
    let Some(api) = stop.run_until_cancelled(BidApi::start(&options, stop_jobs.clone())).await.transpose()? else {
        return Ok(());
    };

    let (ready, stopping) = (api.readiness(), stop.clone());
    let readiness = move || if stopping.is_cancelled() { Err("stopping") } else { ready() };
    let (listen, admin) = (listener.local_addr()?, admin_listener.local_addr()?);
    tracing::info!(%listen, tls = listener.is_tls(), %admin, "the bid API is listening");
    tokio::spawn(admin::serve(admin_listener, admin::router(readiness), stop_admin));
    serve(listener, api.router(), stop).await;
    stop_jobs.cancel();
    api.stopped().await;
    Ok(())
}
