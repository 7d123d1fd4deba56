//! The figures of every gateway, as one.

use std::time::Duration;

use outcry_shared::service::http;
use serde_json::Value;

const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct GatewayStatus {
    client: reqwest::Client,
    urls: Vec<String>,
}

impl GatewayStatus {
    pub fn new(admin_urls: &[String]) -> anyhow::Result<Self> {
        let client = http::client().no_proxy().tls_certs_only([]).timeout(DEADLINE).build()?;
        Ok(Self { client, urls: admin_urls.iter().map(|url| format!("{url}/status")).collect() })
    }

    /// `None` if no gateway answers.
    pub async fn read(&self) -> Option<Value> {
        let mut answers = Vec::new();
        for url in &self.urls {
            answers.extend(async { self.client.get(url).send().await?.json::<Value>().await }.await);
        }
        answers.into_iter().reduce(add_up)
    }
}

/// Two gateways' figures as one. Both follow the same topics and get the same events, so those are not summed.
fn add_up(mut total: Value, other: Value) -> Value {
    let count = |figure: &Value| figure.as_u64().unwrap_or(0);
    for name in ["connections", "writes"] {
        total[name] = (count(&total[name]) + count(&other[name])).into();
    }
    for name in ["topics", "events"] {
        total[name] = count(&total[name]).max(count(&other[name])).into();
    }
    total["live"] = (total["live"] == true && other["live"] == true).into();
    let mut items = total["most_watched"].as_array().cloned().unwrap_or_default();
    for item in other["most_watched"].as_array().into_iter().flatten() {
        match items.iter_mut().find(|known| known["type"] == item["type"] && known["id"] == item["id"]) {
            Some(known) => known["watchers"] = (count(&known["watchers"]) + count(&item["watchers"])).into(),
            None => items.push(item.clone()),
        }
    }
    items.sort_by_key(|item| std::cmp::Reverse(count(&item["watchers"])));
    total["most_watched"] = items.into();
    total
}
