//! The load tester's side of TLS.

use std::net::{SocketAddr, TcpStream};
use std::path::Path;

use outcry_shared::service::tls::read_certificates;
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::{CipherSuite, ClientConfig, ClientConnection, NamedGroup, RootCertStore};

/// Offers what a browser does, in its order, and trusts the system's certificates and those of `ca_file`.
pub fn client_config(ca_file: Option<&Path>, post_quantum: bool) -> anyhow::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    for certificate in ca_file.map(read_certificates).transpose()?.into_iter().flatten() {
        roots.add(certificate)?;
    }
    let classical = [kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    let kx_groups = post_quantum.then_some(kx_group::X25519MLKEM768).into_iter().chain(classical).collect();
    let mut provider = CryptoProvider { kx_groups, ..default_provider() };
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    let builder = ClientConfig::builder_with_provider(provider.into());
    Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
}

/// Whether a server takes X25519MLKEM768 when it is offered. It blocks for one handshake.
pub fn agrees_on_post_quantum(server: SocketAddr, ca_file: &Path) -> anyhow::Result<bool> {
    let mut connection = ClientConnection::new(client_config(Some(ca_file), true)?.into(), server.ip().into())?;
    connection.complete_io(&mut TcpStream::connect(server)?)?;
    Ok(connection.negotiated_key_exchange_group().is_some_and(|group| group.name() == NamedGroup::X25519MLKEM768))
}
