use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Instant};

use axum::{Json, Router, extract::Query, routing::get};
use outcry_shared::service::http;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::FaultProxy;

pub fn serve(routes: Router) -> SocketAddr {
    let listener = http::bind(([127, 0, 0, 1], 0).into(), false).unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(http::serve(listener, routes, CancellationToken::new()));
    address
}

#[derive(Default)]
struct Books {
    states: HashMap<String, Value>,
    requests: Vec<(Instant, Vec<String>)>,
}

/// The part of the bid API that a gateway reads, behind a proxy that can break it.
pub struct FakeApi {
    books: Arc<Mutex<Books>>,
    pub proxy: FaultProxy,
}

impl FakeApi {
    pub async fn start() -> Self {
        let books = Arc::new(Mutex::new(Books::default()));
        let shared = books.clone();
        let list = async move |Query(query): Query<HashMap<String, String>>| {
            assert_eq!(query["view"], "state");
            let ids: Vec<_> = query["ids"].split(',').map(str::to_owned).collect();
            assert!(ids.len() <= query["limit"].parse().unwrap());
            let mut books = shared.lock();
            let items: Vec<_> = ids.iter().filter_map(|id| books.states.get(id).cloned()).collect();
            books.requests.push((Instant::now(), ids));
            Json(json!({ "items": items, "next": null }))
        };
        let routes = Router::new().route("/v1/auctions", get(list));
        Self { books, proxy: FaultProxy::start(serve(routes)).await }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.proxy.address())
    }

    pub fn set(&self, state: Value) {
        self.books.lock().states.insert(state["id"].as_str().unwrap().to_owned(), state);
    }

    /// When each request came, and the ids that it named.
    pub fn requests(&self) -> Vec<(Instant, Vec<String>)> {
        self.books.lock().requests.clone()
    }
}
