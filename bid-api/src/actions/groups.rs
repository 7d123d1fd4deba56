//! Who owns a group, and whom they let in.

use outcry_shared::wire::Id;

use super::{Error, create::Created};
use crate::{
    app::App,
    rules::{
        auction::Auction,
        caller::{Staff, Subject},
        event::{Event, EventType},
        group::{Group, GroupEdit},
        refusal::Refusal,
    },
    store::{Changes, Transaction},
};

/// Refuses unless `staff` may put these lots of `seller`'s into their groups. A new group becomes that seller's.
pub async fn enter_groups(
    transaction: &Transaction,
    staff: &Staff,
    seller: &Subject,
    lots: impl IntoIterator<Item = &Auction>,
) -> Result<(), Error> {
    let ids = lots.into_iter().filter_map(|lot| lot.terms.group.clone()).collect();
    Ok(transaction.enter_groups(ids, seller).await?.iter().try_for_each(|group| group.admits(staff))?)
}

pub async fn edit(
    app: &App,
    staff: &Staff,
    id: &Id,
    edit: GroupEdit,
    may_create: bool,
) -> Result<Created<Group>, Error> {
    let transaction = app.store.writes.get().await?.begin().await?;
    let is_new = may_create && transaction.insert_group(id, &staff.subject).await?;
    let before = transaction.lock_group(id).await?.ok_or_else(|| Refusal::not_found("group", id))?;
    let (mut group, now) = (before.clone(), transaction.now);
    group.edit(staff, edit)?;
    if is_new || group != before {
        let mut changes = Changes::default();
        changes.update_group(&group);
        changes.record(Event::new(EventType::GroupUpdated, now, &group).by(&staff.subject));
        transaction.commit(changes).await?;
    }
    Ok(Created { value: group, is_new, now })
}
