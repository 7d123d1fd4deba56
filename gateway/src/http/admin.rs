//! The gateway's own part of the admin port.

use std::{
    cmp::Reverse,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{Json, Router, extract::State, middleware, routing::get};
use outcry_shared::service::admin;
use serde_json::{Value, json};

use super::Gateway;

/// Gives the reason why a server should get no traffic, if there is one.
pub type Readiness = Arc<dyn Fn() -> Result<(), &'static str> + Send + Sync>;

const MOST_WATCHED: usize = 20;

pub fn router(gateway: Arc<Gateway>, has_been_live: Arc<AtomicBool>, bid_api: Option<Readiness>) -> Router {
    let draining = gateway.draining.clone();
    // A gateway that loses its sources stays ready: all would at once, and it still has the last prices to give.
    let readiness = move || match (draining.is_cancelled(), has_been_live.load(Ordering::Relaxed)) {
        (true, _) => Err("draining"),
        (false, false) => Err("neither Redis nor the bid API has answered yet"),
        (false, true) => bid_api.as_ref().map_or(Ok(()), |readiness| readiness()),
    };
    let hub = gateway.hub.clone();
    let refresh_gauges = move |request| {
        hub.stats.topics.set(hub.item_count() as f64);
        hub.stats.live.set(u8::from(hub.is_live()));
        std::future::ready::<axum::extract::Request>(request)
    };
    let status = Router::new().route("/status", get(status)).with_state(gateway);
    admin::router(readiness).layer(middleware::map_request(refresh_gauges)).merge(status)
}

async fn status(State(gateway): State<Arc<Gateway>>) -> Json<Value> {
    let hub = &gateway.hub;
    let mut watched = Vec::new();
    hub.for_each_topic(|topic| {
        if let (Some(item), watchers @ 1..) = (&topic.item, topic.watcher_count()) {
            watched.push((Reverse(watchers), item.clone()));
        }
    });
    if watched.len() > MOST_WATCHED {
        watched.select_nth_unstable(MOST_WATCHED);
        watched.truncate(MOST_WATCHED);
    }
    watched.sort_unstable();
    let entry = |(Reverse(watchers), item): (_, outcry_shared::wire::Item)| json!({ "type": item.kind, "id": item.id, "watchers": watchers });
    Json(json!({
        "connections": gateway.gate.seated(),
        "topics": hub.item_count(),
        "live": hub.is_live(),
        "writes": hub.stats.writes(),
        "events": hub.stats.events(),
        "most_watched": watched.into_iter().map(entry).collect::<Vec<_>>(),
    }))
}
