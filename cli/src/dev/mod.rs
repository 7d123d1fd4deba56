//! `outcry dev`: a private Postgres and Redis, both services, a stand-in for Stripe and the demo, on one port.

mod auctioneer;
mod banner;
mod bidders;
mod catalogue;
mod fleet;
mod gateway_status;
mod identities;
mod routes;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Parser;
use clap::builder::BoolishValueParser;
use outcry_loadtest::drive::Api;
use outcry_local::{Postgres, Redis};
use outcry_shared::service::http;
use outcry_shared::service::tokens::TokenOptions;
use outcry_stripe::stand_in::{self, Behaviour, StandIn};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::data_dir::DataDir;
use crate::serve::{self, Site};

const ROUND: Duration = Duration::from_millis(800);

#[derive(clap::Args)]
#[command(after_help = "With no OUTCRY_JWT_SECRET, a key is made and kept in the data directory.")]
pub struct Options {
    /// The loopback port for the pages, the bid API and the gateway. 0 picks a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    #[command(flatten)]
    data_dir: DataDir,
    /// Demo lots to keep open. With 0 there are none, and no flash sale
    #[arg(long, default_value_t = 12, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1000))]
    lots: u32,
    /// Leave the bidding and buying to people [default: simulated bidders join in]
    #[arg(long, value_parser = BoolishValueParser::new())]
    no_bidders: bool,
    /// Run two bid APIs and three gateways as processes, behind nginx [default: all in this process]
    #[arg(long, value_parser = BoolishValueParser::new())]
    fleet: bool,
    /// Address for /healthz, /readyz, /metrics and /status. Port 0 picks a free one, as each server of a fleet does
    #[arg(long, default_value = "127.0.0.1:0", value_name = "ADDRESS")]
    admin_listen: SocketAddr,
    #[command(flatten)]
    tokens: TokenOptions,
}

/// What the services stand on. It all stops when this is dropped.
struct Backing {
    stripe: StandIn,
    redis: Redis,
    postgres: Postgres,
}

pub async fn run(mut options: Options, stop: CancellationToken) -> anyhow::Result<()> {
    let _lock = options.data_dir.lock()?;
    let listener = http::bind((Ipv4Addr::LOCALHOST, options.port).into(), false);
    let listener =
        listener.with_context(|| format!("port {} is not free; choose another with --port", options.port))?;
    let admin = http::bind(options.admin_listen, false)?;
    let secret = options.data_dir.secret()?;
    options.tokens.jwt_secret.get_or_insert(secret);

    let Some(backing) = stop.run_until_cancelled(Backing::start(&options.data_dir)).await.transpose()? else {
        return Ok(());
    };
    if options.fleet {
        let address = listener.local_addr()?;
        drop((listener, admin));
        return stop.run_until_cancelled(fleet::serve(&options, backing, address)).await.unwrap_or(Ok(()));
    }
    serve(&options, backing, listener, admin, stop).await
}

impl Backing {
    async fn start(data_dir: &DataDir) -> anyhow::Result<Self> {
        let charges = Behaviour { latency_ms: 700, jitter_ms: 300, ..Behaviour::default() };
        let directory = data_dir.path()?.join("postgres");
        let (stripe, redis, postgres) =
            tokio::try_join!(StandIn::start(charges), Redis::start(), Postgres::start(&directory))?;
        Ok(Self { stripe, redis, postgres })
    }
}

async fn serve(
    options: &Options,
    mut backing: Backing,
    listener: TcpListener,
    admin: TcpListener,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (url, admin_url) = (format!("http://{}", listener.local_addr()?), format!("http://{}", admin.local_addr()?));
    let (redis_url, database_url) = (backing.redis.url(), backing.postgres.url());
    let mut api_options = outcry_bid_api::Options::try_parse_from([
        "bid-api",
        &format!("--database-url={database_url}"),
        &format!("--redis-url={redis_url}"),
        &format!("--stripe-url={}", backing.stripe.url()),
        &format!("--stripe-key={}", stand_in::SECRET_KEY),
        // A developer's webhook receiver is on this machine.
        "--allow-private-webhooks",
    ])?;
    let mut gateway_options =
        outcry_gateway::Options::try_parse_from(["gateway", "--redis-url", &redis_url, "--drain-seconds=0"])?;
    (api_options.tokens, gateway_options.tokens) = (options.tokens.clone(), options.tokens.clone());

    let site = Site::start(serve::Options { gateway: gateway_options, bid_api: api_options }, stop.clone()).await?;
    let stocked = CancellationToken::new();
    let demo_routes = routes::router(options.tokens.clone(), std::slice::from_ref(&admin_url), stocked.clone())?;
    let site = site.serve(listener.into(), admin, demo_routes);

    let parts = [("Metrics".to_owned(), format!("{admin_url}/metrics"))];
    let demo = run_demo(options, &mut backing, &url, &parts, stocked);
    let demo = async { stop.run_until_cancelled(demo).await.unwrap_or(Ok(())) };
    tokio::try_join!(site, demo).map(drop)
}

/// `parts` are further lines for the banner.
async fn run_demo(
    options: &Options,
    backing: &mut Backing,
    url: &str,
    parts: &[(String, String)],
    stocked: CancellationToken,
) -> anyhow::Result<()> {
    let api = Api::new(&url.parse()?, &options.tokens, identities::STAFF, None)?;
    identities::store_payment_methods(&api).await?;
    let stock = auctioneer::restock(&api, options.lots).await?;
    banner::print(&api, &stock, url, parts, &options.data_dir)?;
    stocked.cancel();
    keep_going(options, &api, backing).await
}

/// Renews the demo and bids on it. It returns only if a private server has died.
async fn keep_going(options: &Options, api: &Api, backing: &mut Backing) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(ROUND).await;
        if !backing.postgres.process().is_running() {
            bail!("Postgres has stopped, saying:\n{}", backing.postgres.process().log_tail());
        }
        if !backing.redis.process().is_running() {
            tracing::warn!("Redis has stopped, so an empty one is being started");
            backing.redis.restart().await?;
        }
        match auctioneer::restock(api, options.lots).await {
            Ok(stock) if !options.no_bidders => bidders::take_turns(api, &stock).await?,
            Ok(_) => {}
            Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot renew the demo"),
        }
    }
}
