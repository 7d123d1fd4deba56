//! A client's socket as hyper sees it, with TLS and anything read ahead out of sight.

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

use crate::service::tls::{Ended, Session};

const READ_BYTES: usize = 16 * 1024;

/// The most that is encrypted ahead of what the socket has taken.
const WRITE_BYTES: usize = 64 * 1024;

pub(super) struct Stream {
    pub tcp: TcpStream,
    pub tls: Option<Box<Session>>,
    /// What the client has said and hyper has not yet read.
    pub unread: Bytes,
    /// Records that the socket has not yet taken.
    pub unsent: Vec<u8>,
    /// Those records are the end of the handshake, and wait to share a write with the first answer.
    pub holds_unsent: bool,
    ended: Option<Ended>,
}

impl Stream {
    pub fn new(tcp: TcpStream) -> Self {
        Self { tcp, tls: None, unread: Bytes::new(), unsent: Vec::new(), holds_unsent: false, ended: None }
    }

    /// Hands `take` the next bytes from the socket, which are none at its end.
    pub fn poll_receive<T>(
        &mut self,
        context: &mut Context<'_>,
        take: impl FnOnce(&mut Self, &[u8]) -> T,
    ) -> Poll<io::Result<T>> {
        let mut buffer = [MaybeUninit::uninit(); READ_BYTES];
        let mut buffer = ReadBuf::uninit(&mut buffer);
        ready!(Pin::new(&mut self.tcp).poll_read(context, &mut buffer))?;
        Poll::Ready(Ok(take(self, buffer.filled())))
    }

    /// Makes bytes from the socket ready for hyper. Call it only when nothing is unread.
    pub fn accept_bytes(&mut self, wire: &[u8]) {
        let mut data = Vec::new();
        match &mut self.tls {
            Some(session) => self.ended = session.open(wire, &mut data).err(),
            None => data.extend_from_slice(wire),
        }
        self.unread = if data.is_empty() { Bytes::new() } else { data.into() };
    }

    pub fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() && !self.holds_unsent {
            let sent = ready!(Pin::new(&mut self.tcp).poll_write(context, &self.unsent))?;
            self.unsent = self.unsent.split_off(sent);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_close_tls(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.holds_unsent = false;
        if let Some(session) = &mut self.tls {
            session.close(&mut self.unsent);
        }
        self.poll_send(context)
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            match self.ended {
                _ if self.tls.is_none() => return Pin::new(&mut self.tcp).poll_read(context, buffer),
                Some(Ended::Closed) => return Poll::Ready(Ok(())),
                Some(ended) => {
                    // hyper drops a failed connection without shutting it down, so the alert goes now or never.
                    _ = self.poll_close_tls(context);
                    return Poll::Ready(Err(io::Error::new(io::ErrorKind::InvalidData, ended)));
                }
                // HTTP gives each request's length, so one that is cut short is noticed without `close_notify`.
                None => ready!(self.poll_receive(context, |stream, wire| match wire {
                    [] => stream.ended = Some(Ended::Closed),
                    _ => stream.accept_bytes(wire),
                }))?,
            }
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread[..length]);
        self.unread.advance(length);
        if self.unread.is_empty() {
            self.unread = Bytes::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stream = self.get_mut();
        stream.holds_unsent = false;
        if stream.unsent.len() >= WRITE_BYTES {
            ready!(stream.poll_send(context))?;
        }
        let Some(session) = &mut stream.tls else {
            return Pin::new(&mut stream.tcp).poll_write_vectored(context, parts);
        };
        // Joined, so that a head and a small body make one record.
        let mut data = Vec::new();
        for part in parts {
            data.extend_from_slice(&part[..part.len().min(WRITE_BYTES - data.len())]);
        }
        if let Err(ended) = session.seal(&data, &mut stream.unsent) {
            _ = stream.poll_send(context);
            return Poll::Ready(Err(io::Error::new(io::ErrorKind::BrokenPipe, ended)));
        }
        Poll::Ready(Ok(data.len()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_send(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_close_tls(context))?;
        Pin::new(&mut self.tcp).poll_shutdown(context)
    }
}
