//! Looks into every block of memory as it is freed, for keys that should have been wiped.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::Arc,
};

use axum::{Extension, Router};
use outcry_shared::service::{
    http::{self, ListenerOptions, TakeOver},
    tls::TlsOptions,
};
use parking_lot::Mutex;
use rustls::{ConnectionTrafficSecrets::*, KeyLog};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_util::sync::CancellationToken;

use crate::{
    clients::{IDENTITY, SUITES, client_config, server},
    handshake::Client,
};

thread_local! {
    static WANTED: Cell<&'static [Vec<u8>]> = const { Cell::new(&[]) };
    static FOUND: Cell<usize> = const { Cell::new(0) };
}

struct Inspector;

#[global_allocator]
static ALLOCATOR: Inspector = Inspector;

// SAFETY: the system's allocator does the work. A block is zeroed when it is made, and read before it is freed.
#[expect(unsafe_code)]
unsafe impl GlobalAlloc for Inspector {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        for key in WANTED.get() {
            let bytes = unsafe { std::slice::from_raw_parts(block, layout.size()) };
            FOUND.set(FOUND.get() + usize::from(bytes.windows(key.len()).any(|window| window == key)));
        }
        unsafe { System.dealloc(block, layout) }
    }
}

fn copies_left_by_dropping<T>(value: T, keys: &'static [Vec<u8>]) -> usize {
    WANTED.set(keys);
    drop(std::hint::black_box(value));
    WANTED.set(&[]);
    FOUND.take()
}

#[derive(Debug, Default)]
struct Secrets(Mutex<Vec<Vec<u8>>>);

impl KeyLog for Secrets {
    fn log(&self, _: &str, _: &[u8], secret: &[u8]) {
        self.0.lock().push(secret.to_vec());
    }
}

fn traffic_keys(client: Client) -> Vec<Vec<u8>> {
    let both_ways = client.0.dangerous_extract_secrets().unwrap();
    let key = |(_, secrets)| match secrets {
        Aes128Gcm { key, .. } | Aes256Gcm { key, .. } | Chacha20Poly1305 { key, .. } => key.as_ref().to_vec(),
        _ => panic!("an unknown cipher"),
    };
    vec![key(both_ways.tx), key(both_ways.rx)]
}

#[test]
fn a_closed_session_leaves_no_key_or_secret_behind() {
    for &suite in SUITES {
        let (secrets, mut config) = (Arc::new(Secrets::default()), client_config(suite));
        config.key_log = secrets.clone();
        let mut client = Client::new(config);
        let (session, _) = client.shake_hands(server(suite), usize::MAX);
        let keys = [traffic_keys(client), secrets.0.lock().clone()].concat().leak();
        assert_eq!(copies_left_by_dropping(keys.to_vec(), keys), keys.len(), "the search finds nothing");
        assert_eq!(copies_left_by_dropping(session, keys), 0, "{suite:?}");
    }
}

#[tokio::test]
async fn nor_is_a_key_left_on_the_way_from_the_handshake_to_a_bare_socket() {
    let (handed_over, mut sockets) = tokio::sync::mpsc::unbounded_channel();
    let take_over = async move || Extension(TakeOver::new(move |socket| handed_over.send(Box::new(socket)).unwrap()));
    let pair = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&pair, IDENTITY.cert.pem() + &IDENTITY.signing_key.serialize_pem()).unwrap();
    let tls = TlsOptions { tls_certificate: Some(pair.path().into()), tls_key: Some(pair.path().into()) };
    let listener = ListenerOptions { tls, ..Default::default() }.bind(([127, 0, 0, 1], 0).into(), false).unwrap();
    let mut stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let stop = CancellationToken::new();
    let server = tokio::spawn(http::serve(listener, Router::new().fallback(take_over), stop.clone()));

    let mut client = Client::new(client_config(*SUITES[0]));
    stream.write_all(&client.send(b"")).await.unwrap();
    while client.0.is_handshaking() {
        let mut flight = Vec::new();
        assert_ne!(stream.read_buf(&mut flight).await.unwrap(), 0);
        client.receive(&flight).unwrap();
    }
    let request = client.send(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    WANTED.set(traffic_keys(client).leak());
    stream.write_all(&request).await.unwrap();
    drop(*sockets.recv().await.unwrap());
    stop.cancel();
    server.await.unwrap();
    assert_eq!(FOUND.take(), 0);
}
