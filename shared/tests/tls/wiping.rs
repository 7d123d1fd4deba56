//! Looks into every block of memory as it is freed, for keys that should have been wiped.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::Arc,
};

use parking_lot::Mutex;
use rustls::{ConnectionTrafficSecrets::*, KeyLog};

use crate::{
    clients::{SUITES, client_config, server},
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

fn copies_left_by_dropping<T>(value: Box<T>, keys: &'static [Vec<u8>]) -> usize {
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

#[test]
fn a_closed_session_leaves_no_key_or_secret_behind() {
    for &suite in SUITES {
        let (secrets, mut config) = (Arc::new(Secrets::default()), client_config(suite));
        config.key_log = secrets.clone();
        let mut client = Client::new(config);
        let (session, _) = client.shake_hands(server(suite), usize::MAX);
        let (both_ways, mut keys) = (client.0.dangerous_extract_secrets().unwrap(), secrets.0.lock().clone());
        for (_, secrets) in [both_ways.tx, both_ways.rx] {
            let (Aes128Gcm { key, .. } | Aes256Gcm { key, .. } | Chacha20Poly1305 { key, .. }) = secrets else {
                panic!()
            };
            keys.push(key.as_ref().to_vec());
        }
        let keys = keys.leak();
        assert_eq!(copies_left_by_dropping(Box::new(keys.to_vec()), keys), keys.len(), "the search finds nothing");
        assert_eq!(copies_left_by_dropping(Box::new(session), keys), 0, "{suite:?}");
    }
}
