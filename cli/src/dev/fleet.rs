//! `outcry dev --fleet`: the demo on two bid APIs and three gateways, each a process, behind nginx.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use outcry_deploy::{Fleet, Front, Pages, Prometheus, Settings};
use outcry_shared::service::http;
use outcry_stripe::stand_in;
use tokio_util::sync::CancellationToken;

use super::{Backing, Options, routes, run_demo};

/// Long enough to watch the others carry on without a server.
const RESTART_AFTER: Duration = Duration::from_secs(3);

pub(super) async fn serve(options: &Options, mut backing: Backing, address: SocketAddr) -> anyhow::Result<()> {
    let pages = http::bind((Ipv4Addr::LOCALHOST, 0).into(), false)?;
    let settings = Settings {
        binary: std::env::current_exe().context("cannot find this program's own file")?,
        // The demo's pages need one origin.
        front: Front::Nginx,
        postgres: &backing.postgres,
        redis: &backing.redis,
        environment: environment(options, &backing),
        pages: Some(Pages { address, server: pages.local_addr()? }),
    };
    let mut fleet = Fleet::start(settings).await?;
    let prometheus = Prometheus::start(&fleet).await?;

    let gateways = fleet.gateways().iter();
    let admin_urls: Vec<_> = gateways.map(|server| format!("http://{}", server.service.admin_address())).collect();
    let stocked = CancellationToken::new();
    let routes =
        outcry_web::pages_router().merge(routes::router(options.tokens.clone(), &admin_urls, stocked.clone())?);
    tokio::spawn(http::serve(pages, routes, CancellationToken::new()));

    let (url, parts) = (format!("http://{address}"), describe(&fleet, prometheus.as_ref()));
    tokio::try_join!(run_demo(options, &mut backing, &url, &parts, stocked), supervise(&mut fleet)).map(drop)
}

fn environment(options: &Options, backing: &Backing) -> Vec<(&'static str, String)> {
    let keys = &options.tokens;
    let variables = [
        ("OUTCRY_JWT_SECRET", keys.jwt_secret.as_deref()),
        ("OUTCRY_JWKS_URL", keys.jwks_url.as_ref().map(AsRef::as_ref)),
        ("OUTCRY_JWT_ISSUER", keys.jwt_issuer.as_deref()),
        ("OUTCRY_JWT_AUDIENCE", keys.jwt_audience.as_deref()),
        ("OUTCRY_STRIPE_URL", Some(backing.stripe.url())),
        ("OUTCRY_STRIPE_KEY", Some(stand_in::SECRET_KEY)),
        ("OUTCRY_ALLOW_PRIVATE_WEBHOOKS", Some("true")),
    ];
    variables.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned()))).collect()
}

fn describe(fleet: &Fleet, prometheus: Option<&Prometheus>) -> Vec<(String, String)> {
    let tls = format!("{} (curl --cacert {})", fleet.proxy.api_url(), fleet.proxy.certificate().chain_file().display());
    let prometheus = prometheus.map_or("not installed".to_owned(), |found| format!("http://{}", found.address()));
    let servers = fleet.servers.iter().map(|server| {
        let pid = server.service.process.pid().unwrap_or_default();
        (server.node.to_string(), format!("http://{}/metrics, pid {pid}", server.service.admin_address()))
    });
    [("With TLS".to_owned(), tls), ("Prometheus".to_owned(), prometheus)].into_iter().chain(servers).collect()
}

/// Starts again whatever has exited, as Compose would.
async fn supervise(fleet: &mut Fleet) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(RESTART_AFTER).await;
        for server in &mut fleet.servers {
            if !server.service.process.is_running() {
                server.start().await?;
                tracing::warn!(
                    pid = server.service.process.pid(),
                    "{} had stopped, and was started again",
                    server.node
                );
            }
        }
        if !fleet.proxy.process.is_running() {
            fleet.proxy.restart().await?;
        }
    }
}
