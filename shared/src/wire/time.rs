use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
    time::Duration,
};

use chrono::{DateTime, Datelike, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

use super::excerpt;

/// An RFC 3339 time. It is read with any offset, kept to the millisecond and written in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, format = DateTime, examples("2030-01-02T10:00:00.000Z"))]
pub struct Timestamp(i64);

impl Timestamp {
    /// The last time that RFC 3339 can spell.
    pub const MAX: Self = Self(253_402_300_799_999);

    /// This machine's clock. Bids go by the database's.
    pub fn now() -> Self {
        Utc::now().into()
    }

    /// Clamped to the years 1970 to 9999.
    pub fn from_unix_ms(unix_ms: i64) -> Self {
        Self(unix_ms.clamp(0, Self::MAX.0))
    }

    pub const fn unix_ms(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).try_into().unwrap_or(0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self::from_unix_ms(self.0.saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self::from_unix_ms(self.0.saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl From<DateTime<Utc>> for Timestamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self::from_unix_ms(time.timestamp_millis())
    }
}

impl From<Timestamp> for DateTime<Utc> {
    fn from(time: Timestamp) -> Self {
        Self::from_timestamp_millis(time.0).expect("a timestamp is within chrono's range")
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // chrono's relaxed RFC 3339 also takes what people and databases write: a space for the T, `+0200`, `UTC`.
        let read = |text: &str| text.parse::<DateTime<Utc>>();
        let trimmed = text.trim();
        let cause = match read(trimmed).or_else(|_| DateTime::parse_from_str(trimmed, "%F %T%.f%#z").map(Into::into)) {
            Ok(time) if (1970..=9999).contains(&time.year()) => return Ok(time.into()),
            Ok(_) => "is outside the years 1970 to 9999",
            Err(_) if read(&format!("{trimmed}Z")).is_ok() => "has no offset: add Z for UTC, or one such as +01:00",
            Err(_) => "is not an RFC 3339 time such as 2030-01-02T10:00:00Z",
        };
        Err(format!("{} {cause}", excerpt(text)))
    }
}

impl TryFrom<String> for Timestamp {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&DateTime::<Utc>::from(*self).to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_reads_the_same() {
        for spelling in [
            "2027-01-02T10:00:00Z",
            "2027-01-02t10:00:00z",
            "2027-01-02T11:00:00+01:00",
            "2027-01-02T05:00:00-0500",
            "2027-01-02 10:00:00+00",
            "2027-01-02 10:00:00 UTC",
            " 2027-01-02T10:00:00.000999Z ",
        ] {
            assert_eq!(spelling.parse::<Timestamp>().unwrap().to_string(), "2027-01-02T10:00:00.000Z", "{spelling}");
        }
    }

    #[test]
    fn an_ambiguous_time_is_refused_by_cause() {
        for (text, cause) in [
            ("2027-01-02T10:00:00", "no offset"),
            ("2027-01-02 10:00:00.5", "no offset"),
            ("01/02/2027", "not an RFC 3339 time"),
            ("2027-02-30T10:00:00Z", "not an RFC 3339 time"),
            ("9999-12-31T23:59:59-01:00", "outside the years"),
        ] {
            let error = text.parse::<Timestamp>().unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
