use outcry_shared::{
    service::redis::{Publication, RedisLink, RedisOptions},
    wire::Item,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::eventually;

/// An open auction's state.
pub fn lot(id: &str, version: u64) -> Value {
    json!({
        "type": "auction", "id": id, "version": version, "status": "open",
        "price": version * 100, "ends_at": "2099-01-01T00:00:00.000Z",
    })
}

/// Runs one command on a connection of its own.
pub async fn ask<T: redis::FromRedisValue>(url: &str, command: &[&str]) -> redis::RedisResult<T> {
    let mut connection = redis::Client::open(url)?.get_multiplexed_async_connection().await?;
    redis::Cmd::new().arg(command).query_async(&mut connection).await
}

/// Publishes as the bid API does, over the same kind of link.
pub struct Publisher(pub RedisLink);

impl Publisher {
    pub fn new(url: &str) -> Self {
        Self::with(&RedisOptions::new(url, "outcry"))
    }

    pub fn with(options: &RedisOptions) -> Self {
        Self(RedisLink::start(options, None, CancellationToken::new()).unwrap())
    }

    /// Says whether the state was news to Redis.
    pub async fn publish(&self, state: &Value) -> bool {
        let kind = serde_json::from_value(state["type"].clone()).unwrap();
        let item = Item { kind, id: state["id"].as_str().unwrap().parse().unwrap() };
        let publication = || Publication { item: item.clone(), json: state.to_string().into(), keep_for: None };
        eventually("the state is published", async || self.0.session()?.publish_states([publication()]).await.ok())
            .await
            == 1
    }

    pub async fn tell(&self, subject: &str, event: &Value) {
        self.0.connected().await.publish_private([(subject, event.to_string().into())]).await.unwrap();
    }
}
