//! A watcher follows a long lot, two short ones and perhaps a sale. It moves on only once it has been told that the
//! short ones are over, so one that misses a close is still waiting for it at the audit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use outcry_shared::service::tokens::Role;
use rand::{RngExt, rngs::StdRng, seq::IteratorRandom};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{
    Load, any_buyer,
    stream::{Message, Stream, Transport},
};
use crate::now_ms;

/// Twice the heartbeat that the round's gateways are given.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

struct Watcher {
    load: Arc<Load>,
    number: u64,
    dice: StdRng,
    /// The version of each id on this connection; 0 for none yet.
    screen: BTreeMap<String, u64>,
    long_lot: Option<String>,
    awaited: BTreeSet<String>,
}

pub async fn watch(load: Arc<Load>, number: u64, mut dice: StdRng) {
    let long_lot =
        load.market.lock().lots.iter().filter(|(_, lot)| lot.long).choose(&mut dice).map(|(id, _)| id.clone());
    let screen = long_lot.iter().map(|id| (id.clone(), 0)).collect();
    let mut watcher = Watcher { load, number, dice, screen, long_lot, awaited: BTreeSet::new() };
    loop {
        watcher.screen.values_mut().for_each(|version| *version = 0);
        watcher.show();
        sleep(Duration::from_millis(watcher.dice.random_range(100..2_000))).await;
        // Losing the connection is what the faults are for.
        _ = watcher.follow().await;
    }
}

impl Watcher {
    async fn follow(&mut self) -> anyhow::Result<()> {
        let ids: Vec<_> = self.screen.keys().cloned().collect();
        let transport = match self.number % 8 {
            1 => Transport::Poll,
            3 | 7 => Transport::Sse,
            _ => Transport::WebSocket,
        };
        let mut stream = timeout(LONGEST_SILENCE, Stream::open(&self.load.api, transport, &ids)).await??;
        if self.number.is_multiple_of(20) {
            let token = self.load.api.token(&any_buyer(&mut self.dice), &[Role::Buyer])?;
            stream.send(json!({ "type": "auth", "token": token })).await?;
        }
        loop {
            let message = timeout(LONGEST_SILENCE, stream.next()).await??;
            match message.kind.as_str() {
                "auction" | "sale" => self.see(message),
                "reconnect" => {
                    sleep(Duration::from_millis(message.after_ms)).await;
                    return Ok(());
                }
                _ => {}
            }
            if let Some([dropped, added]) = self.move_on() {
                stream.change("unsubscribe", &dropped).await?;
                stream.change("subscribe", &added).await?;
            }
        }
    }

    fn see(&mut self, Message { kind, id, version, status, price, .. }: Message) {
        let Some(held) = self.screen.get_mut(&id) else { return };
        let before = std::mem::replace(held, version);
        let mut record = self.load.record.lock();
        record.moves_seen.entry(id.clone()).or_default().insert((before, version));
        if kind == "auction" {
            record.prices_seen.entry(id.clone()).or_default().insert((version, price));
            if !["open", "closing"].contains(&status.as_str()) && self.awaited.remove(&id) {
                record.left_at.insert((id.clone(), version));
            }
        }
        record.screens.entry(self.number).or_default().insert(id, version);
    }

    /// The ids to drop and to add, if it is time for others.
    fn move_on(&mut self) -> Option<[Vec<String>; 2]> {
        if !self.awaited.is_empty() || self.load.closing.is_cancelled() {
            return None;
        }
        let (market, now) = (self.load.market.lock(), now_ms());
        let open = market.lots.iter().filter(|(_, lot)| !lot.long && lot.ends_at > now);
        self.awaited = open.map(|(id, _)| id.clone()).sample(&mut self.dice, 2).into_iter().collect();
        let sale = market.newest_sale.clone().filter(|_| self.number.is_multiple_of(5));
        drop(market);
        self.awaited.first()?;

        let wanted: BTreeSet<_> = self.awaited.iter().chain(&self.long_lot).chain(&sale).cloned().collect();
        let dropped = self.screen.extract_if(.., |id, _| !wanted.contains(id)).map(|(id, _)| id).collect();
        let added: Vec<_> = wanted.into_iter().filter(|id| !self.screen.contains_key(id)).collect();
        self.screen.extend(added.iter().map(|id| (id.clone(), 0)));
        self.show();
        Some([dropped, added])
    }

    fn show(&self) {
        self.load.record.lock().screens.insert(self.number, self.screen.clone());
    }
}
