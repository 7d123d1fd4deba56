//! One watcher's socket, and the bytes that it holds while a read or a write is unfinished.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    ops::{Index, IndexMut},
};

use outcry_shared::service::open_files::SocketPermit;

use super::{allowance::Allowance, inbound::Inbound};
use crate::{admission::Seat, flow::ConnectionId, frames::Transport};

/// The notices and private events that may wait for a reader who takes nothing. Prices never wait here.
const MAX_NOTICE_BYTES: usize = 256 * 1024;

pub struct Socket {
    pub stream: TcpStream,
    pub transport: Transport,
    pub allowance: Allowance,
    /// Whether it is in the shard's list of sockets to read.
    pub readable: bool,
    pub unfinished: Option<Box<Unfinished>>,
    pub seat: Seat,
    pub _permit: SocketPermit,
}

#[derive(Default)]
pub struct Unfinished {
    unsent: Vec<u8>,
    notice_bytes: usize,
    inbound: Inbound,
}

/// The reader has let too much pile up.
pub struct TooSlow;

impl Socket {
    /// Adds to what goes out before any more prices.
    pub fn queue(&mut self, bytes: &[u8]) {
        self.unfinished.get_or_insert_default().unsent.extend_from_slice(bytes);
    }

    pub fn queue_notice(&mut self, bytes: &[u8]) -> Result<(), TooSlow> {
        let unfinished = self.unfinished.get_or_insert_default();
        if unfinished.notice_bytes > MAX_NOTICE_BYTES {
            return Err(TooSlow);
        }
        unfinished.notice_bytes += bytes.len();
        self.queue(bytes);
        Ok(())
    }

    pub fn take_unsent(&mut self) -> Vec<u8> {
        let Some(unfinished) = &mut self.unfinished else { return Vec::new() };
        unfinished.notice_bytes = 0;
        let unsent = std::mem::take(&mut unfinished.unsent);
        self.tidy();
        unsent
    }

    pub fn has_unsent(&self) -> bool {
        self.unfinished.as_ref().is_some_and(|unfinished| !unfinished.unsent.is_empty())
    }

    /// Sends what it can of the unsent bytes, and gives their number.
    pub fn flush(&mut self) -> io::Result<usize> {
        let Some(unfinished) = self.unfinished.as_mut().filter(|it| !it.unsent.is_empty()) else { return Ok(0) };
        let sent = send(&self.stream, &unfinished.unsent)?;
        unfinished.unsent.drain(..sent);
        if unfinished.unsent.is_empty() {
            self.take_unsent();
        }
        Ok(sent)
    }

    /// `None` if nothing has come. The end of the stream is an error.
    pub fn receive<'a>(&self, buffer: &'a mut [u8]) -> io::Result<Option<&'a [u8]>> {
        match (&self.stream).read(buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Ok(length) => Ok(Some(&buffer[..length])),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn take_inbound(&mut self) -> Inbound {
        let inbound = self.unfinished.as_mut().map(|it| std::mem::take(&mut it.inbound)).unwrap_or_default();
        self.tidy();
        inbound
    }

    pub fn keep_inbound(&mut self, inbound: Inbound) {
        if !inbound.is_idle() {
            self.unfinished.get_or_insert_default().inbound = inbound;
        }
    }

    fn tidy(&mut self) {
        self.unfinished.take_if(|unfinished| unfinished.unsent.is_empty() && unfinished.inbound.is_idle());
    }
}

/// Writes until the kernel takes no more, which is when it promises a writable event. Gives the bytes taken.
pub fn send(mut stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    let mut sent = 0;
    while sent < bytes.len() {
        match stream.write(&bytes[sent..]) {
            Ok(length) => sent += length,
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    Ok(sent)
}

/// A shard's sockets, by the ids that its flow gives out.
pub struct Sockets(Vec<Option<Socket>>);

impl Sockets {
    pub fn with_capacity(connections: usize) -> Self {
        Self(Vec::with_capacity(connections))
    }

    pub fn insert(&mut self, id: ConnectionId, socket: Socket) {
        let index = id.0 as usize;
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(socket);
    }

    pub fn remove(&mut self, id: ConnectionId) -> Option<Socket> {
        self.0.get_mut(id.0 as usize)?.take()
    }

    pub fn get_mut(&mut self, id: ConnectionId) -> Option<&mut Socket> {
        self.0.get_mut(id.0 as usize)?.as_mut()
    }

    pub fn ids(&self) -> impl Iterator<Item = ConnectionId> + use<> {
        (0..self.0.len() as u32).map(ConnectionId)
    }
}

impl Index<ConnectionId> for Sockets {
    type Output = Socket;

    fn index(&self, id: ConnectionId) -> &Socket {
        self.0[id.0 as usize].as_ref().expect("the flow names only open connections")
    }
}

impl IndexMut<ConnectionId> for Sockets {
    fn index_mut(&mut self, id: ConnectionId) -> &mut Socket {
        self.get_mut(id).expect("the flow names only open connections")
    }
}
