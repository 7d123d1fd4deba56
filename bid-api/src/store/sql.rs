//! Statements with their parameters, and how Outcry's types travel to and from columns.

use std::{borrow::Cow, error::Error, fmt, sync::Arc};

use bytes::BytesMut;
use chrono::{DateTime, Utc};
use outcry_shared::wire::{AuctionStatus, Currency, Id, Money, SaleStatus, Timestamp};
use serde::de::{Deserialize, value::StringDeserializer};
use tokio_postgres::{
    Row,
    types::{FromSqlOwned, IsNull, ToSql, Type, to_sql_checked},
};

use super::StoreError;
use crate::rules::{
    auction::Alias,
    closing_hold::HoldCause,
    event::EventType,
    history::{BidId, Effect},
    metadata::Metadata,
    order::OrderStatus,
    outage::Cause,
    retry::Key,
    spelling::json_name,
    terms::Bidding,
    webhook::DeliveryStatus,
};

/// A statement's text never holds a caller's value, so there are only so many texts to prepare.
pub(super) struct Sql {
    pub text: Cow<'static, str>,
    pub parameters: Vec<Box<dyn ToSql + Send + Sync>>,
}

impl Sql {
    pub fn new(text: impl Into<Cow<'static, str>>) -> Self {
        Self { text: text.into(), parameters: Vec::new() }
    }

    /// Binds the next parameter.
    pub fn bind(mut self, value: &impl Stored) -> Self {
        self.parameters.push(Box::new(Unlogged(value.to_column())));
        self
    }

    /// Binds one column of many rows as an array, for `unnest`.
    pub fn column<'a, R: 'a, T: Stored>(
        mut self,
        rows: impl IntoIterator<Item = &'a R>,
        value: impl Fn(&'a R) -> T,
    ) -> Self {
        let column: Vec<_> = rows.into_iter().map(|row| value(row).to_column()).collect();
        self.parameters.push(Box::new(Unlogged(column)));
        self
    }

    pub fn append(mut self, text: &str) -> Self {
        self.text.to_mut().push_str(text);
        self
    }

    /// Appends `text` with `$?` standing for the value, if there is a value.
    pub fn append_if(self, text: &str, value: &Option<impl Stored>) -> Self {
        let Some(value) = value else { return self };
        let placeholder = format!("${}", self.parameters.len() + 1);
        self.append(&text.replace("$?", &placeholder)).bind(value)
    }
}

/// tokio-postgres logs every parameter at debug level, and some are maxima, reserves and secrets.
struct Unlogged<T>(T);

impl<T> fmt::Debug for Unlogged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

impl<T: ToSql> ToSql for Unlogged<T> {
    fn to_sql(&self, column: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Send + Sync>> {
        self.0.to_sql(column, out)
    }

    fn accepts(column: &Type) -> bool {
        T::accepts(column)
    }

    to_sql_checked!();
}

/// `sql!("SELECT $1, $2", first, second)`
macro_rules! sql {
    ($text:expr $(, $parameter:expr)* $(,)?) => {
        $crate::store::sql::Sql::new($text)$(.bind(&$parameter))*
    };
}
pub(super) use sql;

pub(super) trait Fields {
    /// The error names the column and not its value, which may be a secret.
    fn try_field<T: Stored>(&self, name: &str) -> Result<T, StoreError>;

    fn field<T: Stored>(&self, name: &str) -> T {
        self.try_field(name).expect("a column holds only what this module wrote")
    }
}

impl Fields for Row {
    fn try_field<T: Stored>(&self, name: &str) -> Result<T, StoreError> {
        self.try_get(name).ok().and_then(T::from_column).ok_or_else(|| StoreError::unreadable(name))
    }
}

pub(super) trait Stored: Sized {
    type Column: ToSql + FromSqlOwned + Send + Sync + 'static;

    fn to_column(&self) -> Self::Column;
    fn from_column(column: Self::Column) -> Option<Self>;
}

impl<T: Stored> Stored for Option<T> {
    type Column = Option<T::Column>;

    fn to_column(&self) -> Self::Column {
        self.as_ref().map(T::to_column)
    }

    fn from_column(column: Self::Column) -> Option<Self> {
        column.map_or(Some(None), |column| T::from_column(column).map(Some))
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Column = Vec<T::Column>;

    fn to_column(&self) -> Self::Column {
        self.iter().map(T::to_column).collect()
    }

    fn from_column(column: Self::Column) -> Option<Self> {
        column.into_iter().map(T::from_column).collect()
    }
}

macro_rules! stored {
    ($($($type:ty),+ => $column:ty: $to:expr, $from:expr;)*) => {$($(
        impl Stored for $type {
            type Column = $column;

            fn to_column(&self) -> $column {
                let convert: fn(&Self) -> $column = $to;
                convert(self)
            }

            fn from_column(column: $column) -> Option<Self> {
                let convert: fn($column) -> Option<Self> = $from;
                convert(column)
            }
        }
    )+)*};
}

stored! {
    bool => bool: |value| *value, Some;
    i64 => i64: |value| *value, Some;
    u64 => i64: |value| (*value).try_into().unwrap_or(i64::MAX), |column| column.try_into().ok();
    u32 => i32: |value| (*value).try_into().unwrap_or(i32::MAX), |column| column.try_into().ok();
    String => String: Clone::clone, Some;
    Arc<str> => String: ToString::to_string, |column| Some(column.into());
    Id, Currency => String: |value| value.as_str().to_owned(), |column| column.parse().ok();
    Money => i64: |value| value.get(), Money::new;
    Timestamp => DateTime<Utc>: |value| (*value).into(), |column| Some(column.into());
    Alias => i32: |alias| alias.0.to_column(), |column| u32::from_column(column).map(Alias);
    BidId => i64: |id| id.0.cast_signed(), |column| Some(BidId(column.cast_unsigned()));
    Key => Vec<u8>: |key| key.to_vec(), |column| column.try_into().ok();
    Metadata => String: |value| value.as_str().to_owned(), |column| Metadata::from_stored(column).ok();
    AuctionStatus, SaleStatus, OrderStatus, Bidding, Effect, EventType, DeliveryStatus, Cause, HoldCause => String:
        json_name, |column| Self::deserialize(StringDeserializer::<serde::de::value::Error>::new(column)).ok();
}
