//! Ending a connection so that the client learns why.

use std::net::Shutdown;

use outcry_shared::service::tls::Ended;
use tokio_tungstenite::tungstenite::protocol::{
    CloseFrame,
    frame::{Frame, coding::CloseCode},
};

use super::{
    MAX_MESSAGE_BYTES,
    allowance::{BURST_FRAMES, FRAMES_PER_SECOND},
    socket::Socket,
};
use crate::{flow::Millis, frames::Transport};

/// Closing a socket that has unread bytes resets it, and the client would lose the close frame. So it lingers.
const LINGER_MS: Millis = 2_000;

const CHECK_EVERY_MS: Millis = 50;

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    /// The socket is dead, or the client has closed it.
    Gone,
    /// The client sent a close frame. This is the answer.
    Goodbye(Vec<u8>),
    /// The client has ended the TLS connection, or broken its rules. TLS has its own answer.
    Tls(Ended),
    Stalled,
    TooSlow,
    BadFrame,
    BadText,
    TooBig,
    TooFast,
    /// An SSE stream lacks an item that it asked for.
    IdRefused,
    Shutdown,
}

impl Ending {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Tls(Ended::Violation(_)) | Self::BadFrame | Self::BadText => "protocol",
            Self::Gone | Self::Goodbye(_) | Self::Tls(_) => "client",
            Self::Stalled | Self::TooSlow => "slow",
            Self::TooBig => "message_size",
            Self::TooFast => "message_rate",
            Self::IdRefused => "unknown_ids",
            Self::Shutdown => "shutdown",
        }
    }

    fn into_frame(self) -> Vec<u8> {
        let (code, reason) = match self {
            Self::Goodbye(frame) => return frame,
            Self::Tls(_) | Self::IdRefused => return Vec::new(),
            Self::Gone | Self::Shutdown => (CloseCode::Away, "the gateway is stopping".to_owned()),
            Self::Stalled | Self::TooSlow => (CloseCode::Again, "messages were not read fast enough".to_owned()),
            Self::BadFrame => (CloseCode::Protocol, "a frame broke the WebSocket protocol".to_owned()),
            Self::BadText => (CloseCode::Invalid, "a text was not UTF-8".to_owned()),
            Self::TooBig => (CloseCode::Size, format!("a message may have {MAX_MESSAGE_BYTES} bytes")),
            Self::TooFast => {
                (CloseCode::Policy, format!("the limit is {FRAMES_PER_SECOND} frames a second, {BURST_FRAMES} at once"))
            }
        };
        let mut bytes = Vec::new();
        let frame = Frame::close(Some(CloseFrame { code, reason: reason.into() }));
        frame.format(&mut bytes).expect("writing to memory cannot fail");
        bytes
    }
}

/// Sockets that have been told goodbye and are about to close. They keep their seats, which bounds them.
#[derive(Default)]
pub struct Closing {
    lingering: Vec<(Socket, Millis)>,
    next_check: Millis,
}

impl Closing {
    pub fn begin(&mut self, mut socket: Socket, ending: Ending, now: Millis) {
        if ending == Ending::Stalled {
            // A reset frees the kernel's buffers, which a close would keep for a reader who never comes.
            _ = socket2::SockRef::from(&socket.stream).set_linger(Some(std::time::Duration::ZERO));
        }
        if matches!(ending, Ending::Gone | Ending::Stalled) {
            return;
        }
        let client_may_be_sending =
            !matches!(ending, Ending::Goodbye(_) | Ending::Tls(Ended::Closed) | Ending::Shutdown);
        if socket.transport == Transport::WebSocket {
            socket.queue(&ending.into_frame());
        }
        socket.compose_last();
        if finish_writing(&mut socket) && (client_may_be_sending || socket.has_unsent()) {
            self.lingering.push((socket, now + LINGER_MS));
        }
    }

    pub fn poll_timeout(&self) -> Option<Millis> {
        (!self.lingering.is_empty()).then_some(self.next_check)
    }

    /// Drops the sockets whose clients have closed too, or whose time is up.
    pub fn check(&mut self, now: Millis, buffer: &mut [u8]) {
        if now >= self.next_check {
            self.next_check = now + CHECK_EVERY_MS;
            self.lingering.retain_mut(|(socket, deadline)| {
                now < *deadline && (!socket.has_unsent() || finish_writing(socket)) && socket.receive(buffer).is_ok()
            });
        }
    }
}

/// Says whether the socket is still alive.
fn finish_writing(socket: &mut Socket) -> bool {
    socket.flush().is_ok() && (socket.has_unsent() || socket.stream.shutdown(Shutdown::Write).is_ok())
}
