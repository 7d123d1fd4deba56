//! The process's budget of client sockets, which leaves descriptors over for Redis, Postgres and the admin port.

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;

/// Descriptors that clients never get.
const RESERVED: usize = 256;

/// Tried in turn: macOS reports no hard limit and yet refuses anything above its own ceiling.
const CEILINGS: [u64; 3] = [1 << 24, 1 << 16, 10_240];

static LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let maximum = getrlimit(Resource::Nofile).maximum;
    for ceiling in CEILINGS {
        let current = Some(maximum.map_or(ceiling, |hard| hard.min(ceiling)));
        if setrlimit(Resource::Nofile, Rlimit { current, maximum }).is_ok() {
            break;
        }
    }
    getrlimit(Resource::Nofile).current.unwrap_or(CEILINGS[0]) as usize
});

static FREE: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(client_capacity()));

/// Raises the soft limit on open files to the hard one, and returns it.
pub fn raise_limit() -> usize {
    *LIMIT
}

/// How many client sockets this process can hold at once.
pub fn client_capacity() -> usize {
    let limit = raise_limit();
    limit - RESERVED.min(limit / 2)
}

/// The right to hold one client socket. It has no size, so a watcher pays nothing for it.
#[derive(Debug)]
pub struct SocketPermit(());

impl SocketPermit {
    pub fn take() -> Option<Self> {
        FREE.try_acquire().ok()?.forget();
        Some(Self(()))
    }

    /// Waits until another socket has closed.
    pub async fn freed() -> Self {
        FREE.acquire().await.expect("the semaphore is never closed").forget();
        Self(())
    }
}

impl Drop for SocketPermit {
    fn drop(&mut self) {
        FREE.add_permits(1);
    }
}
