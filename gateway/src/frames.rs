//! A message as each transport carries it.

use bytes::Bytes;
use outcry_shared::wire::Notice;
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    WebSocket,
    Sse,
}

impl Transport {
    pub const ALL: [Self; 2] = [Self::WebSocket, Self::Sse];

    pub fn label(self) -> &'static str {
        match self {
            Self::WebSocket => "websocket",
            Self::Sse => "sse",
        }
    }

    /// Appends one message. Compact JSON has no line break, so it is one SSE line.
    pub fn encode(self, json: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::WebSocket => encode_websocket(Data::Text, json, out),
            Self::Sse => [b"data: ", json, b"\n\n"].iter().for_each(|part| out.extend_from_slice(part)),
        }
    }
}

pub fn encode_websocket(kind: Data, payload: &[u8], out: &mut Vec<u8>) {
    let header = FrameHeader { opcode: OpCode::Data(kind), ..FrameHeader::default() };
    header.format(payload.len() as u64, out).expect("writing to memory cannot fail");
    out.extend_from_slice(payload);
}

/// One message, encoded once for every watcher that will get it. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Frames {
    /// The WebSocket frame, then the SSE event.
    bytes: Bytes,
    json_starts: usize,
    sse_starts: usize,
}

impl Frames {
    pub fn new(json: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(2 * json.len() + 12);
        Transport::WebSocket.encode(json, &mut bytes);
        let sse_starts = bytes.len();
        Transport::Sse.encode(json, &mut bytes);
        Self { bytes: bytes.into(), json_starts: sse_starts - json.len(), sse_starts }
    }

    pub fn notice(notice: &Notice) -> Self {
        Self::new(&serde_json::to_vec(notice).expect("a notice is plain data"))
    }

    pub fn json(&self) -> &[u8] {
        &self.bytes[self.json_starts..self.sse_starts]
    }

    pub fn on(&self, transport: Transport) -> &[u8] {
        match transport {
            Transport::WebSocket => &self.bytes[..self.sse_starts],
            Transport::Sse => &self.bytes[self.sse_starts..],
        }
    }
}
