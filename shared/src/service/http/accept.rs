//! Listening and accepting, within the process's budget of open files.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Context;
use axum::Router;
use futures::FutureExt;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Problem,
    connection::{self, Descriptor},
};
use crate::service::open_files::SocketPermit;

/// The kernel lowers this to its own ceiling, `net.core.somaxconn` on Linux.
const BACKLOG: u32 = 65_535;

/// About as much work as a gateway's slice of writes, so that a storm of joins gets half of a full core.
const ACCEPTS_PER_TURN: usize = 8;

/// Reserved descriptors that one listener may hold, for admin requests or for refusals.
const RESERVED_SOCKETS: usize = 32;

/// How long a refused client may take to send its request. Closing on unread bytes would reset the 503 away.
const REFUSAL_DEADLINE: Duration = Duration::from_millis(500);

/// How long requests in flight may go on after the stop.
const GRACE: Duration = Duration::from_secs(10);

/// With `reuse_port`, several processes may listen on one address and the kernel shares clients between them.
pub fn bind(address: SocketAddr, reuse_port: bool) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.set_reuseport(reuse_port)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}

/// Serves `router` until `stop`, then finishes the requests in flight. Handlers can extract the [`super::Peer`].
pub async fn serve(listener: TcpListener, router: Router, stop: CancellationToken) {
    let reserved = Arc::new(Semaphore::new(RESERVED_SOCKETS));
    let refusal = Router::new().fallback(async || {
        metrics::counter!("outcry_refusals_total", "reason" => "open_files").increment(1);
        ([("access-control-allow-origin", "*")], Problem::overloaded("this server has no free connection", 5))
    });
    let start = async |stream, peer, tasks: &TaskTracker| match SocketPermit::take() {
        Some(permit) => {
            tasks.spawn(connection::serve(stream, peer, Descriptor::Client(permit), router.clone(), stop.clone()));
        }
        None => {
            let descriptor = Descriptor::Refused { _permit: reserve(&reserved).await };
            let refuse = connection::serve(stream, peer, descriptor, refusal.clone(), stop.clone());
            tasks.spawn(timeout(REFUSAL_DEADLINE, refuse));
        }
    };
    let tasks = TaskTracker::new();
    while let Some((stream, peer)) = stop.run_until_cancelled(accept(&listener)).await {
        start(stream, peer, &tasks).await;
        for _ in 1..ACCEPTS_PER_TURN {
            let Some((stream, peer)) = accept(&listener).now_or_never() else { break };
            start(stream, peer, &tasks).await;
        }
        // Letting these handshakes finish before more begin keeps a storm from piling up their buffers.
        tokio::task::yield_now().await;
    }
    drop(listener);
    tasks.close();
    _ = timeout(GRACE, tasks.wait()).await;
}

pub(in crate::service) async fn serve_reserved(listener: TcpListener, router: Router, stop: CancellationToken) {
    let reserved = Arc::new(Semaphore::new(RESERVED_SOCKETS));
    let next = async || (Descriptor::Admin { _permit: reserve(&reserved).await }, accept(&listener).await);
    while let Some((descriptor, (stream, peer))) = stop.run_until_cancelled(next()).await {
        tokio::spawn(connection::serve(stream, peer, descriptor, router.clone(), stop.clone()));
    }
}

async fn reserve(reserved: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    reserved.clone().acquire_owned().await.expect("the semaphore is never closed")
}

async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                // The listener stays readable when descriptors or memory run out, so retrying at once would spin.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}
