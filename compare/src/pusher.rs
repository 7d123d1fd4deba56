//! The Pusher protocol, which Sockudo speaks: WebSockets to watch, and signed HTTP requests to publish.

use std::{net::SocketAddr, path::Path};

use aws_lc_rs::hmac;
use md5::{Digest, Md5};
use outcry_loadtest::{crowd::Dialect, tls};
use outcry_shared::{service::http, wire::Timestamp};
use serde_json::json;

/// The app's id, key and secret in `peers/sockudo.env`.
const APP: &str = "compare";

pub fn dialect() -> Dialect {
    Dialect {
        websocket_path: format!("/app/{APP}?protocol=7"),
        subscribe: Some(r#"{"event":"pusher:subscribe","data":{"channel":"{id}"}}"#.to_owned()),
        keep_alive: Some((r#"{"event":"pusher:ping""#.to_owned(), r#"{"event":"pusher:pong"}"#.to_owned())),
        quotes_states: true,
        sends_snapshots: false,
        ..Dialect::outcry()
    }
}

pub struct Api {
    client: reqwest::Client,
    address: SocketAddr,
}

impl Api {
    pub fn new(address: SocketAddr, ca_file: Option<&Path>) -> anyhow::Result<Self> {
        let client =
            http::client().no_proxy().tls_backend_preconfigured(tls::client_config(ca_file, false)?).build()?;
        Ok(Self { client, address })
    }

    pub async fn publish(&self, channel: &str, state: &str) -> anyhow::Result<()> {
        let (path, seconds) = (format!("/apps/{APP}/events"), Timestamp::now().unix_ms() / 1000);
        let body = json!({ "name": "state", "channel": channel, "data": state }).to_string();
        let digest = hex::encode(Md5::digest(&body));
        let query = format!("auth_key={APP}&auth_timestamp={seconds}&auth_version=1.0&body_md5={digest}");
        let key = hmac::Key::new(hmac::HMAC_SHA256, APP.as_bytes());
        let signature = hex::encode(hmac::sign(&key, format!("POST\n{path}\n{query}").as_bytes()));
        let request = self.client.post(format!("https://{}{path}?{query}&auth_signature={signature}", self.address));
        request.header("content-type", "application/json").body(body).send().await?.error_for_status()?.bytes().await?;
        Ok(())
    }
}
