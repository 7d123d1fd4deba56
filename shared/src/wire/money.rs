use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::excerpt;

/// A count of a currency's minor unit, within the range that JavaScript holds exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, utoipa::ToSchema)]
#[schema(examples(14500))]
pub struct Money(i64);

impl Money {
    pub const MAX: Self = Self((1 << 53) - 1);

    pub const fn new(minor_units: i64) -> Option<Self> {
        if minor_units >= 1 && minor_units <= Self::MAX.0 { Some(Self(minor_units)) } else { None }
    }

    pub const fn get(self) -> i64 {
        self.0
    }

    /// The sum, or [`Money::MAX`] if that is less.
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0 + other.0).min(Self::MAX)
    }
}

/// Errors never quote the amount: it may be a secret maximum.
impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const RULE: &str = "money is a whole number of the currency's minor unit, from 1 to 9007199254740991";
        let cause = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Number(number) => match number.as_i64().and_then(Self::new) {
                Some(money) => return Ok(money),
                None if number.as_f64().is_some_and(|float| float > Self::MAX.0 as f64) => "is too large",
                None if number.is_f64() => "has a decimal point or an exponent",
                None => "is below 1",
            },
            serde_json::Value::String(_) => "is a string",
            _ => "is not a number",
        };
        Err(de::Error::custom(format_args!("{RULE}; this {cause}")))
    }
}

/// A three-letter ISO 4217 code, read in any letter case and written in capitals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, pattern = "^[A-Za-z]{3}$", examples("USD"))]
pub struct Currency([u8; 3]);

impl Currency {
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("a currency is ASCII")
    }
}

impl std::str::FromStr for Currency {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match <[u8; 3]>::try_from(text.trim().as_bytes()) {
            Ok(code) if code.iter().all(u8::is_ascii_alphabetic) => Ok(Self(code.map(|c| c.to_ascii_uppercase()))),
            _ => Err(format!("{} is not a currency: use a three-letter ISO 4217 code such as USD", excerpt(text))),
        }
    }
}

impl TryFrom<String> for Currency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Serialize for Currency {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_spans_one_to_the_largest_exact_javascript_integer() {
        assert_eq!(serde_json::from_str::<Money>("1").unwrap().get(), 1);
        assert_eq!(serde_json::from_str::<Money>("9007199254740991").unwrap(), Money::MAX);
        assert_eq!(Money::MAX.saturating_add(Money::MAX), Money::MAX);
    }

    #[test]
    fn bad_money_is_refused_by_cause() {
        for (json, cause) in [
            ("0", "below 1"),
            ("-5", "below 1"),
            ("12.5", "decimal point"),
            ("100.0", "decimal point"),
            ("9007199254740992", "too large"),
            ("99999999999999999999999", "too large"),
            ("\"100\"", "a string"),
            ("null", "not a number"),
        ] {
            let error = serde_json::from_str::<Money>(json).unwrap_err().to_string();
            assert!(error.contains(cause), "{json}: {error}");
        }
    }

    #[test]
    fn a_currency_is_three_letters_in_any_case() {
        assert_eq!("usd".parse::<Currency>().unwrap().as_str(), "USD");
        assert!("US$".parse::<Currency>().is_err());
        assert!("EURO".parse::<Currency>().is_err());
    }
}
