use outcry_shared::wire::compact_json;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value, value::RawValue};

const MAX_BYTES: usize = 8 * 1024;

/// The site's own JSON, as it was written less white space, so that no number is rounded and no field moves.
#[derive(Clone, Serialize)]
pub struct Metadata(Box<RawValue>);

impl Metadata {
    pub fn from_stored(json: String) -> serde_json::Result<Self> {
        RawValue::from_string(json).map(Self)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    fn value(&self) -> serde_json::Result<Value> {
        serde_json::from_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let compact = compact_json(Box::<RawValue>::deserialize(deserializer)?.get());
        if compact.len() > MAX_BYTES {
            return Err(D::Error::custom("it may take at most 8,192 bytes as compact JSON"));
        }
        let metadata = Self::from_stored(compact).map_err(D::Error::custom)?;
        // What a parser refuses, such as endless nesting or half a character, would spoil every list that held it.
        metadata.value().map_err(D::Error::custom)?;
        Ok(metadata)
    }
}

/// A list that is sent again may have its fields in another order.
impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.value().ok() == other.value().ok()
    }
}

impl Eq for Metadata {}
