//! Configurations for one cipher suite, and a client that seals whatever it is told to with rustls's ciphers.

use std::sync::{Arc, LazyLock};

use outcry_shared::service::tls::{Handshake, Session};
use rustls::{
    ClientConfig, ConnectionTrafficSecrets, ContentType, ProtocolVersion, RootCertStore, ServerConfig,
    SupportedCipherSuite,
    client::{ClientConnectionData, UnbufferedClientConnection},
    crypto::{
        CryptoProvider,
        aws_lc_rs::{cipher_suite::*, default_provider, kx_group},
        cipher::{MessageEncrypter, OutboundPlainMessage},
    },
    kernel::KernelConnection,
    pki_types::PrivatePkcs8KeyDer,
    unbuffered::{ConnectionState, UnbufferedStatus},
};

/// Each cipher in each version, TLS 1.3 first.
pub static SUITES: [&SupportedCipherSuite; 6] = [
    &TLS13_AES_128_GCM_SHA256,
    &TLS13_AES_256_GCM_SHA384,
    &TLS13_CHACHA20_POLY1305_SHA256,
    &TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
    &TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
    &TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
];

pub static IDENTITY: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());

fn provider(suite: SupportedCipherSuite) -> Arc<CryptoProvider> {
    CryptoProvider { cipher_suites: vec![suite], kx_groups: vec![kx_group::X25519], ..default_provider() }.into()
}

pub fn server(suite: SupportedCipherSuite) -> Handshake {
    let key = PrivatePkcs8KeyDer::from(IDENTITY.signing_key.serialize_der()).into();
    let builder = ServerConfig::builder_with_provider(provider(suite)).with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_no_client_auth().with_single_cert(vec![IDENTITY.cert.der().clone()], key).unwrap();
    config.enable_secret_extraction = true;
    Handshake::new(config.into()).unwrap()
}

pub fn client_config(suite: SupportedCipherSuite) -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(IDENTITY.cert.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(provider(suite)).with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.enable_secret_extraction = true;
    config
}

pub struct Forger {
    suite: SupportedCipherSuite,
    keys: KernelConnection<ClientConnectionData>,
    encrypter: Box<dyn MessageEncrypter>,
    sequence: u64,
}

impl Forger {
    pub fn connect(suite: SupportedCipherSuite) -> (Self, Box<Session>) {
        let name = "localhost".try_into().unwrap();
        let mut client = UnbufferedClientConnection::new(client_config(suite).into(), name).unwrap();
        let (mut server, mut to_server, mut to_client) = (server(suite), Vec::new(), Vec::new());
        loop {
            let UnbufferedStatus { discard, state } = client.process_tls_records(&mut to_client);
            let mut is_done = false;
            match state.unwrap() {
                ConnectionState::EncodeTlsData(mut record) => {
                    let mut bytes = [0; 2048];
                    let length = record.encode(&mut bytes).unwrap();
                    to_server.extend(&bytes[..length]);
                }
                ConnectionState::TransmitTlsData(flight) => flight.done(),
                state => is_done = matches!(state, ConnectionState::WriteTraffic(_)),
            }
            to_client.drain(..discard);
            if server.advance(&mut to_server, &mut to_client).unwrap() && is_done && !client.is_handshaking() {
                break;
            }
        }
        let (secrets, keys) = client.dangerous_into_kernel_connection().unwrap();
        let mut forger = Self { suite, keys, encrypter: encrypter(suite, secrets.tx.1), sequence: 0 };
        // The provider insists on starting from record 0.
        (0..secrets.tx.0).for_each(|_| drop(forger.seal(ContentType::Handshake, b"")));
        (forger, server.into_session().unwrap())
    }

    pub fn seal(&mut self, typ: ContentType, content: &[u8]) -> Vec<u8> {
        let message = OutboundPlainMessage { typ, version: ProtocolVersion::TLSv1_2, payload: content.into() };
        self.sequence += 1;
        self.encrypter.encrypt(message, self.sequence - 1).unwrap().encode()
    }

    pub fn data(&mut self, content: &[u8]) -> Vec<u8> {
        self.seal(ContentType::ApplicationData, content)
    }

    /// TLS 1.3 only. The provider adds the last zero, as the record's type.
    pub fn padded_data(&mut self, content: &[u8], zeros: usize) -> Vec<u8> {
        self.seal(0.into(), &[content, &[ContentType::ApplicationData.into()], &vec![0; zeros]].concat())
    }

    /// TLS 1.3 only. The message is spread over records of `piece` bytes.
    pub fn update_key(&mut self, requests_update: bool, piece: usize) -> Vec<u8> {
        let message = [24, 0, 0, 1, requests_update.into()];
        let wire = message.chunks(piece).flat_map(|piece| self.seal(ContentType::Handshake, piece)).collect();
        let (sequence, secrets) = self.keys.update_tx_secret().unwrap();
        (self.sequence, self.encrypter) = (sequence, encrypter(self.suite, secrets));
        wire
    }
}

fn encrypter(suite: SupportedCipherSuite, secrets: ConnectionTrafficSecrets) -> Box<dyn MessageEncrypter> {
    use ConnectionTrafficSecrets::*;
    let (Aes128Gcm { key, iv } | Aes256Gcm { key, iv } | Chacha20Poly1305 { key, iv }) = secrets else { panic!() };
    match suite {
        SupportedCipherSuite::Tls13(suite) => suite.aead_alg.encrypter(key, iv),
        SupportedCipherSuite::Tls12(suite) => {
            let (fixed, explicit) = iv.as_ref().split_at(suite.aead_alg.key_block_shape().fixed_iv_len);
            suite.aead_alg.encrypter(key, fixed, explicit)
        }
    }
}
