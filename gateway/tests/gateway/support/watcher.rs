use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use futures::{SinkExt, StreamExt};
use outcry_local::testing::DEADLINE;
use rustls::ClientConfig;
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, tungstenite::Message};

use super::{Gateway, eventually};

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

enum Link {
    WebSocket(Box<Socket>),
    Sse(reqwest::Response, String),
}

/// A client on either transport. It checks that no version that it reads fails to rise.
pub struct Watcher {
    link: Link,
    pub hello: Value,
    pub versions: HashMap<String, u64>,
    pub close_code: Option<u16>,
}

impl Watcher {
    pub async fn websocket(address: SocketAddr, query: &str) -> Self {
        Self::websocket_on(TcpStream::connect(address).await.unwrap(), None, query).await
    }

    pub async fn websocket_on(stream: TcpStream, tls: Option<Arc<ClientConfig>>, query: &str) -> Self {
        let url = format!("{}://localhost/v1/ws?{query}", if tls.is_some() { "wss" } else { "ws" });
        let connected = tokio_tungstenite::client_async_tls_with_config(url, stream, None, tls.map(Connector::Rustls));
        let (socket, _) = connected.await.unwrap();
        Self::greeted(Link::WebSocket(Box::new(socket))).await
    }

    pub async fn sse(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap().error_for_status().unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self::greeted(Link::Sse(response, String::new())).await
    }

    async fn greeted(link: Link) -> Self {
        let mut watcher = Self { link, hello: Value::Null, versions: HashMap::new(), close_code: None };
        watcher.hello = watcher.next().await;
        assert_eq!(watcher.hello["type"], "hello");
        watcher
    }

    pub fn socket(&mut self) -> &mut Socket {
        let Link::WebSocket(socket) = &mut self.link else { panic!("SSE has no way back") };
        socket
    }

    pub async fn send(&mut self, message: impl ToString) {
        self.socket().send(Message::text(message.to_string())).await.unwrap();
    }

    /// `None` once the stream has ended.
    pub async fn receive(&mut self) -> Option<Value> {
        let text = timeout(DEADLINE, self.next_text()).await.expect("no message came")?;
        let message: Value = serde_json::from_str(&text).unwrap();
        if let (Some(kind @ ("auction" | "sale")), Some(id)) = (message["type"].as_str(), message["id"].as_str()) {
            let version = message["version"].as_u64().unwrap();
            let before = self.versions.insert(format!("{kind}:{id}"), version);
            assert!(before < Some(version), "{id} went from {before:?} to {version}");
        }
        Some(message)
    }

    async fn next_text(&mut self) -> Option<String> {
        loop {
            match &mut self.link {
                Link::WebSocket(socket) => match socket.next().await?.ok()? {
                    Message::Text(text) => return Some(text.to_string()),
                    Message::Close(frame) => self.close_code = frame.map(|frame| frame.code.into()),
                    _ => {}
                },
                Link::Sse(response, buffer) => match buffer.find("\n\n") {
                    Some(end) => {
                        let event: String = buffer.drain(..end + 2).collect();
                        return Some(event.lines().find_map(|line| line.strip_prefix("data: ")).unwrap().to_owned());
                    }
                    None => buffer.push_str(str::from_utf8(&response.chunk().await.ok()??).unwrap()),
                },
            }
        }
    }

    pub async fn next(&mut self) -> Value {
        self.receive().await.expect("the stream ended")
    }

    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let search = async {
            loop {
                let message = self.next().await;
                if wanted(&message) {
                    return message;
                }
            }
        };
        timeout(DEADLINE, search).await.expect("the awaited message did not come")
    }

    pub async fn until_type(&mut self, kind: &str) -> Value {
        self.until(|message| message["type"] == kind).await
    }

    pub async fn until_live(&mut self, live: bool) {
        self.until(|message| message["live"] == live).await;
    }

    pub async fn reaches(&mut self, auction: &str, version: u64) {
        if self.versions.get(&format!("auction:{auction}")) != Some(&version) {
            self.until(|message| message["id"] == auction && message["version"] == version).await;
        }
    }

    /// What comes before the answer to a ping, and so was sent before it.
    pub async fn before_ping(&mut self) -> Vec<Value> {
        self.send(r#"{"type":"ping"}"#).await;
        let mut earlier = Vec::new();
        loop {
            match self.next().await {
                message if message["type"] == "heartbeat" => return earlier,
                message => earlier.push(message),
            }
        }
    }

    pub async fn closed(&mut self) -> Option<u16> {
        while self.receive().await.is_some() {}
        self.close_code
    }
}

/// A WebSocket watcher, an SSE watcher and a poller of auction `a`.
pub struct Crowd<'a> {
    gateway: &'a Gateway,
    pub streams: [Watcher; 2],
}

impl<'a> Crowd<'a> {
    pub async fn join(gateway: &'a Gateway, version: u64) -> Self {
        let mut crowd =
            Self { gateway, streams: [gateway.websocket("auctions=a").await, gateway.sse("auctions=a").await] };
        crowd.reaches(version).await;
        crowd
    }

    pub async fn reaches(&mut self, version: u64) {
        for stream in &mut self.streams {
            stream.reaches("a", version).await;
        }
        assert_eq!(self.gateway.poll("auctions=a").await["items"][0]["version"], version);
    }

    pub async fn until_live(&mut self, live: bool) {
        for stream in &mut self.streams {
            stream.until_live(live).await;
        }
        eventually("polls agree on `live`", async || self.gateway.poll("auctions=a").await["live"] == live).await;
    }
}

pub async fn raw_request(address: SocketAddr, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(bytes.as_ref()).await.unwrap();
    stream
}

/// Reads until `text` has come or the stream ends, and gives all that was read.
pub async fn read_until(stream: &mut TcpStream, text: &str) -> String {
    let mut bytes = Vec::new();
    while !String::from_utf8_lossy(&bytes).contains(text) {
        if !timeout(DEADLINE, stream.read_buf(&mut bytes)).await.unwrap().is_ok_and(|length| length > 0) {
            break;
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
