use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Id;

/// What can be watched. It is a state's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Auction,
    Sale,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Auction, Self::Sale];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auction => "auction",
            Self::Sale => "sale",
        }
    }

    /// The name of a list of these in a query, a message or a route.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Auction => "auctions",
            Self::Sale => "sales",
        }
    }
}

/// One auction or sale.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item {
    pub kind: Kind,
    pub id: Id,
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.as_str(), self.id)
    }
}

/// The keys and channels of one installation.
#[derive(Clone, Debug)]
pub struct RedisNames {
    prefix: Arc<str>,
}

impl RedisNames {
    pub fn new(prefix: &str) -> Self {
        Self { prefix: prefix.into() }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Both the key that holds an item's newest state and the channel that announces it.
    pub fn item(&self, item: &Item) -> String {
        format!("{}:{}:{}", self.prefix, item.kind.as_str(), item.id)
    }

    /// The channel for one person's events.
    pub fn user(&self, subject: &str) -> String {
        format!("{}:user:{subject}", self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_begin_with_the_prefix_and_the_kind() {
        let names = RedisNames::new("eu:outcry");
        assert_eq!(names.item(&Item { kind: Kind::Sale, id: "drop-1".parse().unwrap() }), "eu:outcry:sale:drop-1");
        assert_eq!(names.user("auction:a"), "eu:outcry:user:auction:a");
    }
}
