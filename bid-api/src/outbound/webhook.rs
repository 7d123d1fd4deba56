//! Sends one event to one endpoint, signed as the Standard Webhooks specification says.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use outcry_shared::{service::http, wire::Timestamp};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use serde::Deserialize;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook};

use crate::rules::webhook::{Endpoint, PRIVATE_ADDRESS, check_url, is_public};

const DEADLINE: Duration = Duration::from_secs(15);

pub fn new_secret() -> String {
    format!("whsec_{}", STANDARD.encode(rand::random::<[u8; 32]>()))
}

pub struct Sender {
    client: reqwest::Client,
    allow_private: bool,
}

impl Sender {
    pub fn new(allow_private: bool) -> anyhow::Result<Self> {
        // A proxy would resolve the name itself, out of the check's sight.
        let client = http::client().timeout(DEADLINE).no_proxy();
        let client = if allow_private { client } else { client.dns_resolver(Arc::new(PublicOnly)) };
        Ok(Self { client: client.build()?, allow_private })
    }

    /// Succeeds only on a 2xx. Errors leave the URL out, because it may hold a secret.
    pub async fn send(&self, endpoint: &Endpoint, payload: &str) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Named<'a> {
            id: &'a str,
        }
        let Named { id } = serde_json::from_str(payload)?;
        let now = Timestamp::now().unix_ms() / 1000;
        let request = (self.client.post(check_url(&endpoint.url, self.allow_private)?))
            .header(HEADER_WEBHOOK_ID, id)
            .header(HEADER_WEBHOOK_TIMESTAMP, now)
            .header(HEADER_WEBHOOK_SIGNATURE, Webhook::new(&endpoint.secret)?.sign(id, now, payload.as_bytes())?)
            .header("content-type", "application/json")
            .body(payload.to_owned());
        let status = request.send().await.map_err(reqwest::Error::without_url)?.status();
        anyhow::ensure!(status.is_success(), "the endpoint answered {status}");
        Ok(())
    }
}

/// Checks the very addresses that are then dialled, so a name cannot change its answer in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<_> = found.filter(|address| is_public(address.ip())).collect();
            if public.is_empty() { Err(PRIVATE_ADDRESS.into()) } else { Ok(Box::new(public.into_iter()) as Addrs) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_refused() {
        let refusal = PublicOnly.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert_eq!(refusal.to_string(), PRIVATE_ADDRESS);
    }
}
