//! An identity provider's public keys, fetched on demand and followed through rotation.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use jsonwebtoken::{
    DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};
use parking_lot::RwLock;
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};

use super::TokenError;
use crate::service::http;

/// A withdrawn key stops working about this long after it left the set.
const REFRESH_AFTER: Duration = Duration::from_secs(300);

/// Tokens that name made-up keys cannot have the provider asked more often than this.
const FETCH_SPACING: Duration = Duration::from_secs(1);

const FETCH_DEADLINE: Duration = Duration::from_secs(3);
const MAX_BODY_BYTES: usize = 1024 * 1024;

type NamedKey = (Option<String>, Arc<DecodingKey>);

pub(super) struct KeySet {
    url: url::Url,
    client: reqwest::Client,
    keys: RwLock<Vec<NamedKey>>,
    /// Held during a fetch, so that callers share one.
    fetches: Mutex<Fetches>,
}

#[derive(Default)]
struct Fetches {
    /// A caller may hang up in mid-fetch, so one that began need not have ended.
    last_begun: Option<Instant>,
    last_ended: Option<Fetch>,
}

#[derive(Clone, Copy)]
struct Fetch {
    ended: Instant,
    succeeded: bool,
}

impl KeySet {
    pub(super) fn new(url: url::Url) -> anyhow::Result<Arc<Self>> {
        let client = http::client().timeout(FETCH_DEADLINE).build()?;
        let set = Arc::new(Self { url, client, keys: RwLock::default(), fetches: Mutex::default() });
        let weak = Arc::downgrade(&set);
        tokio::spawn(async move {
            while let Some(set) = weak.upgrade() {
                let succeeded = set.refresh(Instant::now()).await;
                drop(set);
                tokio::time::sleep(if succeeded { REFRESH_AFTER } else { REFRESH_AFTER / 10 }).await;
            }
        });
        Ok(set)
    }

    pub(super) async fn key(&self, id: Option<&str>, may_fetch: bool) -> Result<Arc<DecodingKey>, TokenError> {
        if let Some(key) = self.find(id) {
            return Ok(key);
        }
        if !may_fetch || !self.refresh(Instant::now()).await {
            return Err(TokenError::KeysUnavailable);
        }
        self.find(id).ok_or_else(|| TokenError::Invalid("the token's key is not among the provider's keys".to_owned()))
    }

    fn find(&self, id: Option<&str>) -> Option<Arc<DecodingKey>> {
        match (id, self.keys.read().as_slice()) {
            (None, [(_, only)]) => Some(only.clone()),
            (_, keys) => keys.iter().find(|(known, _)| known.as_deref() == id).map(|(_, key)| key.clone()),
        }
    }

    /// Makes sure that a fetch has ended since `asked`. A failed one keeps the keys already held.
    async fn refresh(&self, asked: Instant) -> bool {
        let mut fetches = self.fetches.lock().await;
        if let Some(fetch) = fetches.last_ended.filter(|fetch| fetch.ended > asked) {
            return fetch.succeeded;
        }
        if let Some(begun) = fetches.last_begun {
            tokio::time::sleep_until(begun + FETCH_SPACING).await;
        }
        fetches.last_begun = Some(Instant::now());
        let fetched = self.fetch().await.map(|keys| *self.keys.write() = keys);
        if let Err(error) = &fetched {
            tracing::warn!(error = format!("{error:#}"), "cannot fetch the token keys");
        }
        fetches.last_ended = Some(Fetch { ended: Instant::now(), succeeded: fetched.is_ok() });
        fetched.is_ok()
    }

    async fn fetch(&self) -> anyhow::Result<Vec<NamedKey>> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<serde_json::Value>,
        }
        let mut response = self.client.get(self.url.clone()).send().await?;
        ensure!(response.status().is_success(), "the provider answered {}", response.status());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            ensure!(body.len() <= MAX_BODY_BYTES, "the key set is over {MAX_BODY_BYTES} bytes");
        }
        // A key of a kind unknown here must not spoil the others.
        let keys = serde_json::from_slice::<Document>(&body)?.keys.into_iter().filter_map(|key| {
            let jwk: Jwk = serde_json::from_value(key).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            (jwk.common.public_key_use != Some(PublicKeyUse::Encryption)).then(|| (jwk.common.key_id, Arc::new(key)))
        });
        Ok(keys.collect())
    }
}
