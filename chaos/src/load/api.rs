//! A patient client of the bid API: it repeats a request until it has a definite answer.

use std::{net::SocketAddr, ops::Range, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use outcry_deploy::Proxy;
use outcry_shared::service::tokens::{Claims, Role, TokenOptions};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use tokio_rustls::TlsConnector;

use crate::now_ms;

/// Over nginx's two tries at a bid.
const ATTEMPT_DEADLINE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(180);
const TOKEN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub struct Api {
    pub address: SocketAddr,
    pub gateway_url: String,
    url: String,
    pub client: reqwest::Client,
    /// For WebSockets.
    pub tls: TlsConnector,
    keys: TokenOptions,
}

pub struct Answer {
    pub status: StatusCode,
    pub body: Value,
    /// From the sending to the failure of each earlier attempt that got a 5xx or no answer.
    pub failures: Vec<Range<i64>>,
}

impl Api {
    pub fn new(proxy: &Proxy, secret: &str) -> anyhow::Result<Self> {
        // Post-quantum keys for every retry would take the cores from the fleet, above all in a debug build.
        let tls = outcry_loadtest::tls::client_config(Some(&proxy.certificate().chain_file()), false)?;
        Ok(Self {
            address: proxy.address(),
            gateway_url: proxy.gateway_url(),
            url: proxy.api_url(),
            client: proxy.client()?.tls_backend_preconfigured(tls.clone()).build()?,
            tls: Arc::new(tls).into(),
            keys: TokenOptions::with_secret(secret),
        })
    }

    pub fn token(&self, subject: &str, roles: &[Role]) -> anyhow::Result<String> {
        self.keys.sign(&Claims::new(subject, roles, TOKEN_LIFETIME))
    }

    /// A request that is safe to repeat and must succeed.
    pub async fn as_staff(&self, method: Method, path: &str, body: Option<Value>) -> anyhow::Result<Value> {
        let request = self.request(method, path).bearer_auth(self.token("staff", &[Role::Seller, Role::Admin])?);
        let Answer { status, body, .. } = insist(body.iter().fold(request, RequestBuilder::json)).await?;
        ensure!(status.is_success(), "{path} answered {status} {body}");
        Ok(body)
    }

    /// With `twice`, the first answer is thrown away, as if it were lost.
    pub async fn as_buyer(
        &self,
        buyer: &str,
        path: &str,
        key: &str,
        body: Value,
        twice: bool,
    ) -> anyhow::Result<Answer> {
        let token = self.token(buyer, &[Role::Buyer])?;
        let request =
            || self.request(Method::POST, path).bearer_auth(&token).header("idempotency-key", key).json(&body);
        let earlier = if twice { insist(request()).await?.failures } else { Vec::new() };
        let answer = insist(request()).await?;
        Ok(Answer { failures: [earlier, answer.failures].concat(), ..answer })
    }

    /// Every page of a list.
    pub async fn list(&self, path: &str) -> anyhow::Result<Vec<Value>> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.as_staff(Method::GET, &format!("{path}?limit=1000{cursor}"), None).await?;
            items.extend(page["items"].as_array().into_iter().flatten().cloned());
            let Some(next) = page["next"].as_str() else { return Ok(items) };
            cursor = format!("&cursor={next}");
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).timeout(ATTEMPT_DEADLINE)
    }
}

impl Answer {
    /// The body of a success, or the code of a refusal.
    pub fn outcome(&self) -> Result<&Value, String> {
        self.status.is_success().then_some(&self.body).ok_or_else(|| text(&self.body["code"]))
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

async fn insist(request: RequestBuilder) -> anyhow::Result<Answer> {
    let (began, mut failures) = (Instant::now(), Vec::new());
    loop {
        let sent_at = now_ms();
        let attempt = async {
            let response = request.try_clone().expect("the body is not a stream").send().await?;
            reqwest::Result::Ok((response.status(), response.json::<Value>().await?))
        };
        let outcome = attempt.await;
        if !outcome.as_ref().is_ok_and(|(status, _)| !status.is_server_error()) {
            failures.push(sent_at..now_ms());
        }
        let trouble = match outcome {
            Ok((status, body)) if status == 500 => bail!("an internal error: {body}"),
            Ok((status, body)) if status.is_server_error() || status == 429 => format!("{status} {body}"),
            Ok((status, body)) => return Ok(Answer { status, body, failures }),
            Err(error) => format!("{error:?}"),
        };
        if began.elapsed() > PATIENCE {
            bail!("no definite answer in {PATIENCE:?}; the last was {trouble}");
        }
        sleep((began.elapsed() / 2).clamp(Duration::from_millis(200), Duration::from_secs(2))).await;
    }
}
