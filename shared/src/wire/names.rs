use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Id;

/// What can be watched. It is a state's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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

    pub fn parse_item(&self, name: &str) -> Option<Item> {
        let (kind, id) = self.split(name)?;
        Some(Item { kind: Kind::ALL.into_iter().find(|known| known.as_str() == kind)?, id: id.parse().ok()? })
    }

    pub fn parse_user<'a>(&self, name: &'a str) -> Option<&'a str> {
        self.split(name).and_then(|(kind, subject)| (kind == "user").then_some(subject))
    }

    fn split<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.strip_prefix(&*self.prefix)?.strip_prefix(':')?.split_once(':')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back_and_a_subject_cannot_pose_as_an_item() {
        let names = RedisNames::new("eu:outcry");
        let item = Item { kind: Kind::Sale, id: "drop-1".parse().unwrap() };
        assert_eq!(names.item(&item), "eu:outcry:sale:drop-1");
        assert_eq!(names.parse_item("eu:outcry:sale:drop-1"), Some(item));
        assert_eq!(names.parse_user(&names.user("auction:a")), Some("auction:a"));
        assert_eq!(names.parse_item(&names.user("auction:a")), None);
    }
}
