//! `outcry serve`: the bid API, a gateway and the pages, in one process and on one port.

use std::sync::Arc;

use anyhow::ensure;
use axum::Router;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use outcry_bid_api::BidApi;
use outcry_gateway::LocalBidApi;
use outcry_shared::service::http::{self, Listener};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// Both servers' flags. One that both have is given once, and has the gateway's default.
pub struct Options {
    pub gateway: outcry_gateway::Options,
    pub bid_api: outcry_bid_api::Options,
}

impl Args for Options {
    fn augment_args(command: Command) -> Command {
        let gateway = outcry_gateway::Options::augment_args(Command::new("gateway"));
        let bid_api = outcry_bid_api::Options::augment_args(Command::new("bid-api"));
        let is_new = |flag: &&clap::Arg| gateway.get_arguments().all(|known| known.get_id() != flag.get_id());
        let flags = gateway.get_arguments().chain(bid_api.get_arguments().filter(is_new));
        command.args(flags.cloned().enumerate().map(|(place, flag)| match flag.get_id().as_str() {
            "listen" => flag.help("Address for bidders and watchers").display_order(place),
            // There is nobody to drain to, unless --reuse-port has started a successor.
            "drain_seconds" => flag.default_value("0").display_order(place),
            "api_url" | "api_ca_file" => flag.hide(true),
            _ => flag.display_order(place),
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { gateway: <_>::from_arg_matches(matches)?, bid_api: <_>::from_arg_matches(matches)? })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.gateway.update_from_arg_matches(matches)?;
        self.bid_api.update_from_arg_matches(matches)
    }
}

pub async fn run(options: Options, stop: CancellationToken) -> anyhow::Result<()> {
    let gateway = &options.gateway;
    ensure!(gateway.api_url.is_none(), "`outcry serve` has its own bid API: leave out --api-url (OUTCRY_API_URL)");
    let listener = gateway.listener.bind(gateway.listen, gateway.reuse_port)?;
    let admin = http::bind(gateway.admin_listen, false)?;
    match stop.run_until_cancelled(Site::start(options, stop.clone())).await.transpose()? {
        Some(site) => site.serve(listener, admin, Router::new()).await,
        None => Ok(()),
    }
}

/// A bid API that is running, and a gateway that is about to.
pub struct Site {
    bid_api: BidApi,
    gateway: outcry_gateway::Options,
    stop: CancellationToken,
}

impl Site {
    pub async fn start(options: Options, stop: CancellationToken) -> anyhow::Result<Self> {
        let bid_api = BidApi::start(&options.bid_api, stop.clone()).await?;
        Ok(Self { bid_api, gateway: options.gateway, stop })
    }

    /// Serves until the stop, with `more_routes` beside the site's own. The jobs outlast the bids in hand.
    pub async fn serve(self, listener: Listener, admin: TcpListener, more_routes: Router) -> anyhow::Result<()> {
        let routes = outcry_web::pages_router().merge(more_routes).fallback_service(self.bid_api.router());
        let bid_api = LocalBidApi { routes, readiness: Arc::new(self.bid_api.readiness()) };
        let outcome = outcry_gateway::serve(self.gateway, listener, admin, Some(bid_api), self.stop).await;
        self.bid_api.finish().await;
        outcome
    }
}
