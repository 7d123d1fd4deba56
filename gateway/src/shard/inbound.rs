//! Turns a client's bytes into WebSocket messages. tungstenite does the parsing, in a context that lives for one
//! frame, or for one fragmented message: a context for each watcher would cost more than all else together.

use std::io::{self, Cursor, Read, Write};

use tokio_tungstenite::tungstenite::{
    Bytes, Error, Message, Utf8Bytes,
    protocol::{
        Role, WebSocketConfig, WebSocketContext,
        frame::{FrameHeader, coding::OpCode},
    },
};

use super::closing::Ending;

/// What one frame amounts to.
#[derive(Debug, PartialEq, Eq)]
pub enum Received {
    Text(Utf8Bytes),
    Binary(Bytes),
    /// A ping, with the pong to send.
    Ping(Vec<u8>),
    /// A pong, or a fragment that ends no message.
    Nothing,
}

#[derive(Default)]
pub struct Inbound {
    bytes: Vec<u8>,
    parsed: usize,
    mid_message: Option<Box<WebSocketContext>>,
}

impl Inbound {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.parsed));
        self.bytes.extend_from_slice(bytes);
    }

    /// Whether there is nothing to remember until more comes.
    pub fn is_idle(&self) -> bool {
        self.parsed == self.bytes.len() && self.mid_message.is_none()
    }

    /// Reads the next frame, if all of it is here.
    pub fn next(&mut self, max_message_bytes: usize) -> Result<Option<Received>, Ending> {
        let mut cursor = Cursor::new(&self.bytes[self.parsed..]);
        let Some((header, length)) = FrameHeader::parse(&mut cursor)? else { return Ok(None) };
        if length > max_message_bytes as u64 {
            return Err(Ending::TooBig);
        }
        let frame_length = (cursor.position() + length) as usize;
        let Some(frame) = cursor.into_inner().get(..frame_length) else { return Ok(None) };
        self.parsed += frame_length;

        let was_mid_message = self.mid_message.is_some();
        let mut context = self.mid_message.take().unwrap_or_else(|| {
            let config = WebSocketConfig::default().read_buffer_size(1024).max_message_size(Some(max_message_bytes));
            Box::new(WebSocketContext::new(Role::Server, Some(config)))
        });
        let mut wire = OneFrame { frame, reply: Vec::new() };
        let message = context.read(&mut wire);
        // This writes the answer to a ping or a close. Its only error is that the connection is now closed.
        _ = context.flush(&mut wire);
        if if let OpCode::Data(_) = header.opcode { !header.is_final } else { was_mid_message } {
            self.mid_message = Some(context);
        }
        match message {
            Ok(Message::Text(text)) => Ok(Some(Received::Text(text))),
            Ok(Message::Binary(bytes)) => Ok(Some(Received::Binary(bytes))),
            Ok(Message::Ping(_)) => Ok(Some(Received::Ping(wire.reply))),
            Ok(Message::Close(_)) => Err(Ending::Goodbye(wire.reply)),
            Ok(Message::Pong(_) | Message::Frame(_)) | Err(Error::Io(_)) => Ok(Some(Received::Nothing)),
            Err(error) => Err(error.into()),
        }
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        match error {
            Error::Capacity(_) => Self::TooBig,
            Error::Utf8(_) => Self::BadText,
            _ => Self::BadFrame,
        }
    }
}

/// A stream that holds one frame and then would block.
struct OneFrame<'a> {
    frame: &'a [u8],
    reply: Vec<u8>,
}

impl Read for OneFrame<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.frame.is_empty() { Err(io::ErrorKind::WouldBlock.into()) } else { self.frame.read(buffer) }
    }
}

impl Write for OneFrame<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.reply.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use tokio_tungstenite::tungstenite::protocol::frame::{Frame, coding::Data};

    use super::*;

    const LIMIT: usize = 2_000;

    fn masked(mut frame: Frame) -> Vec<u8> {
        frame.header_mut().mask = Some([1, 2, 3, 4]);
        let mut bytes = Vec::new();
        frame.format(&mut bytes).unwrap();
        bytes
    }

    /// A text in fragments of `size` bytes, which may split a character, with a ping after each.
    fn fragmented(text: &[u8], size: usize) -> Vec<u8> {
        let piece = |bytes: &[u8], kind, last| masked(Frame::message(bytes.to_vec(), OpCode::Data(kind), last));
        let middle =
            text.chunks(size).map(|chunk| [piece(chunk, Data::Continue, false), masked(Frame::ping("?"))].concat());
        [piece(b"", Data::Text, false), middle.flatten().collect(), piece(b"", Data::Continue, true)].concat()
    }

    fn feed(inbound: &mut Inbound, bytes: &[u8], read_size: usize) -> (Vec<Received>, Option<Ending>) {
        let mut received = Vec::new();
        for read in bytes.chunks(read_size) {
            inbound.push(read);
            while let Some(next) = inbound.next(LIMIT).transpose() {
                match next {
                    Ok(frame) => received.push(frame),
                    Err(ending) => return (received, Some(ending)),
                }
            }
            assert!(inbound.bytes.len() - inbound.parsed < LIMIT + 14, "it holds more than one frame");
        }
        (received, None)
    }

    #[test]
    fn each_violation_has_its_own_ending() {
        let text = |bytes: &[u8]| masked(Frame::message(bytes.to_vec(), OpCode::Data(Data::Text), true));
        for (bytes, ending) in [
            (text(b"\xff"), Ending::BadText),
            (text(&[b'a'; LIMIT + 1])[..8].to_vec(), Ending::TooBig),
            ([&[0x81, 0xff][..], &[0xff; 12]].concat(), Ending::TooBig),
            (fragmented(&[b'a'; LIMIT + 1], 500), Ending::TooBig),
            (b"\x81\x01a".to_vec(), Ending::BadFrame),
            (masked(Frame::close(None)), Ending::Goodbye(vec![0x88, 0])),
        ] {
            assert_eq!(feed(&mut Inbound::default(), &bytes, 100).1, Some(ending));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn messages_survive_any_fragmenting_and_any_reads(
            texts in vec(".{0,200}", 1..4), fragment in 1..300usize, read_size in 1..400usize,
        ) {
            let bytes: Vec<_> = texts.iter().flat_map(|text| fragmented(text.as_bytes(), fragment)).collect();
            let mut inbound = Inbound::default();
            let (mut received, ending) = feed(&mut inbound, &bytes, read_size);
            let pongs = received.iter().filter(|frame| **frame == Received::Ping(b"\x8a\x01?".to_vec())).count();
            received.retain(|frame| matches!(frame, Received::Text(_)));
            prop_assert_eq!(pongs, texts.iter().map(|text| text.len().div_ceil(fragment)).sum::<usize>());
            prop_assert_eq!(received, texts.into_iter().map(|text| Received::Text(text.into())).collect::<Vec<_>>());
            prop_assert!(ending.is_none() && inbound.is_idle());
        }

        #[test]
        fn damaged_bytes_read_the_same_however_they_arrive(
            text in ".{0,100}", damage in vec(any::<(prop::sample::Index, u8)>(), 1..6),
            noise in vec(any::<u8>(), 0..3000), read_size in 1..50usize,
        ) {
            let mut bytes = [fragmented(text.as_bytes(), 20), noise].concat();
            damage.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
            let whole = feed(&mut Inbound::default(), &bytes, bytes.len());
            prop_assert_eq!(feed(&mut Inbound::default(), &bytes, read_size), whole);
        }
    }
}
