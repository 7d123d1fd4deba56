//! One request to Stripe: its turn under the rate limit, its headers and its deadline.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use outcry_shared::service::http;
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use url::Url;

use super::{
    Settings,
    pace::Pace,
    reply::{self, Reply},
};
use crate::{Call, Failure};

/// Pinned, so that a change to the account's default version cannot change the answers.
const API_VERSION: &str = "2024-06-20";

/// An error with its intent and payment method takes about 5 KiB.
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub(super) struct Request<'a> {
    pub call: Call,
    /// What follows `/v1/payment_intents`.
    pub path: &'a [&'a str],
    pub key: Option<String>,
    pub form: &'a [(&'a str, &'a str)],
}

pub(super) struct Transport {
    http: reqwest::Client,
    base: Url,
    deadline: Duration,
    paces: Option<Paces>,
}

struct Paces {
    endpoints: [Mutex<Pace>; 4],
    total: Mutex<Pace>,
}

impl Transport {
    pub(super) fn new(Settings { url, secret_key, deadline, limit }: Settings) -> anyhow::Result<Self> {
        let mut base = (Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")))
            .context("Stripe's address is a URL that starts with https:// or http://")?;
        let prefix = base.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        base.set_path(&format!("{prefix}/v1/payment_intents"));

        let secret_key = secret_key.trim();
        ensure!(!secret_key.is_empty(), "the Stripe key is empty");
        ensure!(!secret_key.starts_with("pk_"), "the Stripe key is a publishable one: use a secret or restricted key");
        let mut authorization = HeaderValue::try_from(format!("Bearer {secret_key}"))
            .context("the Stripe key holds a line break or another control character")?;
        authorization.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert(AUTHORIZATION, authorization);
        headers.insert("stripe-version", HeaderValue::from_static(API_VERSION));
        let http = http::client().default_headers(headers).connect_timeout(deadline / 3).timeout(deadline).build()?;

        let stops = limit.is_some_and(|limit| limit.total_per_second == 0 || limit.endpoint_per_second == 0);
        ensure!(!stops, "a rate limit for Stripe is at least one call a second");
        let pace = |rate| Mutex::new(Pace::new(rate, Instant::now()));
        let paces = limit.map(|limit| Paces {
            endpoints: [limit.endpoint_per_second; 4].map(pace),
            total: pace(limit.total_per_second),
        });
        Ok(Self { http, base, deadline, paces })
    }

    pub(super) async fn send(&self, request: Request<'_>) -> Reply {
        self.exchange(request).await.unwrap_or_else(Reply::Failed)
    }

    async fn exchange(&self, Request { call, path, key, form }: Request<'_>) -> Result<Reply, Failure> {
        self.wait_for_turn(call).await?;
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").extend(path);
        let mut request = if call == Call::Retrieve { self.http.get(url) } else { self.http.post(url).form(form) };
        if let Some(key) = key {
            request = request.header("idempotency-key", key);
        }
        let mut response = request.send().await.map_err(network_failure)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(network_failure)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(Failure::Unknown(format!("the answer is over {MAX_ANSWER_BYTES} bytes")));
            }
        }
        Ok(reply::read(response.status().as_u16(), response.headers().contains_key("idempotent-replayed"), &body))
    }

    async fn wait_for_turn(&self, call: Call) -> Result<(), Failure> {
        let Some(paces) = &self.paces else { return Ok(()) };
        let latest = Instant::now() + self.deadline;
        for pace in [&paces.endpoints[call as usize], &paces.total] {
            let turn = (pace.lock().book(Instant::now(), latest))
                .ok_or_else(|| Failure::NotExecuted("too many calls are waiting under the rate limit".to_owned()))?;
            tokio::time::sleep_until(turn.into()).await;
        }
        Ok(())
    }
}

fn network_failure(error: reqwest::Error) -> Failure {
    let kind = if error.is_connect() { Failure::NotExecuted } else { Failure::Unknown };
    kind(format!("{:#}", anyhow::Error::new(error.without_url())))
}
