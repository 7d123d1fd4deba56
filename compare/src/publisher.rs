//! Makes each lot's next state and hands it to a server by that server's own quickest way in.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use outcry_loadtest::{crowd::Change, tls};
use outcry_shared::{
    service::redis::{Publication, RedisLink, RedisOptions, Session},
    wire::{AuctionState, AuctionStatus, Item, Kind, Money, Reserve, Timestamp},
};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_tungstenite::{Connector, tungstenite::Message};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    pusher,
    server::{Contender, NATS_GREETING, Server},
};

pub const ID_PREFIX: &str = "lot-";

enum Way {
    Redis(Session),
    Pusher(pusher::Api),
    /// A WebSocket for each lot, since Nchan ties a publisher to one channel. The workload bounds the queues.
    Sockets {
        queues: Vec<mpsc::UnboundedSender<String>>,
        nats: bool,
    },
}

pub struct Publisher {
    way: Way,
    states: Mutex<Vec<AuctionState>>,
    _stop: DropGuard,
}

impl Publisher {
    pub async fn connect(contender: Contender, server: &Server, lots: u32) -> anyhow::Result<Arc<Self>> {
        let (stop, nats) = (CancellationToken::new(), contender == Contender::Nats);
        let way = match &server.redis {
            Some(redis) => {
                let link = RedisLink::start(&RedisOptions::new(&redis.url(), "outcry"), None, stop.clone())?;
                Way::Redis(link.connected().await)
            }
            None if contender == Contender::Sockudo => {
                Way::Pusher(pusher::Api::new(server.address(), server.ca_file().as_deref())?)
            }
            None => {
                let (mut queues, ca_file) = (Vec::new(), server.ca_file());
                let scheme = if ca_file.is_some() { "wss" } else { "ws" };
                let tls = Arc::new(tls::client_config(ca_file.as_deref(), false)?);
                for lot in 0..lots {
                    let url = format!("{scheme}://{}/publish/{ID_PREFIX}{lot}", server.address());
                    queues.push(open_socket(&url, Connector::Rustls(tls.clone()), nats).await?);
                }
                Way::Sockets { queues, nats }
            }
        };
        let states = Mutex::new((0..lots).map(first_state).collect::<anyhow::Result<_>>()?);
        Ok(Arc::new(Self { way, states, _stop: stop.drop_guard() }))
    }

    pub async fn publish(&self, lot: u32, extension: bool) -> anyhow::Result<Change> {
        let state = {
            let state = &mut self.states.lock()[lot as usize];
            (state.version, state.bid_count) = (state.version + 1, state.bid_count + 1);
            (state.price, state.minimum_bid) = (state.minimum_bid, state.minimum_bid.saturating_add(STEP));
            state.ends_at = state.ends_at + std::time::Duration::from_secs(extension.into());
            state.clone()
        };
        let json = serde_json::to_string(&state)?;
        match &self.way {
            Way::Redis(session) => {
                let item = Item { kind: Kind::Auction, id: state.id };
                session.publish_states([Publication { item, json: json.into(), keep_for: None }]).await?;
            }
            Way::Pusher(api) => api.publish(state.id.as_str(), &json).await?,
            Way::Sockets { queues, nats: false } => queues[lot as usize].send(json)?,
            Way::Sockets { queues, nats: true } => {
                queues[lot as usize].send(format!("PUB {} {}\r\n{json}\r\n", state.id, json.len()))?;
            }
        }
        Ok(Change { lot, version: state.version, extension })
    }

    pub fn versions(&self) -> Vec<u64> {
        self.states.lock().iter().map(|state| state.version).collect()
    }
}

const STEP: Money = Money::new(500).unwrap();

/// About 200 bytes as JSON.
fn first_state(lot: u32) -> anyhow::Result<AuctionState> {
    Ok(AuctionState {
        id: format!("{ID_PREFIX}{lot}").parse()?,
        version: 0,
        status: AuctionStatus::Open,
        currency: "USD".parse().map_err(anyhow::Error::msg)?,
        price: STEP,
        minimum_bid: STEP,
        bid_count: 0,
        leader: Some("bidder-123".to_owned()),
        reserve: Reserve::Met,
        starts_at: None,
        ends_at: Timestamp::now() + std::time::Duration::from_secs(3600),
    })
}

async fn open_socket(url: &str, tls: Connector, nats: bool) -> anyhow::Result<mpsc::UnboundedSender<String>> {
    let (socket, _) = tokio_tungstenite::connect_async_tls_with_config(url, None, true, Some(tls)).await?;
    let (mut sink, mut replies) = socket.split();
    let (queue, mut queued) = mpsc::unbounded_channel();
    if nats {
        queue.send(NATS_GREETING.to_owned())?;
    }
    tokio::spawn(async move {
        loop {
            let text = tokio::select! {
                Some(text) = queued.recv() => text,
                Some(Ok(reply)) = replies.next() => match reply.into_data().starts_with(b"PING") {
                    true => "PONG\r\n".to_owned(),
                    false => continue,
                },
                else => return,
            };
            _ = sink.send(Message::text(text)).await;
        }
    });
    Ok(queue)
}
