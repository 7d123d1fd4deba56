//! Feeds a client's bytes to rustls until the handshake is over. It has no socket or clock.

use std::sync::Arc;

use rustls::{
    Error, HandshakeKind, ServerConfig,
    server::{ServerConnectionData, UnbufferedServerConnection},
    unbuffered::{ConnectionState, EncodeError, EncodeTlsData, UnbufferedStatus},
};

use super::records::{Session, record_length};

pub struct Handshake {
    connection: UnbufferedServerConnection,
    /// How much of the input rustls has been shown and still wants kept. It ends with a whole record.
    shown: usize,
}

impl Handshake {
    pub fn new(config: Arc<ServerConfig>) -> Result<Self, Error> {
        Ok(Self { connection: UnbufferedServerConnection::new(config)?, shown: 0 })
    }

    /// Takes what it can from the front of `input`, adds what must be sent to `output`, and says whether the handshake
    /// is over. What is then left of `input` is for the [`Session`]. After an error, `output` has the alert.
    pub fn advance(&mut self, input: &mut Vec<u8>, output: &mut Vec<u8>) -> Result<bool, Error> {
        // One record at a time, so that rustls never sees one that comes after the handshake.
        while self.connection.is_handshaking() {
            let whole = record_length(&input[self.shown..]).map(|it| self.shown + it).filter(|end| *end <= input.len());
            // A part of a record is shown too, so that a bad header is refused at once.
            let end = whole.unwrap_or(input.len());
            let discarded = self.process(&mut input[..end], output)?;
            input.drain(..discarded);
            self.shown = whole.unwrap_or(self.shown) - discarded;
            if whole.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives the number of bytes that rustls has finished with.
    fn process(&mut self, input: &mut [u8], output: &mut Vec<u8>) -> Result<usize, Error> {
        let mut discarded = 0;
        loop {
            let UnbufferedStatus { discard, state } = self.connection.process_tls_records(&mut input[discarded..]);
            discarded += discard;
            match state {
                Ok(ConnectionState::EncodeTlsData(mut record)) => append(&mut record, output),
                Ok(ConnectionState::TransmitTlsData(flight)) => flight.done(),
                Ok(ConnectionState::BlockedHandshake | ConnectionState::WriteTraffic(_)) => return Ok(discarded),
                Ok(_) => return Err(Error::HandshakeNotComplete),
                Err(error) => {
                    while self.connection.wants_write()
                        && let Ok(ConnectionState::EncodeTlsData(mut alert)) =
                            self.connection.process_tls_records(&mut []).state
                    {
                        append(&mut alert, output);
                    }
                    return Err(error);
                }
            }
        }
    }

    pub fn is_resumed(&self) -> bool {
        self.connection.handshake_kind() == Some(HandshakeKind::Resumed)
    }

    pub fn into_session(self) -> Result<Box<Session>, Error> {
        if self.shown > 0 {
            return Err(rustls::PeerMisbehaved::KeyEpochWithPendingFragment.into());
        }
        let (secrets, connection) = self.connection.dangerous_into_kernel_connection()?;
        Session::new(secrets, connection)
    }
}

fn append(record: &mut EncodeTlsData<'_, ServerConnectionData>, output: &mut Vec<u8>) {
    // Asking with no room is the only way to learn the size.
    if let Err(EncodeError::InsufficientSize(needed)) = record.encode(&mut []) {
        let start = output.len();
        output.resize(start + needed.required_size, 0);
        record.encode(&mut output[start..]).expect("there is room now");
    }
}
