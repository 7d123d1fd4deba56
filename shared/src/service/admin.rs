//! The admin port: `/healthz`, `/readyz` and `/metrics`.

use std::{sync::LazyLock, time::Duration};

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::http;

/// Every histogram is in seconds. A price may wait out a rest, hence the steps around 0.5 and 0.6.
const BUCKETS: [f64; 15] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.52, 0.62, 1.0, 2.5, 5.0, 10.0];

/// Histograms keep raw samples until upkeep, so it must run whether or not anyone scrapes.
const UPKEEP_EVERY: Duration = Duration::from_secs(1);

static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS).expect("the buckets are not empty").build_recorder();
    let handle = recorder.handle();
    // A program that embeds Outcry may have its own recorder, which then gets the figures.
    _ = metrics::set_global_recorder(recorder);
    let upkeep = handle.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(UPKEEP_EVERY);
            upkeep.run_upkeep();
        }
    });
    handle
});

/// Starts recording metrics. A server calls it before it makes any counter, or that counter stays silent.
pub fn install_metrics() -> &'static PrometheusHandle {
    &METRICS
}

static PASSING: Mutex<String> = Mutex::new(String::new());

/// Exports what `record` sets in place of what the last call did. Other series last as long as the process, which
/// would be a leak for those that name something passing, such as a sale.
pub fn replace_passing_metrics(record: impl FnOnce()) {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, record);
    *PASSING.lock() = recorder.handle().render();
}

/// The admin routes. `readiness` gives the reason why the server should get no traffic, if there is one.
pub fn router(readiness: impl Fn() -> Result<(), &'static str> + Clone + Send + Sync + 'static) -> Router {
    let ready = async move || match readiness() {
        Ok(()) => (StatusCode::OK, "ready\n".to_owned()),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    };
    let metrics =
        async || ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], install_metrics().render() + &PASSING.lock());
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}

/// Serves `router` until `stop`, on reserved descriptors, so that probes are answered by a server that is full.
pub async fn serve(listener: TcpListener, router: Router, stop: CancellationToken) {
    http::serve_reserved(listener, router, stop).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passing_series_goes_when_it_is_no_longer_set() {
        for sale in ["first", "second"] {
            replace_passing_metrics(|| metrics::gauge!("units", "sale" => sale).set(3));
        }
        assert_eq!(PASSING.lock().trim(), "# TYPE units gauge\nunits{sale=\"second\"} 3");
    }
}
