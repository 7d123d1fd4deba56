//! Starting and stopping.

use std::sync::Arc;

use axum::Router;
use outcry_shared::service::{
    admin,
    http::{bind, serve},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Options, actions::prove::Prover, app::App, http, jobs};

/// A running bid API whose routes the caller serves. Dropping it stops its jobs.
pub struct BidApi {
    app: Arc<App>,
    _stop_jobs: DropGuard,
}

impl BidApi {
    /// Migrates the database and starts the jobs. From `stop` on it is unready and closes no lot, since its port is
    /// closing; the other jobs go on until [`Self::finish`].
    pub async fn start(options: &Options, stop: CancellationToken) -> anyhow::Result<Self> {
        admin::install_metrics();
        let stop_jobs = CancellationToken::new();
        let _stop_jobs = stop_jobs.clone().drop_guard();
        let app = App::new(options, Prover::new(stop), stop_jobs).await?;
        jobs::start(&app).await?;
        Ok(Self { app, _stop_jobs })
    }

    pub fn router(&self) -> Router {
        http::router(self.app.clone())
    }

    /// For [`admin::router`].
    pub fn readiness(&self) -> impl Fn() -> Result<(), &'static str> + Clone + Send + Sync + use<> {
        let app = self.app.clone();
        move || app.readiness()
    }

    /// Stops the jobs, and lets them finish what they hold.
    pub async fn finish(self) {
        self.app.stop.cancel();
        self.app.tasks.wait().await;
    }
}

/// Serves until `stop`, then answers the requests in flight and lets the jobs finish what they hold.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<()> {
    let listener = options.listener.bind(options.listen, false)?;
    let admin_listener = bind(options.admin_listen, false)?;
    let Some(api) = stop.run_until_cancelled(BidApi::start(&options, stop.clone())).await.transpose()? else {
        return Ok(());
    };

    let (listen, admin) = (listener.local_addr()?, admin_listener.local_addr()?);
    tracing::info!(%listen, tls = listener.is_tls(), %admin, "the bid API is listening");
    let stop_admin = CancellationToken::new();
    let _stop_admin = stop_admin.clone().drop_guard();
    tokio::spawn(admin::serve(admin_listener, admin::router(api.readiness()), stop_admin));
    serve(listener, api.router(), stop).await;
    api.finish().await;
    Ok(())
}
