//! Reads the little that the gateway needs from an event, and leaves the rest as its publisher wrote it.

use outcry_shared::wire::{Id, Item, Kind, MAX_EVENT_BYTES, Timestamp, compact_json};
use serde::{Deserialize, de::DeserializeOwned};

/// The largest version that a JavaScript client can tell from its neighbours.
const MAX_VERSION: u64 = (1 << 53) - 1;

#[derive(Debug, Deserialize)]
pub struct Head {
    #[serde(rename = "type")]
    kind: Kind,
    id: Id,
    pub version: u64,
    pub status: String,
    pub ends_at: Timestamp,
}

impl Head {
    pub fn item(&self) -> Item {
        Item { kind: self.kind, id: self.id.clone() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadEvent {
    #[error("it has {0} bytes, and the limit is {MAX_EVENT_BYTES}")]
    Oversized(usize),
    #[error("{0}")]
    Malformed(String),
}

impl BadEvent {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Oversized(_) => "oversized",
            Self::Malformed(_) => "malformed",
        }
    }
}

/// Gives a state's head and its compact JSON.
pub fn read_state(bytes: &[u8]) -> Result<(Head, Vec<u8>), BadEvent> {
    let (head, json): (Head, _) = read(bytes)?;
    if !(1..=MAX_VERSION).contains(&head.version) {
        return Err(BadEvent::Malformed(format!("`version` must be from 1 to {MAX_VERSION}")));
    }
    Ok((head, json))
}

/// Gives a private event's compact JSON.
pub fn read_private(bytes: &[u8]) -> Result<Vec<u8>, BadEvent> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        _type: String,
    }
    Ok(read::<Typed>(bytes)?.1)
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, Vec<u8>), BadEvent> {
    if bytes.len() > MAX_EVENT_BYTES {
        return Err(BadEvent::Oversized(bytes.len()));
    }
    // serde does not check the UTF-8 of fields that it skips, and a browser drops a socket that sends any bad.
    let text = str::from_utf8(bytes).map_err(|_| BadEvent::Malformed("it is not UTF-8".to_owned()))?;
    if !text.trim_ascii_start().starts_with('{') {
        return Err(BadEvent::Malformed("it is not a JSON object".to_owned()));
    }
    let head = serde_json::from_str(text).map_err(|error| BadEvent::Malformed(error.to_string()))?;
    Ok((head, compact_json(text).into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = r#""type":"auction","id":"a","version":3,"status":"open","ends_at":"2030-01-01T00:00:00Z""#;

    #[test]
    fn the_rest_of_a_state_is_relayed_exactly_but_for_white_space() {
        let event =
            format!("\r\n{{ {HEAD},\r\n\t\"z\" : \"a \\\" b\\\\\" , \"n\": [ 1.10, 12345678901234567890123 ] }}\n");
        let (head, json) = read_state(event.as_bytes()).unwrap();
        assert_eq!((head.version, head.item().to_string()), (3, "auction a".to_owned()));
        let expected = format!(r#"{{{HEAD},"z":"a \" b\\","n":[1.10,12345678901234567890123]}}"#);
        assert_eq!(String::from_utf8(json).unwrap(), expected);
    }

    #[test]
    fn a_bad_state_is_refused_by_cause() {
        for (event, cause) in [
            (format!("{{{}}}", HEAD.replace("\"version\":3", "\"version\":0")).into_bytes(), "`version` must be"),
            (format!("{{{}}}", HEAD.replace("\"version\":3,", "")).into_bytes(), "missing field `version`"),
            (format!("{{{}}}", HEAD.replace(":00Z", ":00")).into_bytes(), "no offset"),
            (format!("{{{HEAD},\"x\":\"line\nbreak\"}}").into_bytes(), "control character"),
            (format!("{{{HEAD},\"x\":\"{}\"}}", "y".repeat(MAX_EVENT_BYTES)).into_bytes(), "the limit is"),
            ([format!("{{{HEAD},\"x\":\"").as_bytes(), b"\xff\"}"].concat(), "not UTF-8"),
            (br#"["auction","a",3,"open","2030-01-01T00:00:00Z"]"#.to_vec(), "not a JSON object"),
        ] {
            let error = read_state(&event).unwrap_err().to_string();
            assert!(error.contains(cause), "{cause}: {error}");
        }
    }
}
