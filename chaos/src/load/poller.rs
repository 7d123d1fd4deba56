//! Polls, turned into the messages that a stream would have brought.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use tokio::time::Interval;

use super::{every, stream::Message};

pub struct Poller {
    client: reqwest::Client,
    url: String,
    ticks: Interval,
    /// Each poll may reach another gateway, so an older state is no fault. A client keeps the highest version.
    versions: BTreeMap<String, u64>,
    unread: Vec<Message>,
}

#[derive(Deserialize)]
struct Answer {
    items: Vec<Message>,
}

impl Poller {
    pub fn new(client: reqwest::Client, url: String) -> Self {
        Self { client, url, ticks: every(Duration::from_secs(1)), versions: BTreeMap::new(), unread: Vec::new() }
    }

    /// A poll with no news gives an empty message, which does for a heartbeat.
    pub async fn next(&mut self) -> anyhow::Result<Message> {
        if self.unread.is_empty() {
            self.ticks.tick().await;
            let answer: Answer = self.client.get(&self.url).send().await?.error_for_status()?.json().await?;
            for state in answer.items {
                if self.versions.get(&state.id) < Some(&state.version) {
                    self.versions.insert(state.id.clone(), state.version);
                    self.unread.push(state);
                }
            }
        }
        Ok(self.unread.pop().unwrap_or_default())
    }
}
