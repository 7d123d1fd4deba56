//! The load tester's side of TLS.

use std::path::Path;

use anyhow::{Context, ensure};
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};

/// The system's certificates, and those of `ca_file`.
pub fn client_config(ca_file: Option<&Path>) -> anyhow::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if let Some(file) = ca_file {
        let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let certificates = certificates.with_context(|| format!("cannot read {}", file.display()))?;
        ensure!(roots.add_parsable_certificates(certificates).0 > 0, "{} holds no PEM certificate", file.display());
    }
    // In a browser's order. The library's own puts P-384 before X25519, which costs nginx several times as much.
    let kx_groups = vec![kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    let builder = ClientConfig::builder_with_provider(CryptoProvider { kx_groups, ..default_provider() }.into());
    Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
}
