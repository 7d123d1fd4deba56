//! A push server that is not Outcry: one lot, subscriptions by message, and no snapshots.

use std::net::SocketAddr;

use futures::{SinkExt, StreamExt};
use outcry_loadtest::crowd::{CrowdPlan, Dialect, Group, Share, Transport};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub struct ToyServer {
    address: SocketAddr,
    /// Each subscriber is sent the newest value.
    pub version: watch::Sender<u64>,
}

impl ToyServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { address: listener.local_addr().unwrap(), version: watch::Sender::new(1) };
        let version = server.version.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(push(stream, version.clone()));
            }
        });
        server
    }

    pub fn crowd_of(&self, watchers: u32) -> CrowdPlan {
        let transport = Transport::WebSocket;
        CrowdPlan {
            url: format!("http://{}", self.address).parse().unwrap(),
            addresses: vec![self.address],
            sources: Vec::new(),
            ca_file: None,
            post_quantum: true,
            dialect: Dialect {
                websocket_path: "/".to_owned(),
                greeting: Some("HELLO".to_owned()),
                subscribe: Some("SUB {id}".to_owned()),
                keep_alive: Some(("PING".to_owned(), "PONG".to_owned())),
                sends_snapshots: false,
                ..Dialect::outcry()
            },
            id_prefix: "toy-".to_owned(),
            groups: vec![Group {
                name: "all".to_owned(),
                watchers,
                lots: 0..1,
                lots_each: 1,
                transport,
                reads_every: None,
            }],
            joins_per_second: 1000.0,
            share: Share::WHOLE,
        }
    }
}

async fn push(stream: TcpStream, version: watch::Sender<u64>) -> Option<()> {
    let mut socket = tokio_tungstenite::accept_async(stream).await.ok()?;
    socket.send("PING".into()).await.ok()?;
    for expected in ["HELLO", "SUB toy-0", "PONG"] {
        assert_eq!(socket.next().await?.ok()?.to_text().ok()?, expected);
    }
    let mut version = version.subscribe();
    loop {
        version.changed().await.ok()?;
        let message = format!(r#"MSG {{"id":"toy-0","version":{}}}"#, *version.borrow_and_update());
        socket.send(message.into()).await.ok()?;
    }
}
