//! Holding closing, and releasing it. Repeating either changes nothing.

use outcry_shared::wire::Timestamp;
use serde_json::json;

use super::close::Closer;
use crate::{
    app::App,
    rules::{
        caller::Subject,
        closing_hold::{ClosingHold, HoldCause},
        event::{Event, EventType},
        outage::{Cause, new_ends},
    },
    store::{Changes, Due, Pool, StoreError},
};

/// A leap or a restore during a hold becomes its cause, so that whoever releases it knows.
pub async fn hold(
    pool: &Pool,
    cause: HoldCause,
    admin: Option<&Subject>,
    reason: Option<&str>,
) -> Result<ClosingHold, StoreError> {
    let (transaction, _, held) = pool.get().await?.lock_installation().await?;
    if let Some(held) = held.filter(|held| cause == HoldCause::Admin || cause == held.cause) {
        return Ok(held);
    }
    let hold = ClosingHold { since: held.map_or(transaction.now, |held| held.since), cause };
    let mut changes = Changes::default();
    changes.set_closing_hold(Some(hold));
    let event = Event::new(EventType::ClosingHeld, transaction.now, json!({ "cause": cause, "reason": reason }));
    changes.record(Event { actor: admin.cloned(), ..event });
    transaction.commit(changes).await?;
    Ok(hold)
}

pub async fn release(app: &App, admin: &Subject, reason: Option<&str>) -> Result<(), StoreError> {
    let connection = app.store.writes.get().await?;
    let Some(hold) = connection.closing_hold().await? else { return Ok(()) };
    if hold.cause != HoldCause::Admin {
        connection.undo_long_waits().await?;
    }
    // They could not be charged meanwhile, and would otherwise all expire now.
    connection.restart_order_holds().await?;

    let (transaction, _, held) = connection.lock_installation().await?;
    let (now, Some(held)) = (transaction.now, held) else { return Ok(()) };
    // After a leap or a restore no earlier time can be trusted, so every lot that is past its end counts as caught.
    let new_ends = new_ends(&transaction.soft_lots(Timestamp::from_unix_ms(0), now).await?, now);
    let mut changes = Changes::default();
    changes.owe_new_ends(&new_ends, Cause::Hold, now);
    changes.set_closing_hold(None);
    let data = json!({ "held_since": held.since, "lots_extended": new_ends.len(), "reason": reason });
    changes.record(Event::new(EventType::ClosingReleased, now, data).by(admin));
    transaction.commit(changes).await?;

    // So that a read after the answer shows the new ends. The closers finish what this does not.
    let closer = Closer::new(app);
    while closer.advance_lots(Due::Extension, now).await.is_ok_and(|advanced| advanced > 0) {}
    Ok(())
}
