use std::sync::Arc;

use axum::{Json, Router, routing::get};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, jwk::Jwk};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::*;

fn standing(id: &str) -> Value {
    json!({ "type": "standing", "id": id, "version": 2, "standing": "outbid" })
}

/// The answer to an `auth`.
async fn auth(watcher: &mut Watcher, token: &str) -> Value {
    watcher.send(json!({ "type": "auth", "token": token })).await;
    watcher.next().await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_event_reaches_every_connection_of_its_person_and_nobody_else() {
    let (_redis, gateway, publisher) = stack(&["--jwt-secret", SECRET]).await;
    // Subjects that a pattern, a prefix or a careless split would confuse.
    let subjects = ["buyer", "buyer:1", "Buyer", "*", "buyer\n", "auction:a"];
    let mut anonymous = gateway.websocket("").await;
    let mut people = Vec::new();
    for subject in subjects {
        let mut websocket = gateway.websocket("").await;
        assert_eq!(auth(&mut websocket, &token(subject, 600)).await["type"], "authenticated");
        let mut sse = Watcher::sse(gateway.get("/v1/sse").bearer_auth(token(subject, 600))).await;
        assert_eq!(sse.next().await["type"], "authenticated");
        people.push([websocket, sse]);
    }
    for round in ["first", "second"] {
        for (index, subject) in subjects.iter().enumerate() {
            publisher.tell(subject, &standing(&format!("{round}-{index}"))).await;
        }
        for (index, connections) in people.iter_mut().enumerate() {
            for connection in connections {
                assert_eq!(connection.until_type("standing").await, standing(&format!("{round}-{index}")));
            }
        }
    }
    assert!(anonymous.before_ping().await.is_empty());
}

#[tokio::test]
async fn events_follow_the_latest_good_token_and_not_the_slot_of_a_closed_connection() {
    let (_redis, gateway, publisher) = stack(&["--jwt-secret", SECRET]).await;
    let mut closed = gateway.websocket("").await;
    auth(&mut closed, &token("first", 600)).await;
    drop(closed);
    gateway.has_connections(0).await;

    let mut watcher = gateway.websocket("").await;
    auth(&mut watcher, &token("second", 600)).await;
    auth(&mut watcher, &token("third", 600)).await;
    let forged = format!("{}A", token("first", 600));
    assert_eq!(auth(&mut watcher, &forged).await["code"], "invalid_token");
    assert_eq!(auth(&mut watcher, &token("first", 0)).await["code"], "token_expired");
    for subject in ["first", "second", "third"] {
        publisher.tell(subject, &standing(subject)).await;
    }
    assert_eq!(watcher.next().await, standing("third"));
}

#[tokio::test]
async fn a_token_that_expires_stops_private_events_only_and_a_renewed_one_does_not() {
    let (_redis, gateway, publisher) = stack(&["--jwt-secret", SECRET]).await;
    publisher.publish(&lot("a", 1)).await;
    let (mut renews, mut lapses) = (gateway.websocket("").await, gateway.websocket("auctions=a").await);
    lapses.reaches("a", 1).await;
    let short = token("buyer", 4);
    auth(&mut renews, &short).await;
    assert_eq!(auth(&mut renews, &token("buyer", 600)).await["type"], "authenticated");
    auth(&mut lapses, &short).await;

    assert_eq!(lapses.next().await["code"], "token_expired");
    publisher.tell("buyer", &standing("a")).await;
    assert_eq!(renews.next().await, standing("a"));
    publisher.publish(&lot("a", 2)).await;
    assert_eq!(lapses.next().await, lot("a", 2));
}

#[tokio::test]
async fn authenticated_comes_again_after_a_gap_in_which_events_may_have_been_lost() {
    let (mut redis, gateway, publisher) = stack(&["--jwt-secret", SECRET]).await;
    let mut watcher = gateway.websocket("").await;
    auth(&mut watcher, &token("buyer", 600)).await;
    redis.restart().await.unwrap();
    watcher.until_type("authenticated").await;
    publisher.publish(&lot("reconnected", 1)).await;
    publisher.tell("buyer", &standing("a")).await;
    assert_eq!(watcher.until_type("standing").await, standing("a"));
}

/// A signing key of an identity provider.
struct ProviderKey(&'static str, rcgen::KeyPair);

impl ProviderKey {
    fn new(id: &'static str) -> Self {
        Self(id, rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap())
    }

    fn public(&self) -> Value {
        let key = DecodingKey::from_ec_der(self.1.public_key_raw());
        let mut jwk = json!(Jwk::from_decoding_key(&key, Some(Algorithm::ES256)).unwrap());
        jwk["kid"] = json!(self.0);
        jwk
    }

    fn sign(&self, changes: &Value) -> String {
        let mut claims =
            json!({ "sub": "buyer", "exp": 4_000_000_000u64, "iss": "issuer", "aud": ["other", "outcry"] });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let header = Header { kid: Some(self.0.to_owned()), ..Header::new(Algorithm::ES256) };
        jsonwebtoken::encode(&header, &claims, &EncodingKey::from_ec_der(&self.1.serialize_der())).unwrap()
    }
}

#[tokio::test]
async fn a_provider_s_keys_are_followed_through_rotation_and_an_outage() {
    let (old, new) = (ProviderKey::new("old"), ProviderKey::new("new"));
    let published = Arc::new(Mutex::new(json!({ "keys": [{ "kty": "unheard-of" }, old.public()] })));
    let keys = published.clone();
    let provider =
        FaultProxy::start(serve(Router::new().route("/", get(async move || Json(keys.lock().clone()))))).await;
    let url = format!("http://{}/", provider.address());
    let (_redis, gateway, _) = stack(&["--jwks-url", &url, "--jwt-issuer", "issuer", "--jwt-audience", "outcry"]).await;
    let mut watcher = gateway.websocket("").await;
    let mut verdict = async |token: String| auth(&mut watcher, &token).await.to_string();

    assert!(verdict(old.sign(&json!({}))).await.contains("authenticated"));
    for (token, cause) in [
        (new.sign(&json!({})), "not among the provider's keys"),
        (ProviderKey::new("old").sign(&json!({})), "signature"),
        (old.sign(&json!({ "iss": "elsewhere" })), "another issuer"),
        (old.sign(&json!({ "aud": "other" })), "another audience"),
        (old.sign(&json!({ "aud": null })), "no `aud`"),
        (old.sign(&json!({ "exp": null })), "`exp` must be"),
        (old.sign(&json!({ "nbf": 3_999_999_999u64 })), "not valid yet"),
        (old.sign(&json!({ "sub": "x".repeat(256) })), "`sub` must be"),
        (token("buyer", 600), "no key for HS256"),
        ("eyJhbGciOiJub25lIn0.eyJzdWIiOiJidXllciJ9.".to_owned(), "signed JWT"),
    ] {
        let answer = verdict(token).await;
        assert!(answer.contains("invalid_token") && answer.contains(cause), "{cause}: {answer}");
    }

    *published.lock() = json!({ "keys": [new.public()] });
    assert!(verdict(new.sign(&json!({}))).await.contains("authenticated"));
    provider.refuse();
    assert!(verdict(old.sign(&json!({}))).await.contains("cannot be fetched"));
    assert!(verdict(new.sign(&json!({}))).await.contains("authenticated"));
}
