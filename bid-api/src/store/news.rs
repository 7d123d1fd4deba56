//! What has been committed and is on its way to Redis. Only the newest of each thing is kept.

use std::collections::{HashMap, hash_map::Entry};

use outcry_shared::wire::{AuctionState, Id, SaleState, Standing};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::rules::{auction::Auction, caller::Subject, order::Order};

/// Beyond this, news is dropped: the outbox still holds every state, and private events are best effort.
const MAX_WAITING: usize = 250_000;

#[derive(Default)]
pub struct News {
    pub auctions: HashMap<Id, AuctionState>,
    pub sales: HashMap<Id, SaleState>,
    pub orders: HashMap<Id, Order>,
    /// By person and auction, with the auction's version.
    pub standings: HashMap<(Subject, Id), (u64, Standing)>,
    /// The outbox rows that publishing all this makes needless.
    pub outbox_ids: Vec<i64>,
}

impl News {
    pub fn len(&self) -> usize {
        self.auctions.len() + self.sales.len() + self.orders.len() + self.standings.len()
    }

    /// Tells a bidder where they stand.
    pub fn tell(&mut self, subject: Subject, auction: &Auction) {
        let standing = auction.standing(&subject);
        self.standings.insert((subject, auction.id.clone()), (auction.version, standing));
    }

    fn absorb(&mut self, other: Self) {
        keep_newest(&mut self.auctions, other.auctions, |state| state.version);
        keep_newest(&mut self.sales, other.sales, |state| state.version);
        keep_newest(&mut self.orders, other.orders, |order| order.version);
        keep_newest(&mut self.standings, other.standings, |standing| standing.0);
        self.outbox_ids.extend(other.outbox_ids);
    }
}

fn keep_newest<K: Eq + std::hash::Hash, V>(held: &mut HashMap<K, V>, more: HashMap<K, V>, version: fn(&V) -> u64) {
    if held.is_empty() {
        *held = more;
        return;
    }
    for (key, value) in more {
        match held.entry(key) {
            Entry::Occupied(entry) if version(entry.get()) > version(&value) => {}
            entry => _ = entry.insert_entry(value),
        }
    }
}

#[derive(Default)]
pub struct Mailbox {
    waiting: Mutex<News>,
    posted: Notify,
    /// Wakes the workers that charge flash sales' orders.
    pub order_due: Notify,
}

impl Mailbox {
    pub fn post(&self, news: News) {
        if news.orders.values().any(|order| order.sale.is_some() && order.due_at.is_some()) {
            self.order_due.notify_one();
        }
        let mut waiting = self.waiting.lock();
        if news.len() > 0 && waiting.len() + waiting.outbox_ids.len() < MAX_WAITING {
            waiting.absorb(news);
            self.posted.notify_one();
        }
    }

    /// Waits for news and takes all of it.
    pub async fn take(&self) -> News {
        self.posted.notified().await;
        std::mem::take(&mut self.waiting.lock())
    }
}
