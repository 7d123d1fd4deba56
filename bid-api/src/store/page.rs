//! Lists are paged by the last item's place in the order, never by an offset.

use std::{fmt, str::FromStr};

use outcry_shared::wire::Timestamp;
use serde::Deserialize;
use tokio_postgres::Row;

use super::sql::Fields;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Asc,
    Desc,
}

impl Direction {
    /// Spells `{>}` as "comes after" and `{ASC}` as the order, for this direction.
    pub(super) fn spell(self, text: &str) -> String {
        let (after, order) = if self == Self::Asc { (">", "ASC") } else { ("<", "DESC") };
        text.replace("{>}", after).replace("{ASC}", order)
    }

    /// The number that comes before every other in this direction.
    pub(super) fn start(self) -> u64 {
        if self == Self::Asc { 0 } else { u64::MAX }
    }
}

/// Which page is wanted.
#[derive(Clone, Copy)]
pub struct Paging<C> {
    pub after: Option<C>,
    pub limit: usize,
}

pub struct Page<T, C> {
    pub items: Vec<T>,
    pub next: Option<C>,
}

impl<T, C> Page<T, C> {
    pub(super) fn filter_map<U>(self, keep: impl FnMut(T) -> Option<U>) -> Page<U, C> {
        Page { items: self.items.into_iter().filter_map(keep).collect(), next: self.next }
    }
}

impl<C: Copy> Paging<C> {
    /// One more than the page holds, which tells whether another follows.
    pub(super) fn fetch(&self) -> u64 {
        self.limit as u64 + 1
    }

    pub(super) fn cut<T>(&self, mut found: Vec<(C, T)>) -> Page<T, C> {
        let next = (found.len() > self.limit).then(|| found[self.limit - 1].0);
        found.truncate(self.limit);
        Page { items: found.into_iter().map(|(_, item)| item).collect(), next }
    }
}

impl<C: Copy + Ord> Paging<C> {
    /// Like [`Self::cut`], for items that are in no order and may come before the cursor.
    pub(super) fn select<T>(&self, mut found: Vec<(C, T)>, direction: Direction) -> Page<T, C> {
        let compare = |a: &C, b: &C| if direction == Direction::Asc { a.cmp(b) } else { b.cmp(a) };
        found.retain(|(place, _)| self.after.is_none_or(|after| compare(place, &after).is_gt()));
        found.sort_by(|a, b| compare(&a.0, &b.0));
        self.cut(found)
    }
}

/// A place that two numbers give, written `first_second`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair(pub u64, pub u64);

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.0, self.1)
    }
}

impl FromStr for Pair {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (first, second) = text.split_once('_').ok_or(())?;
        Ok(Self(first.parse().map_err(drop)?, second.parse().map_err(drop)?))
    }
}

impl Pair {
    /// A row's place among auctions or sales: its end, then the order of creation.
    pub(super) fn by_end(row: &Row, [end, no]: [&str; 2]) -> Self {
        let end = row.try_field(end).unwrap_or(Timestamp::MAX);
        Self(end.unix_ms().cast_unsigned(), row.field(no))
    }

    pub(super) fn time(self) -> Timestamp {
        Timestamp::from_unix_ms(self.0.try_into().unwrap_or(i64::MAX))
    }
}
