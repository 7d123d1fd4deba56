//! Turns any bytes into a client's records, honest and not, and checks what the server makes of them.
//! The fuzzer plays these too: bytes sent as they are would never get past the first record's tag.

use rustls::ContentType;

use crate::clients::{Forger, SUITES};

pub fn play(script: &[u8]) {
    let Some((&[suite, read_size], mut script)) = script.split_first_chunk() else { return };
    let suite = *SUITES[usize::from(suite) % SUITES.len()];
    let (mut forger, mut session) = Forger::connect(suite);
    // Data that was properly sealed with nothing damaged before it, and how much of that must arrive.
    let (mut wire, mut allowed, mut owed) = (Vec::new(), Vec::<u8>::new(), 0);
    let (mut is_damaged, mut is_odd, mut records_without_data) = (false, false, 0);
    while let Some((&[action, detail, length], rest)) = script.split_first_chunk() {
        let (content, rest) = rest.split_at(usize::from(length % 24).min(rest.len()));
        script = rest;
        let (record, data) = match action % 16 {
            0 => (content.to_vec(), None),
            1 => {
                let mut record = forger.data(content);
                let place = usize::from(detail) % record.len();
                record[place] ^= 1 << (action >> 5);
                (record, None)
            }
            2 | 3 if detail != 0 && detail != 23 => {
                is_odd = true;
                (forger.seal(detail.into(), content), Some(vec![]))
            }
            4 => {
                is_odd = true;
                (
                    forger.seal([ContentType::Alert, ContentType::Handshake][usize::from(detail % 2)], content),
                    Some(vec![]),
                )
            }
            5 | 6 if suite.tls13().is_some() => {
                records_without_data += 4;
                (forger.update_key(action > 127, usize::from(detail % 5) + 1), Some(vec![]))
            }
            7 if suite.tls13().is_some() => (forger.padded_data(content, detail.into()), Some(content.to_vec())),
            8 => {
                let long = content.repeat(usize::from(detail) * 3);
                is_damaged |= long.len() > 1 << 14;
                (forger.data(&long), Some(long))
            }
            _ => (forger.data(content), Some(content.to_vec())),
        };
        is_damaged |= data.is_none() && !record.is_empty();
        records_without_data += usize::from(data.as_ref().is_some_and(Vec::is_empty));
        wire.extend(record);
        if !is_damaged {
            allowed.extend(data.unwrap_or_default());
            owed = if is_odd || records_without_data > 32 { owed } else { allowed.len() };
        }
    }

    let (mut received, mut first_error) = (Vec::new(), None);
    for read in wire.chunks(usize::from(read_size).pow(2) + 1) {
        let before = received.len();
        let outcome = session.open(read, &mut received);
        if let Some(error) = first_error {
            assert_eq!((outcome, received.len()), (Err(error), before), "it went on after an error");
        }
        first_error = outcome.err();
    }
    assert!(allowed.starts_with(&received), "it passed on data that it should not have");
    assert!(received.len() >= owed, "it lost data, with {first_error:?}");
    let mut answer = Vec::new();
    _ = session.seal(b"answer", &mut answer);
    session.close(&mut answer);
    assert!(!answer.windows(6).any(|bytes| bytes == b"answer"));
}
