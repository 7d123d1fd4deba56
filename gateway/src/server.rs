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
    service::{
        admin,
        http::{self, Listener},
        open_files,
    },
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
    feed::{self, ApiClient},
    http::{Gateway, admin::Readiness},
    hub::{Hub, MAX_SHARDS},
    shard::{Settings, Shards},
};

/// Streams leave one in this many of the process's sockets to polls and handshakes, and more where it takes bids too.
const SOCKETS_PER_SPARE: usize = 100;
const SOCKETS_PER_SPARE_WITH_BIDS: usize = 10;

/// The first watchers are held back this long at most, so that their `hello` need not say `live: false`.
const FIRST_SOURCE_WAIT: Duration = Duration::from_secs(1);

/// How long a gateway's own requests may go on after the drain.
const LAST_REQUESTS_WAIT: Duration = Duration::from_millis(500);

/// A bid API that shares the gateway's process and port.
pub struct LocalBidApi {
    /// They get the requests that are not the gateway's, and the gateway repairs its prices from them.
    pub routes: Router,
    pub readiness: Readiness,
}

/// Listens where the options say, and serves until `stop` and the drain that follows it.
pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<()> {
    let listener = options.listener.bind(options.listen, options.reuse_port)?;
    let admin = http::bind(options.admin_listen, false)?;
    serve(options, listener, admin, None, stop).await
}

/// Like [`run`], on listeners that are already bound.
pub async fn serve(
    options: Options,
    listener: Listener,
    admin: TcpListener,
    bid_api: Option<LocalBidApi>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let settings = options.shard_settings()?;
    serve_with(options, settings, listener, admin, bid_api, stop).await
}

pub(crate) async fn serve_with(
    options: Options,
    settings: Settings,
    listener: Listener,
    admin_listener: TcpListener,
    bid_api: Option<LocalBidApi>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let takes_bids = bid_api.is_some();
    let (bid_routes, bid_readiness) = bid_api.map(|it| (it.routes, it.readiness)).unzip();
    let api = match (&bid_routes, &options.api_url) {
        (Some(routes), _) => Some(ApiClient::InProcess(routes.clone())),
        (None, Some(url)) => Some(ApiClient::over_http(url, options.api_ca_file.as_deref())?),
        (None, None) => None,
    };
    let sockets = open_files::client_capacity();
    let spare = sockets / if takes_bids { SOCKETS_PER_SPARE_WITH_BIDS } else { SOCKETS_PER_SPARE };
    let capacity = options.max_connections.min(sockets - spare);
    let shard_count = tokio::runtime::Handle::current().metrics().num_workers().min(MAX_SHARDS);
    let topic_gate = Gate::new(TOPICS, options.max_topics, options.max_topics_per_address);
    let hub = Arc::new(Hub::new(RedisNames::new(&options.redis.redis_prefix), shard_count, topic_gate));
    let ended = CancellationToken::new();
    let _end_on_return = ended.clone().drop_guard();
    feed::start(&hub, &options, api, &ended)?;
    let (shards, mut shard_tasks) = Shards::start(&hub, shard_count, capacity, &settings)?;
    let gateway = Arc::new(Gateway {
        hub: hub.clone(),
        gate: Gate::new(CONNECTIONS, capacity, options.max_connections_per_address),
        shards,
        cors: options.cors,
        draining: stop.clone(),
    });
    let (listen, admin_listen, open_files) =
        (listener.local_addr()?, admin_listener.local_addr()?, open_files::raise_limit());
    let tls = listener.is_tls();
    let url = format!("{}://{listen}", if tls { "https" } else { "http" });
    tracing::info!(%listen, url, %admin_listen, capacity, open_files, shards = shard_count, "the gateway is listening");

    let has_been_live = Arc::new(AtomicBool::new(false));
    let admin_routes = crate::http::admin::router(gateway.clone(), has_been_live.clone(), bid_readiness);
    tokio::spawn(admin::serve(admin_listener, admin_routes, ended.clone()));
    let first_source = tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
        hub.became_live().await;
        has_been_live.store(true, Ordering::Relaxed);
    }));
    _ = timeout(FIRST_SOURCE_WAIT, first_source).await;

    // The kernel or a layer 4 balancer cannot see a 503, and sends clients elsewhere only if connecting fails.
    // Behind an HTTP proxy polls are answered to the end, and so are bids that may have nowhere else to go.
    let closes_port_first = options.reuse_port || !takes_bids && (tls || options.listener.proxy_protocol);
    let stop_listening = if closes_port_first { stop.child_token() } else { ended.child_token() };
    let routes = crate::http::router(gateway.clone(), bid_routes);
    let requests = tokio::spawn(http::serve(listener, routes, stop_listening.clone()));
    tokio::select! {
        () = stop.cancelled() => {}
        // Its watchers would hold frozen prices on a gateway that looks well.
        failed = shard_tasks.join_next() => bail!("a shard has failed: {failed:?}"),
    }

    if options.drain_seconds > 0 {
        drain(&gateway, Duration::from_secs(options.drain_seconds.into())).await;
    }
    stop_listening.cancel();
    // Bids in hand get all the time that the listener allows them.
    _ = timeout(if takes_bids { Duration::MAX } else { LAST_REQUESTS_WAIT }, requests).await;
    gateway.shards.stop();
    shard_tasks.join_all().await;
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
