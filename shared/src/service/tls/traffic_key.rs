//! One direction's key and count of records: protects one record at a time, with the provider's ciphers.
//!
//! The layouts are those of RFC 8446 §5.2 for TLS 1.3, and of RFC 5288 and RFC 7905 for TLS 1.2.

use aws_lc_rs::aead::{self, Aad, LessSafeKey, NONCE_LEN, UnboundKey};
use rustls::{
    AlertDescription, ConnectionTrafficSecrets, ContentType, ProtocolVersion,
    crypto::cipher::{Nonce, make_tls12_aad},
};
use zeroize::Zeroizing;

pub const HEADER_BYTES: usize = 5;
pub const MAX_CONTENT_BYTES: usize = 1 << 14;
const TAG_BYTES: usize = 16;

/// With AES-GCM, TLS 1.2 sends this much of the nonce in each record.
const EXPLICIT_NONCE_BYTES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cipher {
    Aes128Gcm,
    Aes256Gcm,
    ChaCha20Poly1305,
}

/// It has no `Clone`, so no sequence number can be used twice, and no `Debug`. It is wiped when it is dropped.
pub struct TrafficKey {
    cipher: Cipher,
    key: Zeroizing<[u8; 32]>,
    iv: Zeroizing<[u8; NONCE_LEN]>,
    is_tls13: bool,
    sequence: u64,
}

impl TrafficKey {
    pub fn new((sequence, secrets): (u64, ConnectionTrafficSecrets), is_tls13: bool) -> Result<Self, rustls::Error> {
        let (cipher, key, iv) = match &secrets {
            ConnectionTrafficSecrets::Aes128Gcm { key, iv } => (Cipher::Aes128Gcm, key.as_ref(), iv),
            ConnectionTrafficSecrets::Aes256Gcm { key, iv } => (Cipher::Aes256Gcm, key.as_ref(), iv),
            ConnectionTrafficSecrets::Chacha20Poly1305 { key, iv } => (Cipher::ChaCha20Poly1305, key.as_ref(), iv),
            _ => return Err(rustls::Error::General("the cipher is not one whose records are known".to_owned())),
        };
        let mut new = Self { cipher, key: Zeroizing::default(), iv: Zeroizing::default(), is_tls13, sequence };
        new.key[..key.len()].copy_from_slice(key);
        new.iv.copy_from_slice(iv.as_ref());
        Ok(new)
    }

    /// The number of records that this key has protected.
    pub fn used(&self) -> u64 {
        self.sequence
    }

    /// The longest body that a record may claim to have.
    pub fn max_body_bytes(&self) -> usize {
        MAX_CONTENT_BYTES + if self.is_tls13 { 256 } else { 2048 }
    }

    /// Appends one whole record to `wire`.
    pub fn seal(&mut self, kind: ContentType, content: &[u8], wire: &mut Vec<u8>) {
        let (sequence, nonce) = self.next_nonce();
        let explicit = &nonce[NONCE_LEN - self.explicit_nonce_bytes()..];
        let (outer_kind, inner_kind) =
            if self.is_tls13 { (ContentType::ApplicationData, Some(u8::from(kind))) } else { (kind, None) };
        let length = explicit.len() + content.len() + usize::from(self.is_tls13) + TAG_BYTES;
        let header = [outer_kind.into(), 3, 3, (length >> 8) as u8, length as u8];
        wire.extend_from_slice(&header);
        wire.extend_from_slice(explicit);
        let start = wire.len();
        wire.extend_from_slice(content);
        wire.extend(inner_kind);

        let tls12_aad = make_tls12_aad(sequence, kind, ProtocolVersion::TLSv1_2, content.len());
        let aad = Aad::from(if self.is_tls13 { &header[..] } else { &tls12_aad[..] });
        let tag = self.expanded().seal_in_place_separate_tag(aead::Nonce::from(&nonce), aad, &mut wire[start..]);
        wire.extend_from_slice(tag.expect("a record is far below the cipher's longest message").as_ref());
    }

    /// Appends the content of one whole record to `content`, and gives its type. After an error, what it has appended
    /// must be thrown away.
    pub fn open(&mut self, record: &[u8], content: &mut Vec<u8>) -> Result<ContentType, AlertDescription> {
        let (header, body) = record.split_at(HEADER_BYTES);
        let (sequence, mut nonce) = self.next_nonce();
        let (explicit, sealed) =
            body.split_at_checked(self.explicit_nonce_bytes()).ok_or(AlertDescription::BadRecordMac)?;
        nonce[NONCE_LEN - explicit.len()..].copy_from_slice(explicit);
        let length = sealed.len().checked_sub(TAG_BYTES).ok_or(AlertDescription::BadRecordMac)?;

        let (kind, version) = (ContentType::from(header[0]), u16::from_be_bytes([header[1], header[2]]).into());
        let tls12_aad = make_tls12_aad(sequence, kind, version, length);
        let aad = Aad::from(if self.is_tls13 { header } else { &tls12_aad[..] });
        let start = content.len();
        content.extend_from_slice(sealed);
        let opened = self.expanded().open_in_place(aead::Nonce::from(&nonce), aad, &mut content[start..]);
        let opened = opened.map_err(|_| AlertDescription::BadRecordMac)?;
        if length > MAX_CONTENT_BYTES + usize::from(self.is_tls13) {
            return Err(AlertDescription::RecordOverflow);
        }
        let (kind, length) = match self.is_tls13 {
            // The true type follows the content, and zeros may follow that as padding.
            true => (opened.iter().rposition(|byte| *byte != 0).filter(|_| kind == ContentType::ApplicationData))
                .map(|place| (opened[place].into(), place))
                .ok_or(AlertDescription::UnexpectedMessage)?,
            false => (kind, length),
        };
        content.truncate(start + length);
        Ok(kind)
    }

    /// The only place where a nonce is made, and it always moves on.
    fn next_nonce(&mut self) -> (u64, [u8; NONCE_LEN]) {
        let sequence = self.sequence;
        self.sequence = sequence.checked_add(1).expect("no connection lives for 2^64 records");
        (sequence, Nonce::new(&(*self.iv).into(), sequence).0)
    }

    fn explicit_nonce_bytes(&self) -> usize {
        if self.is_tls13 || self.cipher == Cipher::ChaCha20Poly1305 { 0 } else { EXPLICIT_NONCE_BYTES }
    }

    /// Set up for each record: keeping it would cost a watcher 600 bytes each way. The provider wipes it.
    fn expanded(&self) -> LessSafeKey {
        let algorithm = match self.cipher {
            Cipher::Aes128Gcm => &aead::AES_128_GCM,
            Cipher::Aes256Gcm => &aead::AES_256_GCM,
            Cipher::ChaCha20Poly1305 => &aead::CHACHA20_POLY1305,
        };
        LessSafeKey::new(UnboundKey::new(algorithm, &self.key[..algorithm.key_len()]).expect("the length is its own"))
    }
}
