//! Making and cancelling a flash sale.

use outcry_shared::wire::{Id, SaleState, SaleStatus};
use serde_json::json;

use super::{Error, create::Created};
use crate::{
    app::App,
    rules::{
        caller::Staff,
        event::{Event, EventType},
        refusal::Refusal,
        sale::{Sale, SaleTerms},
        terms::check_future,
    },
    store::Changes,
};

pub async fn create(app: &App, id: Id, terms: SaleTerms) -> Result<Created<Sale>, Error> {
    terms.check()?;
    let transaction = app.store.writes.get().await?.begin().await?;
    let now = transaction.now;
    let sale = Sale::new(id, terms, app.installation.first_version, now);
    if !transaction.insert_sale(&sale).await? {
        let same = transaction.sale(&sale.id).await?.filter(|(held, _)| held.terms == sale.terms);
        return Ok(Created { value: same.ok_or(Refusal::IdTaken(sale.id))?.0, is_new: false, now });
    }
    check_future(&sale.id, sale.terms.ends_at, now)?;

    let mut changes = Changes::default();
    changes.announce_sale(&sale);
    let data = json!({ "sale": sale.id, "seller": sale.terms.seller, "stock": sale.stock });
    changes.record(Event::new(EventType::SaleCreated, now, data).about(sale.item()).by(&sale.terms.seller));
    transaction.commit(changes).await?;
    Ok(Created { value: sale, is_new: true, now })
}

/// Stops new orders. Those already made run their course.
pub async fn cancel(app: &App, staff: &Staff, id: &Id, reason: Option<&str>) -> Result<SaleState, Error> {
    let (transaction, sale) = app.store.writes.get().await?.lock_sale(id).await?;
    let mut sale = sale.ok_or_else(|| Refusal::not_found("sale", id))?;
    staff.may_touch(&sale.terms.seller)?;
    match sale.status_at(transaction.now) {
        SaleStatus::Cancelled => return Ok(sale.state()),
        SaleStatus::Ended => return Err(Refusal::SaleNotLive.into()),
        SaleStatus::Scheduled | SaleStatus::Open => {}
    }
    sale.status = SaleStatus::Cancelled;
    sale.version += 1;

    let mut changes = Changes::default();
    changes.update_sale(&sale);
    let event = Event::new(EventType::SaleCancelled, transaction.now, json!({ "sale": id, "reason": reason }));
    changes.record(event.about(sale.item()).by(&staff.subject));
    transaction.commit(changes).await?;
    Ok(sale.state())
}
