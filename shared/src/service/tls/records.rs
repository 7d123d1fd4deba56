//! A TLS connection after its handshake: records, alerts and key updates. It has no socket or clock.

use rustls::{
    AlertDescription, ContentType, ExtractedSecrets, SupportedCipherSuite, kernel::KernelConnection,
    server::ServerConnectionData,
};

use super::traffic_key::{HEADER_BYTES, MAX_CONTENT_BYTES, TrafficKey};

/// A `KeyUpdate` message, but for its last byte, which says whether the other side must update too.
const KEY_UPDATE: [u8; 4] = [24, 0, 0, 1];

const WARNING: u8 = 1;
const FATAL: u8 = 2;

/// How many records with no data, such as key updates, a client may send between two of our writes.
const MAX_RECORDS_WITHOUT_DATA: u8 = 32;

/// Why nothing more can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ended {
    #[error("the TLS connection has been closed")]
    Closed,
    #[error("the client sent the TLS alert {0:?}")]
    AlertReceived(AlertDescription),
    #[error("the client broke the TLS protocol: {0:?}")]
    Violation(AlertDescription),
}

pub struct Session {
    send: TrafficKey,
    receive: TrafficKey,
    /// The most records that one key may send.
    usage_limit: u64,
    /// Where the next keys come from. TLS 1.2 has none.
    key_schedule: Option<Box<KernelConnection<ServerConnectionData>>>,
    /// The start of a record whose end has not come.
    partial: Vec<u8>,
    /// How much of a `KeyUpdate` has come, since a client may spread it over records.
    key_update_bytes: u8,
    owes_key_update: bool,
    records_without_data: u8,
    ended: Option<Ended>,
    has_sent_last_record: bool,
}

/// The length of the record that `bytes` starts with, once its header is there.
pub(super) fn record_length(bytes: &[u8]) -> Option<usize> {
    let [_, _, _, high, low] = *bytes.first_chunk()?;
    Some(HEADER_BYTES + usize::from(u16::from_be_bytes([high, low])))
}

impl Session {
    /// Boxed from the start, since each move would leave a copy of the keys that nothing wipes.
    pub(super) fn new(
        secrets: ExtractedSecrets,
        connection: KernelConnection<ServerConnectionData>,
    ) -> Result<Box<Self>, rustls::Error> {
        let (is_tls13, usage_limit) = match connection.negotiated_cipher_suite() {
            SupportedCipherSuite::Tls13(suite) => (true, suite.common.confidentiality_limit),
            SupportedCipherSuite::Tls12(suite) => (false, suite.common.confidentiality_limit),
        };
        Ok(Box::new(Self {
            send: TrafficKey::new(secrets.tx, is_tls13)?,
            receive: TrafficKey::new(secrets.rx, is_tls13)?,
            usage_limit,
            key_schedule: is_tls13.then(|| Box::new(connection)),
            partial: Vec::new(),
            key_update_bytes: 0,
            owes_key_update: false,
            records_without_data: 0,
            ended: None,
            has_sent_last_record: false,
        }))
    }

    /// Appends `data` to `wire` as records. They must be sent whole and in order, and never be sealed again.
    /// After an error, `wire` ends with the connection's last record.
    pub fn seal(&mut self, data: &[u8], wire: &mut Vec<u8>) -> Result<(), Ended> {
        for content in data.chunks(MAX_CONTENT_BYTES) {
            // A key's last record is kept for saying that it is used up.
            let needs_new_key = self.owes_key_update || self.send.used() >= self.usage_limit - 1;
            // A client that has only finished sending may still read.
            let is_over = self.has_sent_last_record || self.ended.is_some_and(|ended| ended != Ended::Closed);
            if is_over || needs_new_key && self.update_send_key(wire).is_none() {
                self.close(wire);
                return Err(*self.ended.get_or_insert(Ended::Closed));
            }
            self.send.seal(ContentType::ApplicationData, content, wire);
            self.records_without_data = 0;
        }
        Ok(())
    }

    fn update_send_key(&mut self, wire: &mut Vec<u8>) -> Option<()> {
        let next = TrafficKey::new(self.key_schedule.as_mut()?.update_tx_secret().ok()?, true).ok()?;
        self.send.seal(ContentType::Handshake, &[&KEY_UPDATE[..], &[0]].concat(), wire);
        (self.send, self.owes_key_update) = (next, false);
        Some(())
    }

    /// Appends the last record, once: `close_notify`, or the alert for what the client did wrong.
    pub fn close(&mut self, wire: &mut Vec<u8>) {
        let alert = match self.ended {
            _ if std::mem::replace(&mut self.has_sent_last_record, true) => return,
            Some(Ended::AlertReceived(_)) => return,
            Some(Ended::Violation(alert)) => [FATAL, alert.into()],
            Some(Ended::Closed) | None => [WARNING, AlertDescription::CloseNotify.into()],
        };
        self.send.seal(ContentType::Alert, &alert, wire);
    }

    /// Takes bytes as they come, appends the data of their whole records to `data`, and gives the number of those.
    /// Data that came before an error is appended too.
    pub fn open(&mut self, wire: &[u8], data: &mut Vec<u8>) -> Result<usize, Ended> {
        self.ended.map_or(Ok(()), Err)?;
        let mut pending = std::mem::take(&mut self.partial);
        pending.extend_from_slice(wire);
        let (mut rest, mut records) = (&pending[..], 0);
        while let Some(length) = record_length(rest) {
            let start = data.len();
            let opened = match rest.get(..length) {
                _ if length > HEADER_BYTES + self.receive.max_body_bytes() => {
                    Err(Ended::Violation(AlertDescription::RecordOverflow))
                }
                Some(record) => self.open_record(record, data),
                None => break,
            };
            if let Err(ended) = opened {
                data.truncate(start);
                return Err(*self.ended.insert(ended));
            }
            (rest, records) = (&rest[length..], records + 1);
        }
        self.partial = if records == 0 { pending } else { rest.to_vec() };
        Ok(records)
    }

    fn open_record(&mut self, record: &[u8], data: &mut Vec<u8>) -> Result<(), Ended> {
        let start = data.len();
        let kind = self.receive.open(record, data).map_err(Ended::Violation)?;
        let content = &data[start..];
        match kind {
            ContentType::Handshake if !content.is_empty() => self.read_key_update(content).map_err(Ended::Violation)?,
            _ if self.key_update_bytes > 0 => return Err(Ended::Violation(AlertDescription::UnexpectedMessage)),
            ContentType::ApplicationData if !content.is_empty() => return Ok(()),
            ContentType::ApplicationData => {}
            ContentType::Alert => self.read_alert(content)?,
            _ => return Err(Ended::Violation(AlertDescription::UnexpectedMessage)),
        }
        data.truncate(start);
        self.records_without_data += 1;
        if self.records_without_data > MAX_RECORDS_WITHOUT_DATA {
            return Err(Ended::Violation(AlertDescription::UnexpectedMessage));
        }
        Ok(())
    }

    /// No other handshake message may come now. In TLS 1.2 one would ask to renegotiate.
    fn read_key_update(&mut self, content: &[u8]) -> Result<(), AlertDescription> {
        let key_schedule = self.key_schedule.as_mut().ok_or(AlertDescription::UnexpectedMessage)?;
        let message = [&KEY_UPDATE[..self.key_update_bytes.into()], content].concat();
        match message.strip_prefix(&KEY_UPDATE) {
            _ if KEY_UPDATE.starts_with(&message) => self.key_update_bytes = message.len() as u8,
            Some(&[is_requested @ (0 | 1)]) => {
                let next = key_schedule.update_rx_secret().and_then(|secrets| TrafficKey::new(secrets, true));
                self.receive = next.map_err(|_| AlertDescription::InternalError)?;
                self.key_update_bytes = 0;
                self.owes_key_update |= is_requested == 1;
            }
            Some([_]) => return Err(AlertDescription::IllegalParameter),
            _ => return Err(AlertDescription::UnexpectedMessage),
        }
        Ok(())
    }

    fn read_alert(&self, content: &[u8]) -> Result<(), Ended> {
        let &[level, description] = content else { return Err(Ended::Violation(AlertDescription::DecodeError)) };
        match AlertDescription::from(description) {
            AlertDescription::CloseNotify => Err(Ended::Closed),
            // The only warning that TLS 1.3 has kept. A `close_notify` follows it.
            AlertDescription::UserCanceled if level == WARNING => Ok(()),
            _ if level == WARNING && self.key_schedule.is_none() => Ok(()),
            alert => Err(Ended::AlertReceived(alert)),
        }
    }
}
