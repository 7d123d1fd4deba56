//! The servers' side of TLS. rustls shakes hands, and then gives its keys to a [`Session`], which has no buffers.

mod certificate;
mod handshake;
mod records;
mod traffic_key;

use std::{path::PathBuf, sync::Arc};

pub use certificate::read_certificates;
pub use handshake::Handshake;
pub use records::{Ended, Session};
use rustls::{
    ServerConfig,
    crypto::{
        CryptoProvider,
        aws_lc_rs::{Ticketer, cipher_suite as suite, default_provider, kx_group},
    },
    server::{NoServerSessionStorage, ResolvesServerCert},
};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct TlsOptions {
    /// PEM certificate chain, with which --listen speaks TLS. A renewed file is taken up by itself [default: plain HTTP]
    #[arg(long, env = "OUTCRY_TLS_CERTIFICATE", value_name = "FILE", requires = "tls_key")]
    pub tls_certificate: Option<PathBuf>,

    /// PEM private key of that certificate, ECDSA or RSA
    #[arg(long, env = "OUTCRY_TLS_KEY", value_name = "FILE", requires = "tls_certificate")]
    pub tls_key: Option<PathBuf>,
}

impl TlsOptions {
    /// `None` for plain HTTP. The files are watched for as long as the result lives.
    pub fn server_config(&self) -> anyhow::Result<Option<Arc<ServerConfig>>> {
        let (Some(chain), Some(key)) = (&self.tls_certificate, &self.tls_key) else { return Ok(None) };
        server_config(certificate::Certificate::watch(chain, key)?).map(Some)
    }
}

fn server_config(certificate: Arc<dyn ResolvesServerCert>) -> anyhow::Result<Arc<ServerConfig>> {
    // With P-384, a client that prefers it would cost twice as much.
    let kx_groups = vec![kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1];
    // The cheapest for the server first. Messages are too small for the choice to matter to a phone.
    let cipher_suites = vec![
        suite::TLS13_AES_128_GCM_SHA256,
        suite::TLS13_AES_256_GCM_SHA384,
        suite::TLS13_CHACHA20_POLY1305_SHA256,
        suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
        suite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
        suite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
        suite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        suite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
        suite::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
    ];
    let provider = CryptoProvider { kx_groups, cipher_suites, ..default_provider() };
    let builder = ServerConfig::builder_with_provider(provider.into());
    let mut config =
        builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_cert_resolver(certificate);
    config.ignore_client_order = true;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config.enable_secret_extraction = true;
    // The client keeps the ticket, so resuming costs no memory here. Each resumption earns the next ticket.
    config.ticketer = Ticketer::new()?;
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 1;
    Ok(Arc::new(config))
}
