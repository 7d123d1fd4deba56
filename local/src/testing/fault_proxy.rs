//! A TCP proxy that breaks in the ways networks do.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Mode {
    #[default]
    Healthy,
    Silent,
    Refusing,
    DroppingReplies,
    HoldingReplies,
}

/// Connections are numbered from 0 as they are accepted.
#[derive(Clone, Copy, Debug, Default)]
struct Faults {
    mode: Mode,
    cut_below: usize,
    stranded_below: usize,
}

#[derive(Debug, Default)]
struct Shared {
    faults: watch::Sender<Faults>,
    accepted: AtomicUsize,
    dropped_bytes: AtomicUsize,
}

/// Forwards a loopback port to `upstream` until told to misbehave. Dropping it closes everything.
#[derive(Debug)]
pub struct FaultProxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    _acceptor: AbortOnDropHandle<()>,
}

impl FaultProxy {
    pub async fn start(upstream: SocketAddr) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a port for the proxy");
        let address = listener.local_addr().expect("the proxy's address");
        let shared = Arc::<Shared>::default();
        let acceptor = tokio::spawn(accept(listener, upstream, shared.clone()));
        Self { address, shared, _acceptor: AbortOnDropHandle::new(acceptor) }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Passes nothing either way and closes nothing, on old and new connections. Healing delivers what waited.
    pub fn go_silent(&self) {
        self.set(Mode::Silent);
    }

    /// Makes today's connections silent for good while new ones work, as when a firewall forgets them.
    pub fn strand(&self) {
        self.shared.faults.send_modify(|faults| faults.stranded_below = self.accepted());
    }

    /// Closes every connection. New ones are treated as before.
    pub fn cut(&self) {
        self.shared.faults.send_modify(|faults| faults.cut_below = self.accepted());
    }

    /// Closes every connection, and resets each new one at once.
    pub fn refuse(&self) {
        self.set(Mode::Refusing);
        self.cut();
    }

    /// Throws away what the server sends, while the client's bytes still arrive.
    pub fn drop_replies(&self) {
        self.set(Mode::DroppingReplies);
    }

    /// Stops reading from the server, so that its buffers fill, while the client's bytes still arrive.
    pub fn hold_replies(&self) {
        self.set(Mode::HoldingReplies);
    }

    pub fn heal(&self) {
        self.set(Mode::Healthy);
    }

    /// How many connections were ever made, refused ones included.
    pub fn accepted(&self) -> usize {
        self.shared.accepted.load(SeqCst)
    }

    /// How much [`Self::drop_replies`] has thrown away, for a test to wait on.
    pub fn dropped_bytes(&self) -> usize {
        self.shared.dropped_bytes.load(SeqCst)
    }

    fn set(&self, mode: Mode) {
        self.shared.faults.send_modify(|faults| faults.mode = mode);
    }
}

impl Drop for FaultProxy {
    fn drop(&mut self) {
        self.shared.faults.send_modify(|faults| faults.cut_below = usize::MAX);
    }
}

async fn accept(listener: TcpListener, upstream: SocketAddr, shared: Arc<Shared>) {
    while let Ok((client, _)) = listener.accept().await {
        let link = Link { number: shared.accepted.fetch_add(1, SeqCst), shared: shared.clone() };
        if shared.faults.borrow().mode == Mode::Refusing {
            let _ = client.set_zero_linger();
            continue;
        }
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = link.when(|faults| link.number < faults.cut_below) => {}
                _ = link.forward(client, upstream) => {}
            }
        });
    }
}

struct Link {
    number: usize,
    shared: Arc<Shared>,
}

impl Link {
    async fn when(&self, condition: impl FnMut(&Faults) -> bool) -> Faults {
        *self.shared.faults.subscribe().wait_for(condition).await.expect("the link holds the sender")
    }

    async fn forward(&self, mut client: TcpStream, upstream: SocketAddr) -> io::Result<()> {
        let mut server = TcpStream::connect(upstream).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        tokio::try_join!(self.pump(from_client, to_server, false), self.pump(from_server, to_client, true))?;
        Ok(())
    }

    async fn pump(&self, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, replies: bool) -> io::Result<()> {
        let held = |mode| mode == Mode::Silent || (replies && mode == Mode::HoldingReplies);
        let mut buffer = vec![0; 16 * 1024];
        loop {
            let read = from.read(&mut buffer).await;
            let faults = self.when(|faults| self.number >= faults.stranded_below && !held(faults.mode)).await;
            match read? {
                0 => return to.shutdown().await,
                length if replies && faults.mode == Mode::DroppingReplies => {
                    self.shared.dropped_bytes.fetch_add(length, SeqCst);
                }
                length => to.write_all(&buffer[..length]).await?,
            }
        }
    }
}
