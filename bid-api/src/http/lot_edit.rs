//! A change to a lot that has no bid yet.

use outcry_shared::wire::{Currency, Id, Money, Timestamp};
use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use super::{body::Object, lot_shapes::IncrementShape};
use crate::rules::{
    increment::Increment,
    metadata::Metadata,
    soft_close::SoftClose,
    terms::{Bidding, Description, Terms},
};

/// A field that is absent stays as it is. Null removes a group, a reserve, a start or the metadata, and is refused
/// elsewhere.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuctionEdit {
    #[serde(default, deserialize_with = "present")]
    #[schema(min_length = 1, max_length = 500, nullable = false)]
    title: Option<String>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Id>)]
    group: Option<Option<Id>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    currency: Option<Currency>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    starting_price: Option<Money>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Money>)]
    reserve_price: Option<Option<Money>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = IncrementShape, required = false)]
    increment: Option<Increment>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Timestamp>)]
    starts_at: Option<Option<Timestamp>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    ends_at: Option<Timestamp>,
    /// It and `currency` are fixed once the lot has been open. Changing it also gives `on_grid` its default, unless
    /// that is sent too.
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    bidding: Option<Bidding>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    on_grid: Option<bool>,
    #[serde(default, deserialize_with = "present")]
    #[schema(nullable = false)]
    charge: Option<bool>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = SoftCloseEdit, required = false)]
    soft_close: Option<Object<SoftCloseEdit>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Value)]
    metadata: Option<Option<Metadata>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SoftCloseEdit {
    #[serde(default, deserialize_with = "present")]
    #[schema(maximum = 604800, nullable = false)]
    window_seconds: Option<u32>,
    #[serde(default, deserialize_with = "present")]
    #[schema(maximum = 604800, nullable = false)]
    extend_seconds: Option<u32>,
    #[serde(default, deserialize_with = "present")]
    #[schema(maximum = 31622400, nullable = false)]
    cap_seconds: Option<u32>,
}

/// Tells a null from an absent field.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl AuctionEdit {
    /// Gives the names of the fields that changed. Their values stay out of the audit log: one is the reserve.
    pub fn apply(self, terms: &mut Terms, description: &mut Description) -> Vec<&'static str> {
        fn set<T: PartialEq>(name: &'static str, field: &mut T, new: Option<T>) -> Option<&'static str> {
            *field = new.filter(|new| new != field)?;
            Some(name)
        }
        let new_bidding = self.bidding.filter(|&bidding| bidding != terms.bidding);
        let on_grid = self.on_grid.or(new_bidding.map(Bidding::is_on_grid_by_default));
        let soft_close = self.soft_close.map(|Object(edit)| SoftClose {
            window_seconds: edit.window_seconds.unwrap_or(terms.soft_close.window_seconds),
            extend_seconds: edit.extend_seconds.unwrap_or(terms.soft_close.extend_seconds),
            cap_seconds: edit.cap_seconds.unwrap_or(terms.soft_close.cap_seconds),
        });
        let changed = [
            set("title", &mut description.title, self.title),
            set("metadata", &mut description.metadata, self.metadata),
            set("group", &mut terms.group, self.group),
            set("currency", &mut terms.currency, self.currency),
            set("starting_price", &mut terms.starting_price, self.starting_price),
            set("reserve_price", &mut terms.reserve_price, self.reserve_price),
            set("increment", &mut terms.increment, self.increment),
            set("starts_at", &mut terms.starts_at, self.starts_at),
            set("ends_at", &mut terms.ends_at, self.ends_at),
            set("bidding", &mut terms.bidding, self.bidding),
            set("on_grid", &mut terms.on_grid, on_grid),
            set("charge", &mut terms.charge, self.charge),
            set("soft_close", &mut terms.soft_close, soft_close),
        ];
        changed.into_iter().flatten().collect()
    }
}
