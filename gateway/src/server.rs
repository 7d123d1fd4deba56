//! Starts the gateway's parts, and drains and stops them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::bail;
use axum::Router;
use outcry_shared::{
    service::{admin, http, open_files},
    wire::RedisNames,
};
use tokio::{
    net::TcpListener,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Options,
    admission::{CONNECTIONS, Gate, TOPICS},
    feed,
    http::Gateway,
    hub::{Hub, MAX_SHARDS},
    shard::{Settings, Shards},
};

/// Streams leave one in this many of the process's sockets to polls and handshakes.
const SOCKETS_PER_SPARE: usize = 100;

/// The first watchers are held back this long at most, so that their `hello` need not say `live: false`.
const FIRST_SOURCE_WAIT: Duration = Duration::from_secs(1);

/// How long requests in flight may go on after the drain.
const LAST_REQUESTS_WAIT: Duration = Duration::from_millis(500);

/// Listens where the options say, and serves until `stop` and the drain that follows it.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<()> {
    let listener = http::bind(options.listen, options.reuse_port)?;
    let admin = http::bind(options.admin_listen, false)?;
    serve(options, listener, admin, None, stop).await
}

/// Like [`run`], on listeners that are already bound. Requests for other routes go to `fallback`.
pub async fn serve(
    options: Options,
    listener: TcpListener,
    admin: TcpListener,
    fallback: Option<Router>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let settings = options.shard_settings()?;
    serve_with(options, settings, listener, admin, fallback, stop).await
}

pub(crate) async fn serve_with(
    options: Options,
    settings: Settings,
    listener: TcpListener,
    admin_listener: TcpListener,
    fallback: Option<Router>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let sockets = open_files::client_capacity();
    let capacity = options.max_connections.min(sockets - sockets / SOCKETS_PER_SPARE);
    let shard_count = tokio::runtime::Handle::current().metrics().num_workers().min(MAX_SHARDS);
    let topic_gate = Gate::new(TOPICS, options.max_topics, options.max_topics_per_address);
    let hub = Arc::new(Hub::new(RedisNames::new(&options.redis.redis_prefix), shard_count, topic_gate));
    let ended = CancellationToken::new();
    let _end_on_return = ended.clone().drop_guard();
    feed::start(&hub, &options, &ended)?;
    let (shards, mut shard_tasks) = Shards::start(&hub, shard_count, capacity, &settings)?;
    let gateway = Arc::new(Gateway {
        hub: hub.clone(),
        gate: Gate::new(CONNECTIONS, capacity, options.max_connections_per_address),
        shards,
        cors: options.cors,
        trusted_proxies: options.trusted_proxy,
        draining: stop.clone(),
    });
    let (listen, admin_listen, open_files) =
        (listener.local_addr()?, admin_listener.local_addr()?, open_files::raise_limit());
    tracing::info!(%listen, %admin_listen, capacity, open_files, shards = shard_count, "the gateway is listening");

    let has_been_live = Arc::new(AtomicBool::new(false));
    let admin_routes = crate::http::admin::router(gateway.clone(), has_been_live.clone());
    tokio::spawn(admin::serve(admin_listener, admin_routes, ended.clone()));
    let first_source = tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
        hub.became_live().await;
        has_been_live.store(true, Ordering::Relaxed);
    }));
    _ = timeout(FIRST_SOURCE_WAIT, first_source).await;

    // On a shared port the kernel would go on sending clients here. Otherwise polls are answered to the end.
    let stop_listening = if options.reuse_port { stop.child_token() } else { ended.child_token() };
    let routes = crate::http::router(gateway.clone(), fallback);
    let requests = tokio::spawn(http::serve(listener, routes, stop_listening.clone()));
    tokio::select! {
        () = stop.cancelled() => {}
        // Its watchers would hold frozen prices on a gateway that looks well.
        failed = shard_tasks.join_next() => bail!("a shard has failed: {failed:?}"),
    }

    drain(&gateway, Duration::from_secs(options.drain_seconds.into())).await;
    stop_listening.cancel();
    gateway.shards.stop();
    shard_tasks.join_all().await;
    _ = timeout(LAST_REQUESTS_WAIT, requests).await;
    Ok(())
}

/// Returns when the last watcher has moved, or the time is up.
async fn drain(gateway: &Gateway, span: Duration) {
    tracing::info!(connections = gateway.gate.seated(), seconds = span.as_secs(), "draining");
    gateway.shards.drain(span);
    let emptied = async {
        while gateway.gate.seated() > 0 {
            sleep(Duration::from_millis(50)).await;
        }
    };
    _ = timeout(span, emptied).await;
}
