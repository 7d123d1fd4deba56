use std::collections::HashSet;

use outcry_shared::service::tls::{Ended, Session};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rustls::{
    AlertDescription::{self, *},
    CipherSuiteCommon,
    ContentType::{self, Alert, Handshake},
    Error, SupportedCipherSuite, Tls12CipherSuite, Tls13CipherSuite,
};

use crate::{
    clients::{Forger, SUITES, client_config, server},
    handshake::Client,
};

const FULL: usize = 1 << 14;

fn seal(session: &mut Session, data: &[u8]) -> Vec<u8> {
    let mut wire = Vec::new();
    session.seal(data, &mut wire).unwrap();
    wire
}

fn close(session: &mut Session) -> Vec<u8> {
    let mut wire = Vec::new();
    session.close(&mut wire);
    wire
}

fn open(session: &mut Session, wire: &[u8]) -> (Vec<u8>, Option<Ended>) {
    let mut data = Vec::new();
    let ended = session.open(wire, &mut data).err();
    (data, ended)
}

fn split_into_records(mut wire: &[u8]) -> Vec<&[u8]> {
    let next = || wire.split_off(..5 + usize::from(u16::from_be_bytes(*wire.get(3..)?.first_chunk()?)));
    std::iter::from_fn(next).collect()
}

/// The same suite, whose keys are used up after `limit` records.
fn with_usage_limit(suite: SupportedCipherSuite, limit: u64) -> SupportedCipherSuite {
    let common = |common: &CipherSuiteCommon| CipherSuiteCommon { confidentiality_limit: limit, ..*common };
    match suite {
        SupportedCipherSuite::Tls13(it) => {
            (&*Box::leak(Box::new(Tls13CipherSuite { common: common(&it.common), ..*it }))).into()
        }
        SupportedCipherSuite::Tls12(it) => {
            (&*Box::leak(Box::new(Tls12CipherSuite { common: common(&it.common), ..*it }))).into()
        }
    }
}

#[test]
fn data_of_every_size_goes_both_ways_with_every_cipher() {
    for &suite in SUITES {
        let (mut client, mut session) = Client::connect(suite);
        for size in [0, 1, 200, FULL - 1, FULL, FULL + 1, 100_000] {
            let data: Vec<_> = (0..size).map(|place| (place % 251) as u8).collect();
            assert_eq!(client.receive(&seal(&mut session, &data)).unwrap(), data, "{suite:?}");
            assert_eq!(open(&mut session, &client.send(&data)), (data, None), "{suite:?}");
        }
    }
}

#[test]
fn records_may_be_split_or_joined_at_any_byte() {
    for &suite in SUITES {
        let (mut client, mut session) = Client::connect(suite);
        for place in 0..120 {
            let wire = [client.send(b"one, "), client.send(b"two, "), client.send(b"three")].concat();
            let (first, second) = wire.split_at(place.min(wire.len()));
            assert_eq!([open(&mut session, first).0, open(&mut session, second).0].concat(), b"one, two, three");
        }
        let dripped = client.send(&[7; FULL + 1]).into_iter().flat_map(|byte| open(&mut session, &[byte]).0);
        assert_eq!(dripped.collect::<Vec<_>>(), [7; FULL + 1]);
    }
}

/// With one key and one text, two records are the same only if their nonces are.
#[test]
fn no_nonce_is_used_twice() {
    for &suite in SUITES {
        let (mut client, mut session) = Client::connect(suite);
        let wire: Vec<_> = (0..1000).flat_map(|_| seal(&mut session, &[0; 32])).collect();
        let ciphertexts: HashSet<_> = split_into_records(&wire).into_iter().map(|record| &record[13..37]).collect();
        assert_eq!((ciphertexts.len(), client.receive(&wire).unwrap().len()), (1000, 32_000));
    }
}

#[test]
fn a_client_that_asks_for_new_keys_gets_them_before_the_next_data() {
    for &&suite in &SUITES[..3] {
        let (mut client, mut session) = Client::connect(suite);
        for _ in 0..100 {
            client.0.refresh_traffic_keys().unwrap();
            assert_eq!(open(&mut session, &client.send(b"ping")), (b"ping".to_vec(), None));
            for records in [2, 1] {
                let wire = seal(&mut session, b"pong");
                assert_eq!(
                    (split_into_records(&wire).len(), client.receive(&wire).unwrap()),
                    (records, b"pong".into())
                );
            }
        }
    }
}

#[test]
fn a_key_update_may_be_spread_over_records_and_need_not_ask_for_ours() {
    let (mut forger, mut session) = Forger::connect(*SUITES[0]);
    for piece in 1..=5 {
        let wire = [forger.update_key(false, piece), forger.padded_data(b"ping\0", 50 * piece)].concat();
        assert_eq!(open(&mut session, &wire), (b"ping\0".to_vec(), None));
        assert_eq!(split_into_records(&seal(&mut session, b"pong")).len(), 1);
    }
}

#[test]
fn in_tls13_a_key_is_replaced_at_its_usage_limit() {
    let mut client = Client::new(client_config(*SUITES[0]));
    let (mut session, _) = client.shake_hands(server(with_usage_limit(*SUITES[0], 10)), usize::MAX);
    let wire = seal(&mut session, &vec![1; 40 * FULL]);
    assert_eq!(client.receive(&wire).unwrap().len(), 40 * FULL);
    // Each run ends with its short key update. The first key has also sent one record of tickets.
    let records = split_into_records(&wire);
    let runs: Vec<_> = records.split_inclusive(|record| record.len() < FULL).map(<[_]>::len).collect();
    assert_eq!(runs, [9, 10, 10, 10, 5]);
}

#[test]
fn in_tls12_the_connection_is_closed_at_its_usage_limit() {
    let (mut client, mut wire) = (Client::new(client_config(*SUITES[3])), Vec::new());
    let (mut session, _) = client.shake_hands(server(with_usage_limit(*SUITES[3], 10)), usize::MAX);
    let sealed = (0..20).filter(|_| session.seal(b"x", &mut wire).is_ok()).count();
    // With the handshake's last record and `close_notify`, that makes ten.
    assert_eq!((sealed, split_into_records(&wire).len(), client.receive(&wire).unwrap().len()), (8, 9, 8));
    assert!(client.0.process_new_packets().unwrap().peer_has_closed());
}

#[test]
fn close_notify_goes_both_ways_after_the_last_data() {
    for &suite in SUITES {
        let (mut client, mut session) = Client::connect(suite);
        let last_words = client.send(b"bye");
        client.0.send_close_notify();
        let wire = [last_words, client.send(b""), b"anything".to_vec()].concat();
        assert_eq!(open(&mut session, &wire), (b"bye".to_vec(), Some(Ended::Closed)));

        let wire = [seal(&mut session, b"bye"), close(&mut session)].concat();
        assert_eq!(client.receive(&wire).unwrap(), b"bye");
        assert!(client.0.process_new_packets().unwrap().peer_has_closed());
        let mut after = close(&mut session);
        assert!(session.seal(b"more", &mut after).is_err() && after.is_empty());
    }
}

#[test]
fn a_change_to_any_byte_of_a_record_ends_the_connection_with_an_alert() {
    for &suite in SUITES {
        for place in 0.. {
            let (mut client, mut session) = Client::connect(suite);
            let (good, mut bad) = (client.send(b"good"), client.send(b"bad"));
            let Some(byte) = bad.get_mut(place) else { break };
            *byte ^= 1;
            let wire = [good, bad, client.send(&[0; 300])].concat();
            assert_eq!(open(&mut session, &wire), (b"good".to_vec(), Some(Ended::Violation(BadRecordMac))), "{place}");
            assert_eq!(open(&mut session, &client.send(b"later")).0, b"");

            let mut answer = Vec::new();
            assert!(session.seal(b"secret", &mut answer).is_err());
            assert_eq!(split_into_records(&answer).len(), 1);
            assert_eq!(client.receive(&answer), Err(Error::AlertReceived(BadRecordMac)));
        }
    }
}

type Forgery = fn(&mut Forger) -> Vec<u8>;

fn assert_violations(suites: &[&SupportedCipherSuite], cases: &[(&str, Forgery, AlertDescription)]) {
    for (&&suite, (name, forge, alert)) in suites.iter().flat_map(|suite| cases.iter().map(move |case| (suite, case))) {
        let (mut forger, mut session) = Forger::connect(suite);
        let wire = [forger.data(b"good"), forge(&mut forger)].concat();
        let refused = (b"good".to_vec(), Some(Ended::Violation(*alert)));
        assert_eq!(open(&mut session, &wire), refused, "{name}, with {suite:?}");
    }
}

#[test]
fn each_violation_has_its_alert() {
    assert_violations(
        &SUITES,
        &[
            ("too much content", |it| it.data(&[1; FULL + 1]), RecordOverflow),
            ("a header that promises too much", |_| vec![23, 3, 3, 0x48, 1], RecordOverflow),
            ("no room for a tag", |_| vec![23, 3, 3, 0, 1, 0], BadRecordMac),
            ("an empty record", |_| vec![23, 3, 3, 0, 0], BadRecordMac),
            ("an alert in the clear", |_| vec![21, 3, 3, 0, 2, 1, 0], BadRecordMac),
            ("a replay", |it| it.data(b"").repeat(2), BadRecordMac),
            ("a gap", |it| [it.data(b"lost"), it.data(b"next")][1].clone(), BadRecordMac),
            ("a new hello", |it| it.seal(Handshake, &[1, 0, 0, 2, 3, 3]), UnexpectedMessage),
            ("an empty handshake record", |it| it.seal(Handshake, b""), UnexpectedMessage),
            ("a change of cipher", |it| it.seal(ContentType::ChangeCipherSpec, &[1]), UnexpectedMessage),
            ("a heartbeat", |it| it.seal(ContentType::Heartbeat, &[1, 0, 0]), UnexpectedMessage),
            ("half an alert", |it| it.seal(Alert, &[1]), DecodeError),
            ("endless empty data", |it| (0..33).flat_map(|_| it.data(b"")).collect(), UnexpectedMessage),
        ],
    );
    assert_violations(
        &SUITES[..3],
        &[
            ("only padding", |it| it.seal(0.into(), &[0; 9]), UnexpectedMessage),
            ("too much padding", |it| it.padded_data(&[1; FULL], 0), RecordOverflow),
            ("an unknown request", |it| it.seal(Handshake, &[24, 0, 0, 1, 2]), IllegalParameter),
            ("more under the old key", |it| it.seal(Handshake, &[24, 0, 0, 1, 0].repeat(2)), UnexpectedMessage),
            ("the old key", |it| [it.seal(Handshake, &[24, 0, 0, 1, 0]), it.data(b"old")].concat(), BadRecordMac),
            ("data inside an update", |it| [it.seal(Handshake, &[24, 0]), it.data(b"x")].concat(), UnexpectedMessage),
            ("endless updates", |it| (0..33).flat_map(|_| it.update_key(true, 5)).collect(), UnexpectedMessage),
        ],
    );
    assert_violations(&SUITES[3..], &[("a key update", |it| it.seal(Handshake, &[24, 0, 0, 1, 0]), UnexpectedMessage)]);
}

#[test]
fn an_alert_ends_the_connection_in_silence_unless_it_is_a_known_warning() {
    for (suite, level, alert, is_fatal) in [
        (0, 2, InternalError, true),
        (0, 1, NoRenegotiation, true),
        (0, 1, UserCanceled, false),
        (3, 2, InternalError, true),
        (3, 1, NoRenegotiation, false),
    ] {
        let (mut forger, mut session) = Forger::connect(*SUITES[suite]);
        let wire = [forger.seal(Alert, &[level, alert.into()]), forger.data(b"more")].concat();
        let expected = if is_fatal { (vec![], Some(Ended::AlertReceived(alert))) } else { (b"more".to_vec(), None) };
        assert_eq!(open(&mut session, &wire), expected, "{alert:?}");
        assert_eq!(close(&mut session).is_empty(), is_fatal);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_script_gives_only_what_was_sealed(script in vec(any::<u8>(), 0..400)) {
        crate::script::play(&script);
    }
}
