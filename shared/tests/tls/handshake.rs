use std::io::{Read, Write};

use outcry_shared::service::tls::{Handshake, Session};
use rustls::{AlertDescription, ClientConfig, ClientConnection, Error, SupportedCipherSuite};

use crate::clients::{SUITES, client_config, server};

/// rustls, as a client uses it.
pub struct Client(pub ClientConnection);

impl Client {
    pub fn new(config: ClientConfig) -> Self {
        let mut connection = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
        connection.set_buffer_limit(None);
        Self(connection)
    }

    pub fn connect(suite: SupportedCipherSuite) -> (Self, Box<Session>) {
        let mut client = Self::new(client_config(suite));
        let (session, _) = client.shake_hands(server(suite), usize::MAX);
        (client, session)
    }

    /// The server is given `step` bytes at a time. Also gives those that came after the handshake.
    pub fn shake_hands(&mut self, mut server: Handshake, step: usize) -> (Box<Session>, Vec<u8>) {
        let (mut input, mut is_done) = (Vec::new(), false);
        while !is_done {
            let (flight, mut output) = (self.send(b""), Vec::new());
            assert!(!flight.is_empty(), "each side is waiting for the other");
            for piece in flight.chunks(step) {
                input.extend(piece);
                is_done = server.advance(&mut input, &mut output).unwrap();
            }
            self.receive(&output).unwrap();
        }
        (server.into_session().unwrap(), input)
    }

    pub fn send(&mut self, data: &[u8]) -> Vec<u8> {
        self.0.writer().write_all(data).unwrap();
        let mut wire = Vec::new();
        while self.0.wants_write() {
            self.0.write_tls(&mut wire).unwrap();
        }
        wire
    }

    pub fn receive(&mut self, mut wire: &[u8]) -> Result<Vec<u8>, Error> {
        let mut data = Vec::new();
        while self.0.read_tls(&mut wire).unwrap() > 0 {
            self.0.process_new_packets()?;
            _ = self.0.reader().read_to_end(&mut data);
            if wire.is_empty() {
                break;
            }
        }
        Ok(data)
    }

    fn with_small_records(suite: SupportedCipherSuite) -> Self {
        let mut config = client_config(suite);
        config.max_fragment_size = Some(32);
        Self::new(config)
    }
}

#[test]
fn a_handshake_may_be_split_anywhere_and_leaves_the_first_request_whole() {
    let request = b"GET /v1/ws HTTP/1.1\r\nHost: localhost\r\n\r\n";
    for (&suite, step) in SUITES.into_iter().flat_map(|suite| [1, 2, 7, 100, usize::MAX].map(|step| (suite, step))) {
        for mut client in [Client::new(client_config(suite)), Client::with_small_records(suite)] {
            client.0.writer().write_all(request).unwrap();
            let (mut session, early) = client.shake_hands(server(suite), step);
            assert_eq!(early.is_empty(), suite.tls13().is_none());
            let mut data = Vec::new();
            session.open(&[early, client.send(b"")].concat(), &mut data).unwrap();
            assert_eq!(data, request, "{suite:?} by {step}");
        }
    }
}

#[test]
fn a_client_with_no_cipher_in_common_is_told_so() {
    let (mut client, mut output) = (Client::new(client_config(*SUITES[0])), Vec::new());
    assert!(server(*SUITES[1]).advance(&mut client.send(b""), &mut output).is_err());
    assert_eq!(client.receive(&output), Err(Error::AlertReceived(AlertDescription::HandshakeFailure)));
}

#[test]
fn a_record_that_could_never_be_valid_is_refused_from_its_header() {
    for header in [[22, 3, 1, 0xff, 0xff], [22, 9, 9, 0, 9], [99, 3, 3, 0, 9]] {
        assert!(server(*SUITES[0]).advance(&mut header.to_vec(), &mut Vec::new()).is_err(), "{header:?}");
    }
}
