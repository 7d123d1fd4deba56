//! The shape of a list, and of the query parameters that lists share.

use std::{fmt::Display, str::FromStr};

use outcry_shared::{
    service::http::Problem,
    wire::{Id, excerpt},
};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error, value::StrDeserializer},
};
use utoipa::{IntoParams, ToSchema};

use crate::store::{Direction, Page, Paging};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    #[schema(required)]
    pub next: Option<String>,
}

impl<T> List<T> {
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next: None }
    }

    pub fn of<U>(page: Page<U, impl Display>, show: impl FnMut(U) -> T) -> Self {
        Self { items: page.items.into_iter().map(show).collect(), next: page.next.map(|next| next.to_string()) }
    }
}

/// Read from the same query as a route's own parameters.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before.
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

impl PageQuery {
    pub fn paging<C: FromStr>(&self) -> Result<Paging<C>, Problem> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Problem::invalid_request(format!("limit: it must be from 1 to {MAX_LIMIT}")));
        }
        let read = |cursor: &str| {
            let foreign = || format!("cursor: {} is not a `next` that this list gave", excerpt(cursor));
            cursor.parse().map_err(|_| Problem::invalid_request(foreign()))
        };
        let after = self.cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(read).transpose()?;
        Ok(Paging { after, limit })
    }
}

/// Reads `a,b,c` without repeats, for `deserialize_with`.
pub fn commas<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<Vec<T>>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let mut seen = std::collections::HashSet::new();
    let entries = entries.filter(|entry| seen.insert(*entry));
    let values = entries.map(|entry| T::deserialize(StrDeserializer::new(entry))).collect::<Result<Vec<_>, _>>()?;
    if values.len() > MAX_LIMIT {
        return Err(D::Error::custom(format_args!("a list has at most {MAX_LIMIT} entries")));
    }
    Ok(Some(values))
}

/// Like [`commas`], but a blank list is no filter, as a form's "any" sends it.
pub fn any_of<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<Vec<T>>, D::Error> {
    Ok(commas(deserializer)?.filter(|values| !values.is_empty()))
}

/// `?view=state` leaves out all but the state.
#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum View {
    #[default]
    Full,
    State,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ViewQuery {
    /// `state` gives the state alone.
    #[serde(default)]
    #[param(inline, required = false)]
    pub view: View,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OrderQuery {
    /// Oldest first, or with `desc` newest first.
    #[serde(default)]
    #[param(inline, required = false)]
    pub order: Direction,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct IdsQuery {
    /// Up to 1,000, with commas between. Unknown ids are left out.
    #[serde(default, deserialize_with = "commas")]
    #[param(explode = false)]
    pub ids: Option<Vec<Id>>,
}
