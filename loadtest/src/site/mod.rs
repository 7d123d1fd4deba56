//! What is being tested: the user's servers, or a private stack.

pub mod cores;
pub mod preflight;
mod stack;

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use outcry_shared::service::tokens::TokenOptions;
use tokio::net::TcpStream;
use url::Url;

pub use stack::{Needs, Server, Stack};

use crate::drive::Api;
use crate::options::{RunOptions, StackOptions};

const STAFF: &str = "loadtest-staff";
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

pub(crate) struct Site {
    pub gateway: Url,
    pub api: Api,
    /// Certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    pub stack: Option<Stack>,
}

impl Site {
    /// Finds or starts the servers, and then moves this thread and its future children to the generator's cores.
    pub async fn open(options: &RunOptions, needs: Needs, outcry: &Path) -> anyhow::Result<Self> {
        let site = if let Some(gateway) = options.gateway_url.clone() {
            let has_key = options.tokens.jwt_secret.is_some();
            ensure!(has_key, "set OUTCRY_JWT_SECRET to the target's: the load tester signs its own tokens");
            let StackOptions { gateways, gateway_cores, backend_cores, no_tls } = &options.stack;
            let shapes_a_stack =
                gateways.is_some() || !gateway_cores.is_empty() || !backend_cores.is_empty() || *no_tls;
            ensure!(
                !shapes_a_stack,
                "--gateways, --gateway-cores, --backend-cores and --no-tls apply only to a private stack"
            );
            let ca_file = options.ca_file.clone();
            let api =
                Api::new(options.api_url.as_ref().unwrap_or(&gateway), &options.tokens, STAFF, ca_file.as_deref())?;
            Self { gateway, api, ca_file, stack: None }
        } else {
            ensure!(options.api_url.is_none(), "--api-url (or OUTCRY_API_URL) needs --gateway-url too");
            let stack = Stack::start(outcry, &options.stack, needs).await.context("cannot start a private stack")?;
            let (keys, ca_file) = (TokenOptions::with_secret(stack.secret()), stack.ca_file());
            let api = Api::new(&stack.api_url(), &keys, STAFF, ca_file.as_deref())?;
            Self { gateway: stack.gateway_url(), api, ca_file, stack: Some(stack) }
        };
        cores::pin(&options.generator_cores)?;
        Ok(site)
    }

    pub fn describe(&self) -> String {
        match self.stack {
            Some(_) if self.gateway.scheme() == "https" => "a private stack, over TLS".to_owned(),
            Some(_) => "a private stack, without TLS".to_owned(),
            None => self.gateway.to_string(),
        }
    }

    /// The gateway's addresses that take connections: a name often also has one of a family that has no route.
    pub async fn gateway_addresses(&self, sources: &[IpAddr]) -> anyhow::Result<Vec<SocketAddr>> {
        let (mut reachable, mut cause) = (Vec::new(), "it has no address of the source addresses' family".to_owned());
        for address in self.gateway.socket_addrs(|| None)? {
            if sources.iter().all(|source| source.is_ipv4() == address.is_ipv4()) {
                match tokio::time::timeout(CONNECT_DEADLINE, TcpStream::connect(address)).await {
                    Ok(Ok(_)) => reachable.push(address),
                    Ok(Err(error)) => cause = error.to_string(),
                    Err(_) => cause = format!("no answer in {CONNECT_DEADLINE:?}"),
                }
            }
        }
        ensure!(!reachable.is_empty(), "cannot reach a gateway at {}: {cause}", self.gateway);
        Ok(reachable)
    }
}
