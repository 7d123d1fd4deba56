//! One non-blocking connection, plain or TLS.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use anyhow::bail;
use mio::net::TcpStream;
use rustls::ClientConnection;

pub struct Link {
    stream: TcpStream,
    tls: Option<Box<ClientConnection>>,
    unsent: Vec<u8>,
}

impl Link {
    pub fn new(stream: TcpStream, tls: Option<Box<ClientConnection>>) -> Self {
        Self { stream, tls, unsent: Vec::new() }
    }

    /// Queues bytes for [`Self::flush`].
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => tls.writer().write_all(bytes),
            None => self.unsent.write_all(bytes),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        loop {
            let written = match &mut self.tls {
                Some(tls) if tls.wants_write() => tls.write_tls(&mut self.stream),
                None if !self.unsent.is_empty() => {
                    self.stream.write(&self.unsent).inspect(|count| self.unsent = self.unsent.split_off(*count))
                }
                _ => return Ok(()),
            };
            if unless_blocked(written)?.is_none() {
                return Ok(());
            }
        }
    }

    /// Hands `sink` all that has arrived. A short read shows that the socket is empty, which saves a system call
    /// per message; `closing` says that an end of stream may lie behind it.
    pub fn receive(
        &mut self,
        buffer: &mut [u8],
        closing: bool,
        mut sink: impl FnMut(&[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        while let Some(count) = unless_blocked(self.stream.read(buffer))? {
            match &mut self.tls {
                _ if count == 0 => bail!("closed by the server"),
                Some(tls) => decrypt(tls, &buffer[..count], &mut sink)?,
                None => sink(&buffer[..count])?,
            }
            if count < buffer.len() && !closing {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for Link {
    /// Resets the connection: a crowd's worth of ports in `TIME_WAIT` would starve the next run.
    fn drop(&mut self) {
        _ = socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
    }
}

fn decrypt(
    tls: &mut ClientConnection,
    mut records: &[u8],
    sink: &mut impl FnMut(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    while !records.is_empty() {
        if tls.read_tls(&mut records)? == 0 {
            bail!("closed by the server");
        }
        let mut waiting = tls.process_new_packets()?.plaintext_bytes_to_read();
        while waiting > 0 {
            let chunk = tls.reader().into_first_chunk()?;
            let length = chunk.len();
            sink(chunk)?;
            io::BufRead::consume(&mut tls.reader(), length);
            waiting -= length;
        }
    }
    Ok(())
}

/// macOS says "not connected" while a connection is being made.
fn unless_blocked(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::NotConnected) => Ok(None),
        other => other.map(Some),
    }
}
