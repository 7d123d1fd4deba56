//! A WebSocket or SSE connection to the fleet, as a series of messages.

use anyhow::Context;
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{Message as Frame, protocol::WebSocketConfig},
};

use super::api::Api;

pub enum Stream {
    WebSocket(Box<WebSocketStream<TcpStream>>),
    Sse { response: Box<reqwest::Response>, unread: Vec<u8> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: String,
    pub version: u64,
    pub status: String,
    pub price: i64,
    pub after_ms: u64,
}

impl Stream {
    pub async fn open(api: &Api, sse: bool, ids: &[String]) -> anyhow::Result<Self> {
        let [auctions, sales] = by_kind(ids).map(|ids| ids.join(","));
        let (address, query) = (api.address, format!("auctions={auctions}&sales={sales}"));
        if sse {
            let response =
                api.client.get(format!("http://{address}/v1/sse?{query}")).send().await?.error_for_status()?;
            return Ok(Self::Sse { response: response.into(), unread: Vec::new() });
        }
        let small_buffers = Some(WebSocketConfig::default().read_buffer_size(2048));
        let (url, socket) = (format!("ws://{address}/v1/ws?{query}"), TcpStream::connect(address).await?);
        Ok(Self::WebSocket(client_async_with_config(url, socket, small_buffers).await?.0.into()))
    }

    pub async fn next(&mut self) -> anyhow::Result<Message> {
        loop {
            match self {
                Self::WebSocket(socket) => {
                    if let Frame::Text(text) = socket.next().await.context("closed")?? {
                        return Ok(serde_json::from_str(&text)?);
                    }
                }
                Self::Sse { response, unread } => match unread.iter().position(|byte| *byte == b'\n') {
                    None => unread.extend(response.chunk().await?.context("closed")?),
                    Some(end) => {
                        if let Some(data) = unread.drain(..=end).as_slice().strip_prefix(b"data:") {
                            return Ok(serde_json::from_slice(data)?);
                        }
                    }
                },
            }
        }
    }

    /// Sends `subscribe` or `unsubscribe`. SSE cannot, and has to connect again.
    pub async fn change(&mut self, verb: &str, ids: &[String]) -> anyhow::Result<()> {
        let [auctions, sales] = by_kind(ids);
        self.send(json!({ "type": verb, "auctions": auctions, "sales": sales })).await
    }

    pub async fn send(&mut self, message: Value) -> anyhow::Result<()> {
        let Self::WebSocket(socket) = self else { anyhow::bail!("SSE is one-way") };
        Ok(socket.send(message.to_string().into()).await?)
    }
}

fn by_kind(ids: &[String]) -> [Vec<&str>; 2] {
    ["lot", "sale"].map(|prefix| ids.iter().map(String::as_str).filter(|id| id.starts_with(prefix)).collect())
}
