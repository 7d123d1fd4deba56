//! One flash-sale buyer, who orders, waits for the result and orders again.

use std::time::Duration;

use anyhow::{Context, bail};
use futures::{SinkExt, StreamExt};
use outcry_shared::wire::{ClientMessage, Id, Notice, PrivateEvent};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream};
use url::Url;

use super::Api;
use crate::measure::Outcome;
use crate::options::Mode;

/// Private events are best effort, so a buyer who hears nothing for this long reads the order.
const READ_AFTER: Duration = Duration::from_secs(5);
const WAIT_SECONDS: u64 = 20;
const CONNECT_DEADLINE: Duration = Duration::from_secs(30);

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

#[derive(Clone, Debug, Deserialize)]
pub struct Order {
    pub id: Id,
    pub status: String,
}

impl Order {
    /// Whether the buyer has nothing more to wait for.
    pub fn is_decided(&self) -> bool {
        !matches!(self.status.as_str(), "pending" | "needs_reconciliation")
    }
}

pub struct Buyer {
    api: Api,
    token: String,
    socket: Option<Socket>,
}

impl Buyer {
    /// Opens the buyer's stream of private events.
    pub async fn connect(api: &Api, subject: &str, gateway: &Url, tls: Connector) -> anyhow::Result<Self> {
        let token = api.buyer_token(subject)?;
        let socket = timeout(CONNECT_DEADLINE, authenticated_socket(gateway, &token, tls)).await;
        let socket = socket.map_err(anyhow::Error::from).flatten().context("a buyer could not join the gateway")?;
        Ok(Self { api: api.clone(), token, socket: Some(socket) })
    }

    pub async fn order(&self, sale: &str, key: &str, mode: Mode) -> Outcome<Order> {
        let mut request = self.api.request(Method::POST, &format!("sales/{sale}/orders"), &self.token);
        if mode == Mode::Synchronous {
            let deadline = Duration::from_secs(WAIT_SECONDS + 10);
            request = request.header("prefer", format!("wait={WAIT_SECONDS}")).timeout(deadline);
        }
        Api::attempt(request.header("idempotency-key", key).json(&json!({ "quantity": 1 }))).await
    }

    /// Waits, for as long as it takes, until `order` is decided.
    pub async fn result_of(&mut self, mut order: Order) -> Order {
        while !order.is_decided() {
            if let Ok(status) = timeout(READ_AFTER, self.next_status(&order.id)).await {
                order.status = status;
            } else if let Outcome::Accepted(read) =
                Api::attempt(self.api.request(Method::GET, &format!("orders/{}", order.id), &self.token)).await
            {
                order = read;
            }
        }
        order
    }

    async fn next_status(&mut self, order: &Id) -> String {
        while let Some(socket) = &mut self.socket {
            let Some(Ok(message)) = socket.next().await else { break };
            if let Ok(PrivateEvent::Order { id, status, .. }) = serde_json::from_slice(&message.into_data())
                && id == *order
            {
                return status;
            }
        }
        self.socket = None;
        std::future::pending().await
    }
}

async fn authenticated_socket(gateway: &Url, token: &str, tls: Connector) -> anyhow::Result<Socket> {
    let url = gateway.join("v1/ws")?.as_str().replacen("http", "ws", 1);
    let small = WebSocketConfig::default().read_buffer_size(1024);
    let (mut socket, _) = tokio_tungstenite::connect_async_tls_with_config(url, Some(small), true, Some(tls)).await?;
    socket.send(serde_json::to_string(&ClientMessage::Auth { token: token.to_owned() })?.into()).await?;
    loop {
        match serde_json::from_slice(&socket.next().await.context("it closed the connection")??.into_data()) {
            Ok(Notice::Authenticated { .. }) => return Ok(socket),
            Ok(Notice::Error { detail, .. }) => bail!("it refused the token: {detail:?}"),
            _ => {}
        }
    }
}
