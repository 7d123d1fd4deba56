//! The way to the bid API: over HTTP, or straight to its routes where it runs in this process.

use std::{path::Path, time::Duration};

use anyhow::{Context, ensure};
use axum::{Router, body::Body, http::Request};
use bytes::Bytes;
use outcry_shared::service::{http, tls};
use tower::ServiceExt;
use url::Url;

const DEADLINE: Duration = Duration::from_secs(2);

/// Enough of a refusal to name its cause.
const MAX_LOGGED_BYTES: usize = 300;

pub enum ApiClient {
    Http { client: reqwest::Client, base: String },
    InProcess(Router),
}

impl ApiClient {
    pub fn over_http(url: &Url, ca_file: Option<&Path>) -> anyhow::Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "--api-url must start with http:// or https://");
        let authorities = ca_file.map(tls::read_certificates).transpose().context("cannot use --api-ca-file")?;
        let authorities = authorities.iter().flatten().map(|it| reqwest::Certificate::from_der(it));
        let client = http::client().no_proxy().tls_certs_merge(authorities.collect::<Result<Vec<_>, _>>()?).build()?;
        Ok(Self::Http { client, base: url.as_str().trim_end_matches('/').to_owned() })
    }

    /// The body of a successful answer.
    pub async fn get(&self, path: &str) -> anyhow::Result<Bytes> {
        let exchange = async {
            anyhow::Ok(match self {
                Self::Http { client, base } => {
                    let response = client.get(format!("{base}{path}")).send().await;
                    let response = response.map_err(reqwest::Error::without_url)?;
                    (response.status(), response.bytes().await.map_err(reqwest::Error::without_url)?)
                }
                Self::InProcess(routes) => {
                    let Ok(response) = routes.clone().oneshot(Request::get(path).body(Body::empty())?).await;
                    (response.status(), axum::body::to_bytes(response.into_body(), usize::MAX).await?)
                }
            })
        };
        let (status, body) = tokio::time::timeout(DEADLINE, exchange).await.context("it did not answer in time")??;
        ensure!(
            status.is_success(),
            "it answered {status}: {}",
            body[..body.len().min(MAX_LOGGED_BYTES)].escape_ascii()
        );
        Ok(body)
    }
}
