//! The bid API, as any outside program sees it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use outcry_shared::service::tokens::{Claims, Role, TokenOptions};
use outcry_shared::wire::{Timestamp, excerpt};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use crate::measure::Outcome;
use crate::measure::clock::{self, MILLISECOND, Micros};

/// A measured request that takes longer has failed.
const DEADLINE: Duration = Duration::from_secs(10);
/// For setting up and auditing, which are not measured.
const PATIENT_DEADLINE: Duration = Duration::from_secs(60);
const PATIENT_TRIES: u32 = 10;
/// Longer than the longest run.
const TOKEN_LIFETIME: Duration = Duration::from_secs(26 * 3600);
const CLOCK_READINGS: usize = 5;

/// Cheap to clone.
#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    base: Arc<str>,
    keys: Arc<TokenOptions>,
    staff: Arc<str>,
}

#[derive(Default, Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    next: Option<String>,
}

/// Converts between the database's clock and this machine's.
#[derive(Clone, Copy, Debug)]
pub struct ServerClock {
    server: Timestamp,
    local: Micros,
}

impl ServerClock {
    pub fn now(&self) -> Timestamp {
        self.server + Duration::from_micros(clock::now() - self.local)
    }

    pub fn local(&self, time: Timestamp) -> Micros {
        self.local.saturating_add_signed((time.unix_ms() - self.server.unix_ms()) * MILLISECOND as i64)
    }
}

impl Api {
    /// `base` ends with a slash. `staff` is the subject who sells and administers.
    pub fn new(base: &Url, keys: &TokenOptions, staff: &str, ca_file: Option<&Path>) -> anyhow::Result<Self> {
        // Watchers connect directly, so bids do too.
        let client = outcry_shared::service::http::client().no_proxy().timeout(DEADLINE);
        let client = client.tls_backend_preconfigured(crate::tls::client_config(ca_file, true)?).build()?;
        keys.sign(&Claims::new(staff, &[], TOKEN_LIFETIME)).context("cannot sign tokens")?;
        Ok(Self { client, base: base.as_str().into(), keys: Arc::new(keys.clone()), staff: staff.into() })
    }

    pub fn buyer_token(&self, subject: &str) -> anyhow::Result<String> {
        self.keys.sign(&Claims::new(subject, &[Role::Buyer], TOKEN_LIFETIME))
    }

    pub fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        self.client.request(method, format!("{}v1/{path}", self.base)).bearer_auth(token)
    }

    pub fn as_staff(&self, method: Method, path: &str) -> RequestBuilder {
        let claims = Claims::new(&self.staff, &[Role::Seller, Role::Admin], TOKEN_LIFETIME);
        self.request(method, path, &self.keys.sign(&claims).expect("`new` signed with this key and subject"))
    }

    /// Sends a measured request once.
    pub async fn attempt<T: DeserializeOwned>(request: RequestBuilder) -> Outcome<T> {
        let (status, body) = match exchange(request).await {
            Ok(answer) => answer,
            Err(error) if error.is_timeout() => return Outcome::Failed("no answer in time".to_owned()),
            Err(error) => return Outcome::Failed(anyhow::Error::from(error).root_cause().to_string()),
        };
        if status.is_success() {
            let unreadable = |_| Outcome::Failed("an unreadable answer".to_owned());
            return serde_json::from_slice(&body).map_or_else(unreadable, Outcome::Accepted);
        }
        let code = serde_json::from_slice::<Problem>(&body).unwrap_or_default().code;
        let code: String = code.chars().filter(char::is_ascii_graphic).take(40).collect();
        match status {
            StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => Outcome::Refused(code),
            _ => Outcome::Failed(format!("{} {code}", status.as_u16()).trim().to_owned()),
        }
    }

    /// Sends a request that is safe to repeat, and waits out an overloaded server.
    pub async fn insist<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
        let request = request.timeout(PATIENT_DEADLINE);
        for tries_left in (0..PATIENT_TRIES).rev() {
            let (status, body) = exchange(request.try_clone().context("the request cannot be built")?).await?;
            if status.is_success() {
                return serde_json::from_slice(&body).context("the answer is not the bid API's");
            } else if tries_left == 0 || !(status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS) {
                let Problem { code, detail } = serde_json::from_slice(&body).unwrap_or_default();
                bail!("the bid API answered {status}, {}: {detail:?}", excerpt(&code));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        unreachable!("the last try returns")
    }

    pub async fn create(&self, path: &str, terms: &serde_json::Value) -> anyhow::Result<()> {
        Self::insist::<IgnoredAny>(self.as_staff(Method::POST, path).json(terms)).await.map(drop)
    }

    pub async fn store_payment_method(&self, buyer: &str, customer: &str, payment_method: &str) -> anyhow::Result<()> {
        let request = self.as_staff(Method::PUT, &format!("buyers/{buyer}/payment-method"));
        let request = request.json(&serde_json::json!({ "customer": customer, "payment_method": payment_method }));
        Self::insist::<IgnoredAny>(request).await.map(drop).context("cannot store a payment method")
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> anyhow::Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let request = self.as_staff(Method::GET, path).query(query).query(&[("limit", "1000")]);
            let page: Page<T> = Self::insist(request.query(&[("cursor", &cursor)])).await?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// Trusts the reading with the shortest round trip.
    pub async fn clock(&self) -> anyhow::Result<ServerClock> {
        #[derive(Deserialize)]
        struct Time {
            now: Timestamp,
        }
        let mut readings = Vec::new();
        for _ in 0..CLOCK_READINGS {
            let asked = clock::now();
            let time = Self::insist::<Time>(self.as_staff(Method::GET, "time")).await;
            let server = time.with_context(|| format!("cannot reach a bid API at {}", self.base))?.now;
            let round_trip = clock::now() - asked;
            readings.push((round_trip, ServerClock { server, local: asked + round_trip / 2 }));
        }
        Ok(readings.into_iter().min_by_key(|(round_trip, _)| *round_trip).expect("there are readings").1)
    }
}

async fn exchange(request: RequestBuilder) -> reqwest::Result<(StatusCode, bytes::Bytes)> {
    let response = request.send().await?;
    Ok((response.status(), response.bytes().await?))
}
