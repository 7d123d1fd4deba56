//! The site's webhook receiver.

use std::{net::Ipv4Addr, sync::Arc};

use axum::{Json, Router, routing::post};
use outcry_shared::service::http;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Load, api::text};

pub async fn receive(load: &Arc<Load>) -> anyhow::Result<()> {
    let listener = http::bind((Ipv4Addr::LOCALHOST, 0).into(), false)?;
    let url = format!("http://{}/", listener.local_addr()?);
    let receiver = load.clone();
    let record = async move |Json(event): Json<Value>| {
        let (kind, data) = (text(&event["type"]), &event["data"]);
        let id = text(&data[if kind == "order.updated" { "id" } else { "auction" }]);
        receiver.record.lock().webhooks.insert((kind, id, data["version"].as_u64().unwrap_or(0)));
    };
    tokio::spawn(http::serve(listener, Router::new().route("/", post(record)), load.ended.clone()));
    load.api.as_staff(Method::POST, "/v1/webhooks", Some(json!({ "url": url }))).await.map(drop)
}
