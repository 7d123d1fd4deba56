use std::ops::Deref;

use clap::Parser;
use outcry_bid_api::{BidApi, Options};
use outcry_shared::service::http;
use tokio::{runtime::Runtime, sync::oneshot};
use tokio_util::sync::CancellationToken;

use super::client::{Client, SECRET};

/// A bid API on a runtime of its own, so that dropping it ends every task wherever it is, as `kill -9` does.
pub struct Server {
    client: Client,
    readiness: Box<dyn Fn() -> Result<(), &'static str> + Send + Sync>,
    runtime: Option<Runtime>,
}

/// Rate limits are off unless `flags` sets them.
pub fn options(database: &str, redis: &str, flags: &[&str]) -> Options {
    let mut words = vec!["bid-api", "--database-url", database, "--redis-url", redis, "--jwt-secret", SECRET];
    if !flags.contains(&"--user-rate-limit") {
        words.extend(["--user-rate-limit", "0"]);
    }
    Options::parse_from(words.iter().chain(flags))
}

impl Server {
    pub async fn start(database: &str, redis: &str, flags: &[&str]) -> Self {
        Self::try_start(options(database, redis, flags)).await.unwrap()
    }

    pub async fn try_start(options: Options) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let (started, outcome) = oneshot::channel();
        runtime.spawn(async move {
            let stop = CancellationToken::new();
            let api = match BidApi::start(&options, stop.clone()).await {
                Ok(api) => api,
                Err(error) => return drop(started.send(Err(error))),
            };
            let listener = http::bind(([127, 0, 0, 1], 0).into(), false).unwrap();
            _ = started.send(Ok((listener.local_addr().unwrap(), api.readiness())));
            http::serve(listener, api.router(), stop).await;
        });
        match outcome.await? {
            Ok((address, readiness)) => {
                Ok(Self { client: Client::new(address), readiness: Box::new(readiness), runtime: Some(runtime) })
            }
            Err(error) => {
                runtime.shutdown_background();
                Err(error)
            }
        }
    }

    pub fn is_ready(&self) -> bool {
        (self.readiness)().is_ok()
    }

    /// Returns once every task is gone.
    pub async fn kill(&mut self) {
        let runtime = self.runtime.take();
        tokio::task::spawn_blocking(|| drop(runtime)).await.unwrap();
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
