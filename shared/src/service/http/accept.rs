//! Accepting connections, within the process's budget of open files.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::Router;
use futures::FutureExt;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Listener,
    connection::{self, Descriptor, IDLE, Server},
    opening::Opening,
};
use crate::service::open_files::SocketPermit;

/// About as much work as a gateway's slice of writes, so that a storm of joins gets half of a full core.
const ACCEPTS_PER_TURN: usize = 8;

/// Reserved descriptors that one listener may hold, for admin requests or for refusals.
const RESERVED_SOCKETS: usize = 32;

/// How long a refused client may take to send its request. Closing on unread bytes would reset the 503 away.
const REFUSAL_DEADLINE: Duration = Duration::from_millis(500);

/// An evicted connection closes as soon as its task next runs.
const EVICTION_DEADLINE: Duration = Duration::from_millis(500);

/// How long requests in flight may go on after the stop.
const GRACE: Duration = Duration::from_secs(10);

/// Serves `router` until `stop`, then finishes the requests in flight. Requests have a [`super::ClientAddress`].
pub async fn serve(listener: impl Into<Listener>, router: Router, stop: CancellationToken) {
    let Listener { tcp: listener, opening } = listener.into();
    let (server, reserved) = (Server::new(opening, router, stop.clone()), Arc::new(Semaphore::new(RESERVED_SOCKETS)));
    let start = async |(stream, peer): (_, SocketAddr), tasks: &TaskTracker| match free_socket().await {
        Some(permit) => {
            tasks.spawn(connection::serve(stream, peer.ip(), Descriptor::Client(permit), server.clone()));
        }
        None => {
            let descriptor = Descriptor::Refused { _permit: reserve(&reserved).await };
            tasks.spawn(timeout(REFUSAL_DEADLINE, connection::serve(stream, peer.ip(), descriptor, server.clone())));
        }
    };
    let tasks = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(accept(&listener)).await {
        start(accepted, &tasks).await;
        for _ in 1..ACCEPTS_PER_TURN {
            let Some(accepted) = accept(&listener).now_or_never() else { break };
            start(accepted, &tasks).await;
        }
        // The rest of a storm waits in the kernel's queue, where it has no buffers and its deadline has not begun.
        tokio::task::yield_now().await;
        server.opening.caught_up().await;
    }
    drop(listener);
    tasks.close();
    _ = timeout(GRACE, tasks.wait()).await;
}

pub(in crate::service) async fn serve_reserved(listener: TcpListener, router: Router, stop: CancellationToken) {
    let server = Server::new(Opening::default(), router, stop.clone());
    let reserved = Arc::new(Semaphore::new(RESERVED_SOCKETS));
    let next = async || (Descriptor::Admin { _permit: reserve(&reserved).await }, accept(&listener).await);
    while let Some((descriptor, (stream, peer))) = stop.run_until_cancelled(next()).await {
        tokio::spawn(connection::serve(stream, peer.ip(), descriptor, server.clone()));
    }
}

/// When none is free, the connection that has been idle the longest gives up its own.
async fn free_socket() -> Option<SocketPermit> {
    match SocketPermit::take() {
        None if IDLE.evict(Instant::now()) => {
            metrics::counter!("outcry_idle_connections_evicted_total").increment(1);
            timeout(EVICTION_DEADLINE, SocketPermit::freed()).await.ok()
        }
        permit => permit,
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
