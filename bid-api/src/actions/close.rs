//! Opening, extending and closing what is due.

use std::collections::HashMap;

use outcry_shared::wire::{Id, Timestamp};
use parking_lot::Mutex;

use crate::{
    app::App,
    rules::{auction::Auction, event::Event, spelling::json_name},
    store::{Changes, Due, DueRows, Lock, News, Pool, StoreError},
};

/// One round of the closer. Each method says how many rows it took, and none takes a row twice.
pub struct Closer<'a> {
    app: &'a App,
    /// Lots on which some bid API has had a bid or a void under way since these times.
    pub busy_lots: Vec<(Id, Timestamp)>,
    /// Rows that are due, but are busy or cannot be read.
    passed_over: Mutex<Vec<String>>,
}

/// With two batches in flight, Postgres works on one while this process prepares the other. A row that late bids
/// keep locked would be skipped for ever, so when nothing else is left this queues for one as they do.
async fn in_batches<F>(batch: impl Fn(Lock) -> F) -> Result<usize, StoreError>
where
    F: Future<Output = Result<usize, StoreError>>,
{
    let (first, second) = tokio::join!(batch(Lock::Skip), batch(Lock::Skip));
    match first? + second? {
        0 => match batch(Lock::Briefly).await {
            Err(StoreError::Contended) => Ok(0),
            result => result,
        },
        taken => Ok(taken),
    }
}

impl<'a> Closer<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, busy_lots: Vec::new(), passed_over: Mutex::default() }
    }

    pub async fn advance_lots(&self, due: Due, by: Timestamp) -> Result<usize, StoreError> {
        in_batches(|lock| async move {
            let except = self.passed_over.lock().clone();
            let rows = self.app.store.closer.get().await?.lock_due(due, by, except, lock).await?;
            let taken = self.count(&rows);
            match due {
                Due::Opening => open(rows).await?,
                Due::Extension => extend(rows).await?,
                Due::Closing => self.close(rows).await?,
            }
            Ok(taken)
        })
        .await
    }

    pub async fn advance_sales(&self, by: Timestamp) -> Result<usize, StoreError> {
        in_batches(|lock| async move {
            let except = self.passed_over.lock().clone();
            let rows = self.app.store.closer.get().await?.lock_due_sales(by, except, lock).await?;
            let (taken, mut changes) = (self.count(&rows), Changes::default());
            for mut sale in rows.readable {
                sale.status = sale.status_at(by);
                sale.version += 1;
                changes.update_sale(&sale);
            }
            rows.transaction.commit(changes).await.map(|()| taken)
        })
        .await
    }

    fn count<T>(&self, rows: &DueRows<T>) -> usize {
        self.passed_over.lock().extend_from_slice(&rows.unreadable);
        rows.readable.len() + rows.unreadable.len()
    }

    async fn close(&self, DueRows { transaction, readable, .. }: DueRows<Auction>) -> Result<(), StoreError> {
        let (app, now) = (self.app, transaction.now);
        let (mut changes, mut finished) = (Changes::default(), Vec::new());
        for mut auction in readable {
            if self.busy_lots.iter().any(|(id, since)| *id == auction.id && *since < auction.ends_at) {
                self.passed_over.lock().push(auction.id.to_string());
                continue;
            }
            let read_version = auction.version;
            auction.close();
            let order = app.installation.order_for(&auction, now);
            changes.record(Event::closed(&auction, order.as_ref(), now));
            order.into_iter().for_each(|order| changes.add_order(order));
            finished.push(auction.clone());
            changes.update_auction(auction, read_version);
        }
        transaction.commit(changes).await?;
        metrics::counter!("outcry_auctions_closed_total").increment(finished.len() as u64);
        if let Some(oldest) = finished.first() {
            metrics::histogram!("outcry_close_delay_seconds").record(app.clock.now().since(oldest.ends_at));
        }
        tell_results(app, &app.store.closer, &finished).await;
        Ok(())
    }
}

async fn open(DueRows { transaction, readable, .. }: DueRows<Auction>) -> Result<(), StoreError> {
    let mut changes = Changes::default();
    for mut auction in readable {
        let read_version = auction.version;
        auction.open();
        changes.update_auction(auction, read_version);
    }
    transaction.commit(changes).await
}

async fn extend(DueRows { transaction, readable, .. }: DueRows<Auction>) -> Result<(), StoreError> {
    let mut owed = transaction.claim_owed_extensions(readable.iter().map(|lot| lot.id.clone()).collect()).await?;
    let (mut changes, now) = (Changes::default(), transaction.now);
    for mut auction in readable {
        let read_version = auction.version;
        if let Some(cause) = auction.grant(owed.remove(&auction.id).unwrap_or_default(), now) {
            changes.record(Event::extended(&auction, now, &json_name(&cause), None));
            changes.update_auction(auction, read_version);
        }
    }
    transaction.commit(changes).await
}

/// Tells everyone who bid whether they won. Private events are best effort, so a failure is only logged.
pub async fn tell_results(app: &App, pool: &Pool, finished: &[Auction]) {
    let with_bids = finished.iter().filter(|auction| auction.bidder_count > 0);
    let by_id: HashMap<_, _> = with_bids.map(|auction| (auction.id.clone(), auction)).collect();
    if by_id.is_empty() {
        return;
    }
    match async { pool.get().await?.participants(by_id.keys().cloned().collect()).await }.await {
        Ok(participants) => {
            let mut news = News::default();
            participants.into_iter().for_each(|(id, subject)| news.tell(subject, by_id[&id]));
            app.store.mailbox.post(news);
        }
        Err(error) => tracing::warn!(%error, "cannot tell bidders their results"),
    }
}
