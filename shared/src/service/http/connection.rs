//! One HTTP/1 connection, with the limits that `axum::serve` lacks.

use std::{
    convert::Infallible,
    net::IpAddr,
    pin::{Pin, pin},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
    time::Duration,
};

use axum::{Router, response::IntoResponse};
use futures::{
    FutureExt,
    future::{AbortHandle, Abortable},
};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{
    net::TcpStream,
    sync::OwnedSemaphorePermit,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{
    Problem,
    eviction::EvictionQueue,
    opening::{self, Opened, Opening},
    stream::Stream,
    take_over::Claim,
};
use crate::service::open_files::SocketPermit;

/// The request line and headers together. 200 ids of full length take 13 KiB; a token and cookies fit beside them.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// From accepting a connection to the end of its first request's headers, with any TLS handshake.
const FIRST_REQUEST_DEADLINE: Duration = Duration::from_secs(10);

/// How long a new connection has to make its first request before it may lose its socket to a newer one.
const FIRST_REQUEST_GRACE: Duration = Duration::from_secs(1);

/// Longer than the 60 seconds of common load balancers, so that they close first and never reuse a closed link.
const KEEP_ALIVE: Duration = Duration::from_secs(75);

/// From one request to the next. hyper's timer stands still while an answer is unread, and this does not.
const EXCHANGE_DEADLINE: Duration = Duration::from_secs(300);

/// The process's client connections that have no request in hand, or only a read.
pub(super) static IDLE: LazyLock<EvictionQueue> = LazyLock::new(EvictionQueue::default);

/// What the connections of one listener share.
pub(super) struct Server {
    pub opening: Opening,
    router: Router,
    stop: CancellationToken,
}

impl Server {
    pub fn new(opening: Opening, router: Router, stop: CancellationToken) -> Arc<Self> {
        Arc::new(Self { opening, router, stop })
    }
}

/// Which budget a connection's descriptor comes from.
pub(super) enum Descriptor {
    Client(SocketPermit),
    Admin { _permit: OwnedSemaphorePermit },
    Refused { _permit: OwnedSemaphorePermit },
}

pub(super) async fn serve(tcp: TcpStream, peer: IpAddr, descriptor: Descriptor, server: Arc<Server>) {
    let (evict, eviction) = AbortHandle::new_pair();
    _ = Abortable::new(serve_until_evicted(tcp, peer, descriptor, &server, &evict), eviction).await;
}

async fn serve_until_evicted(
    tcp: TcpStream,
    peer: IpAddr,
    descriptor: Descriptor,
    server: &Server,
    evict: &AbortHandle,
) {
    let is_client = matches!(descriptor, Descriptor::Client(_));
    let become_idle = |from| is_client.then(|| IDLE.join(evict, from));
    let grace_ends = Instant::now() + FIRST_REQUEST_GRACE;
    let idle = Mutex::new(become_idle(grace_ends));
    let mut deadline = pin!(sleep(FIRST_REQUEST_DEADLINE));
    let mut stopping = pin!(server.stop.cancelled().fuse());
    let mut stream = Stream::new(tcp);
    let opened = tokio::select! {
        biased;
        opened = server.opening.open(&mut stream, peer.to_canonical(), evict) => opened,
        () = &mut deadline => return opening::count_failure("timeout"),
        () = &mut stopping => return,
    };
    let Some(Opened { peer, misdirected }) = opened else { return };
    let refusal = misdirected.or_else(|| matches!(descriptor, Descriptor::Refused { .. }).then(no_free_socket));

    let (has_new_request, has_answered, claim) = (AtomicBool::new(false), AtomicBool::new(false), Mutex::new(None));
    let service = service_fn(|mut request: Request<Incoming>| {
        has_new_request.store(true, Ordering::Relaxed);
        has_answered.store(false, Ordering::Relaxed);
        // A read may be cut off, and must be, or a run of slow ones would hold its socket for ever.
        *idle.lock() = request.method().is_safe().then(|| become_idle(grace_ends.max(Instant::now()))).flatten();
        let client = server.opening.client_address(peer, request.headers());
        request.extensions_mut().insert(client);
        async {
            // Evicted as this request came in. It must not be begun and then cut off.
            if evict.is_aborted() {
                std::future::pending::<()>().await;
            }
            if let Some(problem) = &refusal {
                return Ok(([("access-control-allow-origin", "*")], problem.clone()).into_response());
            }
            let Ok(mut response) = server.router.clone().oneshot(request).await;
            if let Some(claimed) = Claim::from_response(&mut response) {
                // Holding the response back keeps hyper from writing to a socket that is about to change hands.
                *claim.lock() = Some(claimed);
                std::future::pending::<()>().await;
            }
            has_answered.store(true, Ordering::Relaxed);
            Ok::<_, Infallible>(response)
        }
        .boxed()
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(KEEP_ALIVE)
        .max_buf_size(MAX_HEAD_BYTES)
        .keep_alive(refusal.is_none())
        .serve_connection(TokioIo::new(stream), service);

    let claimed = std::future::poll_fn(|context| {
        if stopping.poll_unpin(context).is_ready() {
            Pin::new(&mut connection).graceful_shutdown();
        }
        let ended = connection.poll_unpin(context).is_ready();
        if has_new_request.swap(false, Ordering::Relaxed) {
            deadline.as_mut().reset(Instant::now() + EXCHANGE_DEADLINE);
        }
        if ended || deadline.poll_unpin(context).is_ready() {
            return Poll::Ready(None);
        }
        // By now hyper has written all of the answer that the socket would take.
        if has_answered.swap(false, Ordering::Relaxed) {
            *idle.lock() = become_idle(Instant::now());
        }
        claim.lock().take().map_or(Poll::Pending, |claimed| Poll::Ready(Some(claimed)))
    })
    .await;

    if let (Some(claimed), Descriptor::Client(permit)) = (claimed, descriptor) {
        let parts = connection.into_parts();
        claimed.settle(parts.io.into_inner(), &parts.read_buf, permit);
    }
}

fn no_free_socket() -> Problem {
    metrics::counter!("outcry_refusals_total", "reason" => "open_files").increment(1);
    Problem::overloaded("this server has no free connection", 5)
}

#[cfg(test)]
mod tests {
    use tokio::{io::AsyncWriteExt, net::TcpListener};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_that_never_reads_its_answers_is_dropped() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\nHost: outcry\r\n\r\n").await.unwrap();
        let (stream, peer) = listener.accept().await.unwrap();
        stream.readable().await.unwrap();
        let router = Router::new().fallback(async || vec![0u8; 64 << 20]);
        let (descriptor, started) = (Descriptor::Client(SocketPermit::take().unwrap()), Instant::now());
        let server = Server::new(Default::default(), router, CancellationToken::new());
        let served = serve(stream, peer.ip(), descriptor, server);
        tokio::time::timeout(2 * EXCHANGE_DEADLINE, served).await.unwrap();
        assert!(started.elapsed() >= EXCHANGE_DEADLINE);
    }
}
