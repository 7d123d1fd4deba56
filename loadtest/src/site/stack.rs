//! A private Outcry: Postgres, Redis, a bid API and gateways, each a process whose cost can be read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use outcry_local::{Certificate, Port, Postgres, Redis, Service, Signal, random_secret};
use outcry_shared::service::http;
use outcry_stripe::stand_in::{self, Behaviour, StandIn};
use serde::{Deserialize, Serialize};
use url::Url;

use super::cores;
use crate::measure::usage::Usage;
use crate::options::StackOptions;

const RENEWAL_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub gateways: u32,
    /// How the stand-in for Stripe behaves. Without one, nothing is charged.
    pub provider: Option<Behaviour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Server {
    Gateway,
    BidApi,
    Postgres,
    Redis,
}

impl Server {
    pub const ALL: [Self; 4] = [Self::Gateway, Self::BidApi, Self::Postgres, Self::Redis];

    pub fn label(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::BidApi => "bid API",
            Self::Postgres => "Postgres",
            Self::Redis => "Redis",
        }
    }
}

/// Everything stops, and its data is deleted, when this is dropped.
pub struct Stack {
    gateways: Vec<Service>,
    bid_api: Service,
    pub provider: Option<StandIn>,
    pub redis: Redis,
    pub postgres: Postgres,
    gateway_port: Port,
    api_port: Port,
    secret: String,
    certificate: Option<Certificate>,
    gateway_cores: Vec<usize>,
    /// What gateways had used when they were killed.
    earlier_gateway_seconds: f64,
}

impl Stack {
    /// `outcry` is the binary that the services run. Cores are chosen for the calling thread, so call it from
    /// `block_on` and not from a task that can move between threads.
    pub async fn start(outcry: &Path, options: &StackOptions, needs: Needs) -> anyhow::Result<Self> {
        cores::pin(&options.backend_cores)?;
        let (postgres, redis) = tokio::try_join!(Postgres::temporary(), Redis::start())?;
        let (gateway_port, api_port, secret) = (Port::reserve()?, Port::reserve()?, random_secret());
        let certificate = (!options.no_tls).then(Certificate::new).transpose()?;
        let service = |name, port: &Port| {
            let mut service = Service::new(outcry, name, port.address())?;
            service.command.env("OUTCRY_REDIS_URL", redis.url()).env("OUTCRY_JWT_SECRET", &secret);
            service.command.args(certificate.iter().flat_map(Certificate::flags));
            anyhow::Ok(service)
        };

        let mut bid_api = service("bid-api", &api_port)?;
        // A few simulated buyers stand for many people, so the limit for one person does not apply.
        bid_api.command.env("OUTCRY_DATABASE_URL", postgres.url()).arg("--user-rate-limit=0");
        let mut provider = None;
        if let Some(behaviour) = needs.provider {
            let url = provider.insert(StandIn::start(behaviour).await?).url();
            bid_api.command.args(["--stripe-url", url, "--stripe-key", stand_in::SECRET_KEY, "--stripe-rate-limit=0"]);
        }
        bid_api.spawn()?;
        bid_api.ready().await.context("the bid API did not start")?;

        let mut gateways = Vec::new();
        for _ in 0..needs.gateways {
            let mut gateway = service("gateway", &gateway_port)?;
            gateway.command.args(["--reuse-port", "--api-url", base_url(&api_port, &certificate).as_str()]);
            gateway.command.envs(certificate.iter().map(|it| ("OUTCRY_API_CA_FILE", it.chain_file())));
            // The machine is what is being measured, so only its own limit on open files applies.
            gateway.command.arg(format!("--max-connections={}", u32::MAX));
            gateways.push(gateway);
        }
        let (gateway_cores, earlier_gateway_seconds) = (options.gateway_cores.clone(), 0.0);
        let mut stack = Self {
            gateways,
            bid_api,
            provider,
            redis,
            postgres,
            gateway_port,
            api_port,
            secret,
            certificate,
            gateway_cores,
            earlier_gateway_seconds,
        };
        stack.restart_gateways(&[]).await?;
        Ok(stack)
    }

    /// Kills every gateway at once and starts them again. The calling thread ends up on `own_cores`.
    pub async fn restart_gateways(&mut self, own_cores: &[usize]) -> anyhow::Result<()> {
        self.earlier_gateway_seconds = self.usage(Server::Gateway).unwrap_or_default().cpu_seconds;
        self.gateways.iter().for_each(|gateway| gateway.process.signal(Signal::KILL));
        // A process with many sockets takes a while to die, and bids must go on meanwhile.
        while self.gateways.iter_mut().any(|gateway| gateway.process.is_running()) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        cores::pin(&self.gateway_cores)?;
        self.gateways.iter_mut().try_for_each(Service::spawn)?;
        cores::pin(own_cores)?;
        for gateway in &mut self.gateways {
            gateway.ready().await.context("a gateway did not start")?;
        }
        Ok(())
    }

    /// Renews the certificate in place, and waits until every gateway serves the new one.
    pub async fn renew_certificate(&mut self) -> anyhow::Result<()> {
        let certificate = self.certificate.as_mut().context("the stack has no TLS")?;
        certificate.renew()?;
        let (client, renewed) = (http::client().no_proxy().tls_certs_only([]).build()?, certificate.expiry_metric());
        let all_renewed = async {
            for gateway in &self.gateways {
                let url = format!("http://{}/metrics", gateway.admin_address());
                while !client.get(&url).send().await?.text().await?.contains(&renewed) {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
            Ok(())
        };
        tokio::time::timeout(RENEWAL_DEADLINE, all_renewed).await.context("a gateway still has the old one")?
    }

    /// The certificate that clients must trust.
    pub fn ca_file(&self) -> Option<PathBuf> {
        self.certificate.as_ref().map(Certificate::chain_file)
    }

    pub fn gateway_url(&self) -> Url {
        base_url(&self.gateway_port, &self.certificate)
    }

    pub fn api_url(&self) -> Url {
        base_url(&self.api_port, &self.certificate)
    }

    /// The key that its tokens are signed with.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    pub fn pids(&self, server: Server) -> Vec<u32> {
        match server {
            Server::Gateway => self.gateways.iter().filter_map(|gateway| gateway.process.pid()).collect(),
            Server::BidApi => self.bid_api.process.pid().into_iter().collect(),
            Server::Postgres => self.postgres.pid().into_iter().collect(),
            Server::Redis => self.redis.pid().into_iter().collect(),
        }
    }

    pub fn usage(&self, server: Server) -> Option<Usage> {
        let mut usage = Usage::of(&self.pids(server))?;
        if server == Server::Gateway {
            usage.cpu_seconds += self.earlier_gateway_seconds;
        }
        Some(usage)
    }
}

fn base_url(port: &Port, certificate: &Option<Certificate>) -> Url {
    format!("{}://{}", if certificate.is_some() { "https" } else { "http" }, port.address())
        .parse()
        .expect("an address makes a URL")
}
