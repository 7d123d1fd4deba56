use std::{fmt, str::FromStr, sync::Arc};

use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};

use super::excerpt;

/// The id of an auction, a sale, a group or an order. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, pattern = "^[A-Za-z0-9_-]{1,64}$", examples("lot-7"))]
pub struct Id(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("{0} is not an id: use 1 to 64 letters, digits, `_` or `-`")]
pub struct InvalidId(String);

impl Id {
    /// A new id with 119 random bits.
    pub fn generate() -> Self {
        Self(Alphanumeric.sample_string(&mut rand::rng(), 20).into())
    }

    /// Reads `a,b,c` as people type it: spaces and empty entries are passed over.
    pub fn parse_list(list: &str) -> impl Iterator<Item = Result<Self, InvalidId>> {
        list.split(',').map(str::trim).filter(|id| !id.is_empty()).map(str::parse)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Id {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        if (1..=64).contains(&text.len()) && text.bytes().all(allowed) {
            Ok(Self(text.into()))
        } else {
            Err(InvalidId(excerpt(text)))
        }
    }
}

impl TryFrom<String> for Id {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_only_the_documented_alphabet_and_length() {
        for good in ["a", "Lot_7-b", &"x".repeat(64), Id::generate().as_str()] {
            assert_eq!(good.parse::<Id>().unwrap().as_str(), good);
        }
        for bad in ["", "a b", "a:b", "é", "a\n", &"x".repeat(65)] {
            assert!(bad.parse::<Id>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_list_may_have_spaces_and_stray_commas() {
        let ids: Vec<_> = Id::parse_list(" a, b,,c,").map(|id| id.unwrap().to_string()).collect();
        assert_eq!(ids, ["a", "b", "c"]);
    }
}
