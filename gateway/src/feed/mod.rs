//! Keeps the hub current: from Redis as things happen, and from the bid API when Redis may be wrong or is away.

mod api;
mod api_client;
mod api_plan;
mod redis;
mod sources;

use std::sync::Arc;

pub use api_client::ApiClient;
use outcry_shared::service::redis::RedisLink;
use sources::Sources;
use tokio_util::sync::CancellationToken;

use crate::{Options, hub::Hub};

/// Runs until `stop`.
pub fn start(
    hub: &Arc<Hub>,
    options: &Options,
    api: Option<ApiClient>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let sources = Arc::new(Sources::new(hub.clone(), api.is_some()));
    let receiver = hub.clone();
    let on_message = Arc::new(move |channel: &str, bytes: &[u8]| receiver.handle_message(channel, bytes));
    let link = RedisLink::start(&options.redis, Some(on_message), stop.clone())?;
    if let Some(api) = api {
        let reader = api::Reader::new(hub.clone(), sources.clone(), api, options.api_reads_per_second);
        tokio::spawn(stop.clone().run_until_cancelled_owned(reader.run()));
    }
    tokio::spawn(stop.clone().run_until_cancelled_owned(redis::Follower::new(hub.clone(), sources, link).run()));
    Ok(())
}
