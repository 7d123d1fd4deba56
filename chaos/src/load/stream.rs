//! A WebSocket, an SSE connection or a run of polls, as a series of messages.

use anyhow::Context;
use futures::{SinkExt, StreamExt};
use outcry_deploy::GATEWAY_HOST;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{Message as Frame, protocol::WebSocketConfig},
};

use super::{api::Api, poller::Poller};

#[derive(Clone, Copy)]
pub enum Transport {
    WebSocket,
    Sse,
    Poll,
}

pub enum Stream {
    WebSocket(Box<WebSocketStream<TlsStream<TcpStream>>>),
    Sse { response: Box<reqwest::Response>, unread: Vec<u8> },
    Poll(Box<Poller>),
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
    pub async fn open(api: &Api, transport: Transport, ids: &[String]) -> anyhow::Result<Self> {
        let [auctions, sales] = by_kind(ids).map(|ids| ids.join(","));
        let url = |route| format!("{}/v1/{route}?auctions={auctions}&sales={sales}", api.gateway_url);
        Ok(match transport {
            Transport::Poll => Self::Poll(Poller::new(api.client.clone(), url("poll")).into()),
            Transport::Sse => {
                let response = api.client.get(url("sse")).send().await?.error_for_status()?;
                Self::Sse { response: response.into(), unread: Vec::new() }
            }
            Transport::WebSocket => {
                let socket = api.tls.connect(GATEWAY_HOST.try_into()?, TcpStream::connect(api.address).await?).await?;
                let small_buffers = Some(WebSocketConfig::default().read_buffer_size(2048));
                let url = url("ws").replacen("https", "wss", 1);
                Self::WebSocket(client_async_with_config(url, socket, small_buffers).await?.0.into())
            }
        })
    }

    pub async fn next(&mut self) -> anyhow::Result<Message> {
        loop {
            match self {
                Self::Poll(poller) => return poller.next().await,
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

    /// Sends `subscribe` or `unsubscribe`. Only a WebSocket can, and the others have to start again.
    pub async fn change(&mut self, verb: &str, ids: &[String]) -> anyhow::Result<()> {
        let [auctions, sales] = by_kind(ids);
        self.send(json!({ "type": verb, "auctions": auctions, "sales": sales })).await
    }

    pub async fn send(&mut self, message: Value) -> anyhow::Result<()> {
        let Self::WebSocket(socket) = self else { anyhow::bail!("only a WebSocket can send") };
        Ok(socket.send(message.to_string().into()).await?)
    }
}

fn by_kind(ids: &[String]) -> [Vec<&str>; 2] {
    ["lot", "sale"].map(|prefix| ids.iter().map(String::as_str).filter(|id| id.starts_with(prefix)).collect())
}
