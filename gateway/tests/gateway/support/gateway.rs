use std::{net::SocketAddr, path::Path, sync::Arc, time::Duration};

use clap::Parser;
use outcry_gateway::Options;
use outcry_shared::service::{
    http, tls,
    tokens::{Claims, Role, TokenOptions},
};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::{net::TcpStream, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{Watcher, eventually};

pub const SECRET: &str = "a-secret-of-thirty-two-bytes-or-more";

pub fn token(subject: &str, seconds: u64) -> String {
    TokenOptions::with_secret(SECRET).sign(&Claims::new(subject, &[Role::Buyer], Duration::from_secs(seconds))).unwrap()
}

pub fn trusting(certificate: &Path) -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(tls::read_certificates(certificate).unwrap());
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    Arc::new(builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth())
}

pub struct Gateway {
    pub address: SocketAddr,
    pub admin: SocketAddr,
    pub stop: CancellationToken,
    pub task: JoinHandle<anyhow::Result<()>>,
    /// Set if it speaks TLS. It trusts the certificate that the gateway started with.
    pub tls: Option<Arc<ClientConfig>>,
    client: reqwest::Client,
}

impl Gateway {
    /// Waits until it is ready.
    pub async fn start(redis_url: &str, flags: &[&str]) -> Self {
        let gateway = Self::launch(redis_url, flags);
        eventually("the gateway is ready", async || gateway.admin_get("/readyz").await.status() == 200).await;
        gateway
    }

    pub fn launch(redis_url: &str, flags: &[&str]) -> Self {
        let free: SocketAddr = ([127, 0, 0, 1], 0).into();
        let options = Options::parse_from([&["gateway", "--redis-url", redis_url], flags].concat());
        let address = if flags.contains(&"--listen") { options.listen } else { free };
        let listener = options.listener.bind(address, options.reuse_port).unwrap();
        let admin = http::bind(free, false).unwrap();
        let (stop, mut client) = (CancellationToken::new(), http::client().no_proxy());
        let tls = options.listener.tls.tls_certificate.as_deref().map(trusting);
        if let Some(tls) = &tls {
            client = client.tls_backend_preconfigured(ClientConfig::clone(tls));
        }
        Self {
            address: listener.local_addr().unwrap(),
            admin: admin.local_addr().unwrap(),
            task: tokio::spawn(outcry_gateway::serve(options, listener, admin, None, stop.clone())),
            stop,
            tls,
            client: client.build().unwrap(),
        }
    }

    pub fn request(&self, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        self.client.request(method, format!("{scheme}://{}{path}", self.address))
    }

    pub fn get(&self, path: &str) -> reqwest::RequestBuilder {
        self.request(reqwest::Method::GET, path)
    }

    pub async fn admin_get(&self, path: &str) -> reqwest::Response {
        self.client.get(format!("http://{}{path}", self.admin)).send().await.unwrap()
    }

    pub async fn status(&self) -> Value {
        self.admin_get("/status").await.json().await.unwrap()
    }

    pub async fn has_connections(&self, count: usize) {
        eventually("the number of connections", async || self.status().await["connections"] == count).await;
    }

    pub async fn poll(&self, query: &str) -> Value {
        self.get(&format!("/v1/poll?{query}")).send().await.unwrap().json().await.unwrap()
    }

    pub async fn websocket(&self, query: &str) -> Watcher {
        Watcher::websocket_on(TcpStream::connect(self.address).await.unwrap(), self.tls.clone(), query).await
    }

    pub async fn sse(&self, query: &str) -> Watcher {
        Watcher::sse(self.get(&format!("/v1/sse?{query}"))).await
    }
}
