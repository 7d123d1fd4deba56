//! Lets a handler take the bare socket once hyper has read the request.

use std::{io::Write, net::TcpStream, sync::Arc};

use axum::response::Response;
use parking_lot::Mutex;

use super::stream::Stream;
use crate::service::{open_files::SocketPermit, tls::Session};

type Receiver = Box<dyn FnOnce(BareSocket) + Send>;

/// A non-blocking socket that hyper and the runtime have let go of.
pub struct BareSocket {
    pub stream: TcpStream,
    pub tls: Option<Box<Session>>,
    /// Records that must be sent, as they are, before anything else.
    pub unsent: Vec<u8>,
    /// The response's status line and headers, not yet sent.
    pub head: Vec<u8>,
    /// What the client sent after its request.
    pub unread: Vec<u8>,
    pub permit: SocketPermit,
}

/// Put in a response's extensions, this has the socket handed to a function instead of the response being sent.
#[derive(Clone)]
pub struct TakeOver(Arc<Mutex<Option<Receiver>>>);

impl TakeOver {
    pub fn new(receiver: impl FnOnce(BareSocket) + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Some(Box::new(receiver)))))
    }
}

/// A response that asked for the socket.
pub(super) struct Claim {
    receiver: Receiver,
    head: Vec<u8>,
}

impl Claim {
    pub(super) fn from_response(response: &mut Response) -> Option<Self> {
        let receiver = response.extensions_mut().remove::<TakeOver>()?.0.lock().take()?;
        let mut head = Vec::with_capacity(512);
        _ = write!(head, "HTTP/1.1 {}\r\n", response.status());
        // axum measures the empty placeholder body, but the real one has no length.
        for (name, value) in response.headers().iter().filter(|(name, _)| *name != "content-length") {
            for part in [name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\r\n"] {
                head.extend_from_slice(part);
            }
        }
        head.extend_from_slice(b"\r\n");
        Some(Self { receiver, head })
    }

    /// `unparsed` is what hyper had read past the request.
    pub(super) fn settle(self, stream: Stream, unparsed: &[u8], permit: SocketPermit) {
        let Stream { tcp, tls, unread, unsent, .. } = stream;
        if let Ok(stream) = tcp.into_std() {
            let unread = [unparsed, &unread].concat();
            (self.receiver)(BareSocket { stream, tls, unsent, head: self.head, unread, permit });
        }
    }
}
