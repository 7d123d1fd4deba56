//! States and private events, into Redis.

use std::time::Duration;

use futures::future::try_join_all;
use outcry_shared::{
    service::redis::{COMMANDS_IN_FLIGHT, Publication, Session},
    wire::{Id, Item, Kind, PrivateEvent, SaleStatus},
};
use redis::RedisResult;
use serde::Serialize;

use super::gate::Gate;
use crate::store::News;

/// Only a finished item's key expires.
pub const KEEP_FINISHED_FOR: Duration = Duration::from_secs(24 * 3600);

/// Runs commands in groups that share a round trip.
pub async fn pipelined<T>(commands: Vec<impl Future<Output = RedisResult<T>>>) -> RedisResult<()> {
    let mut commands = commands.into_iter();
    while commands.len() > 0 {
        try_join_all(commands.by_ref().take(COMMANDS_IN_FLIGHT)).await?;
    }
    Ok(())
}

/// Gates come first, so that whoever sees a unit come back can buy it. Public states go before private events,
/// because more people wait for them. A full Redis refuses only some of it, so each part is tried.
pub async fn publish(session: &Session, news: &News) -> RedisResult<()> {
    let gates = update_gates(session, news).await;
    let states = publish_states(session, news).await;
    gates.and(states).and(publish_private_events(session, news).await)
}

async fn update_gates(session: &Session, news: &News) -> RedisResult<()> {
    let mut orders = Vec::new();
    for order in news.orders.values() {
        if let Some(sale) = &order.sale {
            orders.push(async move { Gate::new(session, sale).apply(order).await });
        }
    }
    pipelined(orders).await?;
    for sale in news.sales.values() {
        if sale.status == SaleStatus::Cancelled {
            Gate::new(session, &sale.id).cancel().await?;
        }
    }
    Ok(())
}

async fn publish_states(session: &Session, news: &News) -> RedisResult<()> {
    let state = |kind, id: &Id, json: Vec<u8>, is_finished: bool| Publication {
        item: Item { kind, id: id.clone() },
        json,
        keep_for: is_finished.then_some(KEEP_FINISHED_FOR),
    };
    let mut states = Vec::new();
    for auction in news.auctions.values() {
        states.push(state(Kind::Auction, &auction.id, json(auction), auction.status.is_finished()));
    }
    for sale in news.sales.values() {
        states.push(state(Kind::Sale, &sale.id, json(sale), sale.status.is_finished()));
    }
    metrics::counter!("outcry_states_published_total").increment(states.len() as u64);
    session.publish_states(states).await.map(drop)
}

async fn publish_private_events(session: &Session, news: &News) -> RedisResult<()> {
    let mut private = Vec::new();
    for order in news.orders.values() {
        private.push((&*order.buyer, json(&order.private_event())));
    }
    for ((subject, id), &(version, standing)) in &news.standings {
        private.push((&**subject, json(&PrivateEvent::Standing { id: id.clone(), version, standing })));
    }
    session.publish_private(private).await
}

fn json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("a message is plain data")
}

/// A counter that only this process writes. If Redis holds any other value, it has been emptied or set back.
pub struct Marker {
    key: String,
    count: u64,
}

impl Marker {
    const KEEP_SECONDS: u64 = 60;

    pub async fn place(session: &Session, name: Id) -> RedisResult<Self> {
        let mut marker = Self { key: format!("{}:marker:{name}", session.names().prefix()), count: 0 };
        marker.advance(session).await?;
        Ok(marker)
    }

    /// Says whether Redis still held the last value.
    pub async fn advance(&mut self, session: &Session) -> RedisResult<bool> {
        self.count += 1;
        let mut swap = redis::cmd("SET");
        swap.arg(&self.key).arg(self.count).arg("GET").arg("EX").arg(Self::KEEP_SECONDS);
        Ok(session.query::<Option<u64>>(&swap).await? == Some(self.count - 1))
    }
}
