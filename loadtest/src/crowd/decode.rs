//! Turns a socket's bytes into messages, for all three transports. It keeps bytes only while a message is unfinished.

use std::io::Cursor;

use anyhow::{bail, ensure};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, OpCode};

use super::Transport;

const MAX_UNFINISHED_BYTES: usize = 4 << 20;
const MAX_HEADERS: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// The server agreed to the request. The value is its `ETag`.
    Opened(Option<&'a [u8]>),
    /// A WebSocket message, a line of SSE or a poll's body.
    Message(&'a [u8]),
    Ping(&'a [u8]),
    /// A poll's answer is complete.
    Answered,
}

#[derive(Clone, Copy, Debug, Default)]
enum Expecting {
    #[default]
    Head,
    Frames,
    /// This much more of a body. One that runs until the socket closes has the maximum.
    Body(u64),
    ChunkSize,
    Chunk(u64),
    ChunkEnd {
        last: bool,
    },
}

#[derive(Debug, Default)]
pub struct Decoder {
    expecting: Expecting,
    unread: Vec<u8>,
    message: Vec<u8>,
}

type Sink<'a> = &'a mut dyn FnMut(Event<'_>);

impl Decoder {
    /// An error ends the connection, and says why.
    pub fn feed(&mut self, transport: Transport, bytes: &[u8], sink: Sink<'_>) -> anyhow::Result<()> {
        let mut joined = std::mem::take(&mut self.unread);
        let mut rest = bytes;
        if !joined.is_empty() {
            joined.extend_from_slice(bytes);
            rest = &joined;
        }
        while !rest.is_empty() {
            let Some(used) = self.step(transport, rest, sink)? else { break };
            rest = &rest[used..];
        }
        self.unread = rest.to_vec();
        ensure!(self.unread.len() + self.message.len() <= MAX_UNFINISHED_BYTES, "a message over 4 MiB");
        Ok(())
    }

    /// How many bytes were used, or `None` if more are needed.
    fn step(&mut self, transport: Transport, bytes: &[u8], sink: Sink<'_>) -> anyhow::Result<Option<usize>> {
        match self.expecting {
            Expecting::Head => self.head(transport, bytes, sink),
            Expecting::Frames => self.frame(bytes, sink),
            Expecting::Body(left) | Expecting::Chunk(left) => {
                let used = bytes.len().min(usize::try_from(left).unwrap_or(usize::MAX));
                self.content(transport, &bytes[..used], sink);
                match (self.expecting, left - used as u64) {
                    (Expecting::Body(_), 0) => self.end_of_body(transport, sink)?,
                    (Expecting::Body(_), left) => self.expecting = Expecting::Body(left),
                    (_, 0) => self.expecting = Expecting::ChunkEnd { last: false },
                    (_, left) => self.expecting = Expecting::Chunk(left),
                }
                Ok(Some(used))
            }
            Expecting::ChunkSize => {
                let Ok(status) = httparse::parse_chunk_size(bytes) else { bail!("a malformed chunk") };
                let httparse::Status::Complete((used, size)) = status else { return Ok(None) };
                self.expecting = if size == 0 { Expecting::ChunkEnd { last: true } } else { Expecting::Chunk(size) };
                Ok(Some(used))
            }
            Expecting::ChunkEnd { .. } if bytes.len() < 2 => Ok(None),
            Expecting::ChunkEnd { last } => {
                self.expecting = Expecting::ChunkSize;
                if last {
                    self.end_of_body(transport, sink)?;
                }
                Ok(Some(2))
            }
        }
    }

    fn head(&mut self, transport: Transport, bytes: &[u8], sink: Sink<'_>) -> anyhow::Result<Option<usize>> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(used) = response.parse(bytes)? else { return Ok(None) };
        let header = |name| response.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value);
        let length = header("content-length").and_then(|value| str::from_utf8(value).ok()?.parse().ok());
        self.expecting = match (transport, response.code.unwrap_or_default()) {
            (Transport::WebSocket, 101) => Expecting::Frames,
            (Transport::Poll { .. }, 304) => Expecting::Body(0),
            (Transport::Sse | Transport::Poll { .. }, 200) => match header("transfer-encoding") {
                Some(_) => Expecting::ChunkSize,
                None => Expecting::Body(length.unwrap_or(u64::MAX)),
            },
            (_, status) => bail!("HTTP {status}"),
        };
        sink(Event::Opened(header("etag")));
        if matches!(self.expecting, Expecting::Body(0)) {
            self.end_of_body(transport, sink)?;
        }
        Ok(Some(used))
    }

    fn frame(&mut self, bytes: &[u8], sink: Sink<'_>) -> anyhow::Result<Option<usize>> {
        let mut cursor = Cursor::new(bytes);
        let Some((header, length)) = FrameHeader::parse(&mut cursor)? else { return Ok(None) };
        let start = cursor.position() as usize;
        let Some(payload) = bytes[start..].get(..usize::try_from(length)?) else { return Ok(None) };
        match header.opcode {
            OpCode::Data(_) if header.is_final => self.finish_message(payload, sink),
            OpCode::Data(_) => self.message.extend_from_slice(payload),
            OpCode::Control(Control::Ping) => sink(Event::Ping(payload)),
            OpCode::Control(Control::Close) => {
                bail!("close code {}", payload.first_chunk().map_or(1005, |code| u16::from_be_bytes(*code)))
            }
            OpCode::Control(_) => {}
        }
        Ok(Some(start + payload.len()))
    }

    fn content(&mut self, transport: Transport, mut bytes: &[u8], sink: Sink<'_>) {
        while transport == Transport::Sse
            && let Some(end) = memchr::memchr(b'\n', bytes)
        {
            self.finish_message(&bytes[..end], sink);
            bytes = &bytes[end + 1..];
        }
        self.message.extend_from_slice(bytes);
    }

    fn end_of_body(&mut self, transport: Transport, sink: Sink<'_>) -> anyhow::Result<()> {
        ensure!(transport != Transport::Sse, "the stream ended");
        self.finish_message(&[], sink);
        self.expecting = Expecting::Head;
        sink(Event::Answered);
        Ok(())
    }

    fn finish_message(&mut self, last_part: &[u8], sink: Sink<'_>) {
        if !self.message.is_empty() {
            self.message.extend_from_slice(last_part);
            sink(Event::Message(&std::mem::take(&mut self.message)));
        } else if !last_part.is_empty() {
            sink(Event::Message(last_part));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `bytes` decode to, checked to be the same wherever the reads cut them.
    fn decode(transport: Transport, bytes: &[u8]) -> Vec<String> {
        let in_reads_of = |size| {
            let (mut decoder, mut seen) = (Decoder::default(), Vec::new());
            let outcome = bytes.chunks(size).try_for_each(|read| {
                decoder.feed(transport, read, &mut |event| match event {
                    Event::Message(text) => seen.push(String::from_utf8_lossy(text).into_owned()),
                    Event::Ping(_) => seen.push("ping".to_owned()),
                    Event::Answered => seen.push("answered".to_owned()),
                    Event::Opened(_) => {}
                })
            });
            seen.extend(outcome.err().map(|error| error.to_string()));
            seen
        };
        assert!((1..bytes.len()).all(|size| in_reads_of(size) == in_reads_of(bytes.len())));
        in_reads_of(bytes.len())
    }

    #[test]
    fn websocket_fragments_pings_and_closes() {
        let bytes = b"HTTP/1.1 101 Go\r\n\r\n\x81\x03one\x01\x01t\x89\x00\x80\x02wo\x88\x02\x03\xe9";
        assert_eq!(decode(Transport::WebSocket, bytes), ["one", "ping", "two", "close code 1001"]);
        assert_eq!(decode(Transport::WebSocket, b"HTTP/1.1 503 Full\r\n\r\n"), ["HTTP 503"]);
    }

    #[test]
    fn sse_plain_and_rechunked_by_a_proxy() {
        assert_eq!(decode(Transport::Sse, b"HTTP/1.1 200 OK\r\n\r\ndata:1\n\ndata:2\n\n"), ["data:1", "data:2"]);
        let chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\ndat\r\n5\r\na:1\n\n\r\n0\r\n\r\n";
        assert_eq!(decode(Transport::Sse, chunked), ["data:1", "the stream ended"]);
    }

    #[test]
    fn polls_on_one_connection() {
        let bytes = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}HTTP/1.1 304 Same\r\ncontent-length: 2\r\n\r\n";
        assert_eq!(decode(Transport::Poll { every: 1 }, bytes), ["{}", "answered", "answered"]);
    }
}
