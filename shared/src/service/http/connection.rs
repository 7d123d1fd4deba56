//! One HTTP/1 connection, with the limits that `axum::serve` lacks.

use std::{
    convert::Infallible,
    net::{IpAddr, SocketAddr},
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    task::Poll,
    time::Duration,
};

use axum::Router;
use futures::FutureExt;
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

use super::take_over::Claim;
use crate::service::open_files::SocketPermit;

/// The request line and headers together. 200 ids of full length take 13 KiB; a token and cookies fit beside them.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// From accepting a connection to the end of its first request's headers.
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);

/// Longer than the 60 seconds of common load balancers, so that they close first and never reuse a closed link.
const KEEP_ALIVE: Duration = Duration::from_secs(75);

/// From one request to the next. hyper's timer stands still while an answer is unread, and this does not.
const EXCHANGE_DEADLINE: Duration = Duration::from_secs(300);

/// The address at the other end of the socket, as a request extension.
#[derive(Clone, Copy, Debug)]
pub struct Peer(pub IpAddr);

/// Which budget a connection's descriptor comes from.
pub(super) enum Descriptor {
    Client(SocketPermit),
    Admin { _permit: OwnedSemaphorePermit },
    Refused { _permit: OwnedSemaphorePermit },
}

pub(super) async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    descriptor: Descriptor,
    router: Router,
    stop: CancellationToken,
) {
    let mut deadline = pin!(sleep(HANDSHAKE_DEADLINE));
    // hyper's 16 KiB of buffers are not spent on a client that has sent nothing.
    tokio::select! {
        biased;
        _ = stream.readable() => {}
        () = &mut deadline => return,
        () = stop.cancelled() => return,
    }
    _ = stream.set_nodelay(true);

    let has_new_request = AtomicBool::new(false);
    let claim = Mutex::new(None);
    let service = service_fn(|mut request: Request<Incoming>| {
        has_new_request.store(true, Ordering::Relaxed);
        request.extensions_mut().insert(Peer(peer.ip().to_canonical()));
        async {
            let Ok(mut response) = router.clone().oneshot(request).await;
            if let Some(claimed) = Claim::from_response(&mut response) {
                // Holding the response back keeps hyper from writing to a socket that is about to change hands.
                *claim.lock() = Some(claimed);
                std::future::pending::<()>().await;
            }
            Ok::<_, Infallible>(response)
        }
        .boxed()
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(KEEP_ALIVE)
        .max_buf_size(MAX_HEAD_BYTES)
        .keep_alive(!matches!(descriptor, Descriptor::Refused { .. }))
        .serve_connection(TokioIo::new(stream), service);

    let mut stopping = pin!(stop.cancelled().fuse());
    let claimed = std::future::poll_fn(|context| {
        if stopping.poll_unpin(context).is_ready() {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
        }
        let ended = connection.poll_unpin(context).is_ready();
        if has_new_request.swap(false, Ordering::Relaxed) {
            deadline.as_mut().reset(Instant::now() + EXCHANGE_DEADLINE);
        }
        if ended || deadline.poll_unpin(context).is_ready() {
            return Poll::Ready(None);
        }
        claim.lock().take().map_or(Poll::Pending, |claimed| Poll::Ready(Some(claimed)))
    })
    .await;

    if let (Some(claimed), Descriptor::Client(permit)) = (claimed, descriptor) {
        let parts = connection.into_parts();
        if let Ok(stream) = parts.io.into_inner().into_std() {
            claimed.settle(stream, &parts.read_buf, permit);
        }
    }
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
        let served = serve(stream, peer, descriptor, router, CancellationToken::new());
        tokio::time::timeout(2 * EXCHANGE_DEADLINE, served).await.unwrap();
        assert!(started.elapsed() >= EXCHANGE_DEADLINE);
    }
}
