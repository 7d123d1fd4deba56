//! A shard's own epoll set, which the runtime watches as one descriptor. The runtime's bookkeeping for each socket
//! would cost more than all else that a watcher has.

use std::{io, net::TcpStream, os::fd::AsRawFd, time::Duration};

use futures::FutureExt;
use mio::{Events, Interest, Poll, Token, unix::SourceFd};
use tokio::io::unix::AsyncFd;

use crate::flow::ConnectionId;

const EVENTS_PER_PASS: usize = 128;

pub struct Readiness {
    pub id: ConnectionId,
    pub readable: bool,
    pub writable: bool,
}

pub struct Poller {
    poll: AsyncFd<Poll>,
    events: Events,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        // SAFETY: `Poll` owns its descriptor, and nothing here replaces the `Poll`.
        #[expect(unsafe_code)]
        let poll = unsafe { AsyncFd::register_with_interest(Poll::new()?, tokio::io::Interest::READABLE) }?;
        Ok(Self { poll, events: Events::with_capacity(EVENTS_PER_PASS) })
    }

    /// Edge-triggered, so asking about both directions for good costs nothing while the socket keeps up.
    pub fn add(&self, stream: &TcpStream, id: ConnectionId) -> io::Result<()> {
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.get_ref().registry().register(&mut SourceFd(&stream.as_raw_fd()), Token(id.0 as usize), interest)
    }

    pub fn remove(&self, stream: &TcpStream) {
        _ = self.poll.get_ref().registry().deregister(&mut SourceFd(&stream.as_raw_fd()));
    }

    pub async fn has_events(&self) {
        _ = self.poll.readable().await;
    }

    /// It makes no system call unless the runtime has seen something.
    pub fn take_events(&mut self) -> Vec<Readiness> {
        let Some(Ok(mut ready)) = self.poll.readable_mut().now_or_never() else { return Vec::new() };
        let polled = ready.get_inner_mut().poll(&mut self.events, Some(Duration::ZERO));
        if polled.is_ok() && self.events.iter().count() < EVENTS_PER_PASS {
            ready.clear_ready();
        }
        let readiness = |event: &mio::event::Event| Readiness {
            id: ConnectionId(event.token().0 as u32),
            readable: event.is_readable() || event.is_error(),
            writable: event.is_writable(),
        };
        self.events.iter().map(readiness).collect()
    }
}
