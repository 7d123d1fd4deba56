//! Opening and closing. A lot is closed only up to a committed heartbeat, and the heartbeat passes a gap only once
//! the lots that the gap caught are extended. So no outage can sell a lot, however many closers race.

use std::{collections::HashMap, time::Duration};

use outcry_shared::wire::Timestamp;

use crate::{
    app::App,
    rules::{auction::Auction, event::Event},
    store::{Changes, Due, Lock, News, Pool, StoreError},
};

/// A longer silence from every bid API is an outage.
pub const LONGEST_GAP: Duration = Duration::from_secs(30);

pub const LOTS_A_BATCH: u64 = 1000;

/// Records that this process is running, and gives the time up to which lots may be closed.
pub async fn heartbeat(app: &App) -> Result<Timestamp, StoreError> {
    let beat = app.store.closer.get().await?.beat(LONGEST_GAP).await?;
    let now = match beat {
        Some(now) => now,
        None => end_outage(app).await?,
    };
    app.clock.set(now);
    Ok(now)
}

async fn end_outage(app: &App) -> Result<Timestamp, StoreError> {
    let mut back_at = None;
    loop {
        let (transaction, last_beat) = app.store.closer.get().await?.lock_heartbeat().await?;
        if transaction.now.since(last_beat) < LONGEST_GAP {
            return Ok(last_beat);
        }
        let now = *back_at.get_or_insert(transaction.now);
        let caught = transaction.lock_caught_by_outage(last_beat, now, LOTS_A_BATCH).await?;
        let is_last = caught.is_empty();
        let mut changes = Changes::default();
        for mut auction in caught {
            let read_version = auction.version;
            auction.extend_softly(now);
            auction.version += 1;
            changes.record(Event::extended(&auction, now, "outage", None));
            changes.update_auction(auction, read_version);
        }
        if is_last {
            changes.set_heartbeat(now);
        }
        transaction.commit(changes).await?;
        if is_last {
            let gap_seconds = now.since(last_beat).as_secs();
            tracing::warn!(gap_seconds, "no bid API was running; soft-close lots that fell due were extended");
            // Not a counter: a process that ends an outage as it starts would never show the 0 before the 1.
            metrics::gauge!("outcry_last_outage_timestamp_seconds").set((now.unix_ms() / 1000) as f64);
            return Ok(now);
        }
    }
}

/// Opens or closes up to `limit` lots that were due `by` then, with their orders, and says how many.
pub async fn advance_lots(app: &App, due: Due, by: Timestamp, limit: u64, lock: Lock) -> Result<u64, StoreError> {
    let (transaction, auctions) = app.store.closer.get().await?.lock_due(due, by, limit, lock).await?;
    let (count, now) = (auctions.len() as u64, transaction.now);
    let (mut changes, mut finished) = (Changes::default(), Vec::new());
    for mut auction in auctions {
        let read_version = auction.version;
        auction.advance(by);
        if auction.status.is_finished() {
            let order = app.installation.order_for(&auction, now);
            changes.record(Event::closed(&auction, order.as_ref(), now));
            order.into_iter().for_each(|order| changes.add_order(order));
            finished.push(auction.clone());
        }
        changes.update_auction(auction, read_version);
    }
    transaction.commit(changes).await?;
    metrics::counter!("outcry_auctions_closed_total").increment(finished.len() as u64);
    if let Some(oldest) = finished.first() {
        metrics::histogram!("outcry_close_delay_seconds").record(app.clock.now().since(oldest.ends_at));
    }
    tell_results(app, &app.store.closer, &finished).await;
    Ok(count)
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

pub async fn advance_sales(app: &App, by: Timestamp) -> Result<(), StoreError> {
    let (transaction, sales) = app.store.closer.get().await?.lock_due_sales(by).await?;
    let mut changes = Changes::default();
    for mut sale in sales {
        sale.status = sale.status_at(by);
        sale.version += 1;
        changes.update_sale(&sale);
    }
    transaction.commit(changes).await
}
