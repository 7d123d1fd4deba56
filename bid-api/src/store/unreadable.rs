//! A row that was damaged, as by an edit made by hand, is passed over so that it harms no other.

use std::{sync::LazyLock, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota};
use tokio_postgres::Row;

use super::StoreError;

/// The closer meets such a row several times a second.
static LOG_LINES: LazyLock<DefaultDirectRateLimiter> = LazyLock::new(|| {
    DefaultDirectRateLimiter::direct(Quota::with_period(Duration::from_secs(10)).expect("the period is not zero"))
});

pub(super) type Read<T> = fn(&Row) -> Result<T, StoreError>;

pub(super) fn read_or_report<T>(row: &Row, read: Read<T>) -> Option<T> {
    let report = |error: &StoreError| {
        metrics::counter!("outcry_unreadable_rows_total").increment(1);
        if LOG_LINES.check().is_ok() {
            tracing::error!(id = row.try_get::<_, &str>("id").ok(), %error, "a row is passed over until it is mended");
        }
    };
    read(row).inspect_err(report).ok()
}

pub(super) fn readable<T>(rows: &[Row], read: Read<T>) -> Vec<T> {
    rows.iter().filter_map(|row| read_or_report(row, read)).collect()
}
