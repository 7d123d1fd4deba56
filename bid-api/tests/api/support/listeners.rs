//! What a bid API speaks to: a subscriber to Redis, and a receiver of webhooks.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};
use futures::StreamExt;
use outcry_shared::service::http;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Client, Site, Value, admin, eventually, json, merged};

/// Hears every channel, as the gateways together would.
pub struct Subscriber(Arc<Mutex<Vec<(String, String)>>>);

impl Subscriber {
    pub async fn start(site: &Site) -> Self {
        let mut link = redis::Client::open(site.redis.url()).unwrap().get_async_pubsub().await.unwrap();
        link.psubscribe("*").await.unwrap();
        let heard = Arc::new(Mutex::new(Vec::new()));
        let record = heard.clone();
        tokio::spawn(link.into_on_message().for_each(move |message| {
            record.lock().push((message.get_channel_name().to_owned(), message.get_payload().unwrap()));
            std::future::ready(())
        }));
        Self(heard)
    }

    pub fn everything(&self) -> Vec<String> {
        self.0.lock().iter().map(|(_, message)| message.clone()).collect()
    }

    /// Waits for a private event that has the members of `expected`.
    pub async fn tells(&self, name: &str, expected: Value) {
        let fits = |(channel, message): &(String, String)| {
            let event: Value = serde_json::from_str(message).unwrap();
            *channel == format!("outcry:user:{name}") && merged(event.clone(), expected.clone()) == event
        };
        eventually(&format!("{expected} for {name}"), async || self.0.lock().iter().any(fits)).await;
    }
}

#[derive(Default)]
struct Inbox {
    requests: Vec<(HeaderMap, String)>,
    /// `None` never answers.
    status: Option<StatusCode>,
}

/// A webhook endpoint on loopback.
pub struct Receiver {
    pub path: String,
    pub secret: String,
    inbox: Arc<Mutex<Inbox>>,
    _stop: DropGuard,
}

impl Receiver {
    pub async fn register(api: &Client, status: Option<u16>, more: Value) -> Self {
        let inbox = Arc::new(Mutex::new(Inbox::default()));
        let shared = inbox.clone();
        let routes = Router::new().fallback(async move |headers: HeaderMap, body: String| {
            shared.lock().requests.push((headers, body));
            let status = shared.lock().status;
            match status {
                Some(status) => status,
                None => std::future::pending().await,
            }
        });
        let (listener, stop) = (http::bind(([127, 0, 0, 1], 0).into(), false).unwrap(), CancellationToken::new());
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        tokio::spawn(http::serve(listener, routes, stop.clone()));
        inbox.lock().status = status.map(|status| status.try_into().unwrap());
        let made = api.post(admin(), "/v1/webhooks", merged(json!({ "url": url }), more)).await.is(201);
        let text = |name: &str| made[name].as_str().unwrap().to_owned();
        Self { path: format!("/v1/webhooks/{}", text("id")), secret: text("secret"), inbox, _stop: stop.drop_guard() }
    }

    pub fn answer(&self, status: u16) {
        self.inbox.lock().status = Some(status.try_into().unwrap());
    }

    pub fn requests(&self) -> Vec<(HeaderMap, String)> {
        self.inbox.lock().requests.clone()
    }

    pub fn events(&self) -> Vec<Value> {
        self.requests().iter().map(|(_, body)| serde_json::from_str(body).unwrap()).collect()
    }
}
