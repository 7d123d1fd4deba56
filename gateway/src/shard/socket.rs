//! One watcher's socket, its TLS keys, and the bytes that it holds while a read or a write is unfinished.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    ops::{Index, IndexMut},
};

use outcry_shared::service::{open_files::SocketPermit, tls::Session};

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
    pub extra: Option<Box<Extra>>,
    pub seat: Seat,
    pub _permit: SocketPermit,
}

/// What an idle socket without TLS does not pay for.
#[derive(Default)]
pub struct Extra {
    tls: Option<Box<Session>>,
    /// Bytes that are ready for the wire, and so already encrypted. They go first.
    unsent: Vec<u8>,
    /// Messages that go before any more prices.
    queued: Vec<u8>,
    inbound: Option<Box<Inbound>>,
}

impl Extra {
    pub fn new(tls: Option<Box<Session>>, unsent: Vec<u8>) -> Box<Self> {
        Box::new(Self { tls, unsent, ..Self::default() })
    }
}

/// The reader has let too much pile up.
pub struct TooSlow;

impl Socket {
    pub fn tls(&mut self) -> Option<&mut Session> {
        self.extra.as_mut()?.tls.as_deref_mut()
    }

    /// Adds a message to what goes out before any more prices.
    pub fn queue(&mut self, message: &[u8]) {
        self.extra.get_or_insert_default().queued.extend_from_slice(message);
    }

    pub fn queue_notice(&mut self, message: &[u8]) -> Result<(), TooSlow> {
        if self.extra.as_ref().is_some_and(|extra| extra.queued.len() > MAX_NOTICE_BYTES) {
            return Err(TooSlow);
        }
        self.queue(message);
        Ok(())
    }

    /// Keeps the end of a write that the kernel would not take.
    pub fn keep_unsent(&mut self, wire: &[u8]) {
        self.extra.get_or_insert_default().unsent.extend_from_slice(wire);
    }

    /// Appends a whole write to `wire`: all that was waiting, and then whatever `add_messages` appends to the buffer
    /// that it is given. `scratch` is for messages that must be encrypted on the way.
    pub fn compose(&mut self, wire: &mut Vec<u8>, scratch: &mut Vec<u8>, add_messages: impl FnOnce(&mut Vec<u8>)) {
        let Some(extra) = &mut self.extra else { return add_messages(wire) };
        wire.extend_from_slice(&std::mem::take(&mut extra.unsent));
        scratch.clear();
        let messages = if extra.tls.is_some() { &mut *scratch } else { &mut *wire };
        messages.extend_from_slice(&std::mem::take(&mut extra.queued));
        add_messages(messages);
        if let Some(session) = &mut extra.tls
            && session.seal(scratch, wire).is_err()
        {
            // The shard then reads the end of the stream, and closes it like any other.
            _ = self.stream.shutdown(std::net::Shutdown::Read);
        }
        self.tidy();
    }

    /// Makes the queued messages, and the end of the TLS connection, the last bytes to be sent.
    pub fn compose_last(&mut self) {
        let mut wire = Vec::new();
        self.compose(&mut wire, &mut Vec::new(), |_| ());
        if let Some(session) = self.tls() {
            session.close(&mut wire);
        }
        self.keep_unsent(&wire);
    }

    pub fn has_unsent(&self) -> bool {
        self.extra.as_ref().is_some_and(|extra| !extra.unsent.is_empty() || !extra.queued.is_empty())
    }

    /// Sends what it can of all that is waiting, and gives the number of bytes.
    pub fn flush(&mut self) -> io::Result<usize> {
        let mut total = 0;
        while let Some(extra) = &mut self.extra {
            let sent = send(&self.stream, &extra.unsent)?;
            extra.unsent.drain(..sent);
            total += sent;
            // Queued messages stay where they are counted until everything before them has gone.
            if !extra.unsent.is_empty() {
                break;
            }
            let mut wire = Vec::new();
            self.compose(&mut wire, &mut Vec::new(), |_| ());
            if wire.is_empty() {
                break;
            }
            self.keep_unsent(&wire);
        }
        Ok(total)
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
        let inbound = self.extra.as_mut().and_then(|extra| extra.inbound.take());
        self.tidy();
        inbound.map(|inbound| *inbound).unwrap_or_default()
    }

    pub fn keep_inbound(&mut self, inbound: Inbound) {
        if !inbound.is_idle() {
            self.extra.get_or_insert_default().inbound = Some(inbound.into());
        }
    }

    fn tidy(&mut self) {
        self.extra
            .take_if(|it| it.tls.is_none() && it.unsent.is_empty() && it.queued.is_empty() && it.inbound.is_none());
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
