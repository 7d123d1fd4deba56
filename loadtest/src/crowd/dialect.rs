//! How a watcher asks for its lots and finds versions in what comes back: all that the crowd knows of a server.

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::Transport;

/// In a path, `{ids}` stands for the watcher's ids, joined by commas.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dialect {
    pub websocket_path: String,
    pub sse_path: String,
    pub poll_path: String,
    /// A message to send once the WebSocket is open.
    pub greeting: Option<String>,
    /// A message to send for each lot, in which `{id}` stands for the lot's id.
    pub subscribe: Option<String>,
    /// A message that starts with the first text is answered with the second.
    pub keep_alive: Option<(String, String)>,
    /// Whether a state comes inside a JSON string, with its quotes escaped.
    pub quotes_states: bool,
    /// Whether the server sends each lot's state on joining. If so, a watcher has joined only once it has them all.
    pub sends_snapshots: bool,
}

impl Dialect {
    pub fn outcry() -> Self {
        Self {
            websocket_path: "/v1/ws?auctions={ids}".to_owned(),
            sse_path: "/v1/sse?auctions={ids}".to_owned(),
            poll_path: "/v1/poll?auctions={ids}".to_owned(),
            greeting: None,
            subscribe: None,
            keep_alive: None,
            quotes_states: false,
            sends_snapshots: true,
        }
    }

    pub(super) fn path(&self, transport: Transport, ids: &[String]) -> String {
        let template = match transport {
            Transport::WebSocket => &self.websocket_path,
            Transport::Sse => &self.sse_path,
            Transport::Poll { .. } => &self.poll_path,
        };
        template.replace("{ids}", &ids.join(","))
    }

    pub(super) fn opening_messages(&self, ids: &[String]) -> impl Iterator<Item = String> {
        let subscriptions = self.subscribe.iter().flat_map(|text| ids.iter().map(|id| text.replace("{id}", id)));
        self.greeting.clone().into_iter().chain(subscriptions)
    }

    pub(super) fn reply_to(&self, message: &[u8]) -> Option<&str> {
        self.keep_alive.as_ref().filter(|(ping, _)| message.starts_with(ping.as_bytes())).map(|(_, pong)| &**pong)
    }
}

/// Finds states in compact JSON without parsing it, which would cost more than the read.
/// A state's `id` comes before its `version`, and a message may hold several states in any wrapping.
pub(super) struct Scanner {
    id: Finder<'static>,
    version: Finder<'static>,
    reconnect: Finder<'static>,
}

impl Scanner {
    pub fn new(id_prefix: &str, quotes_states: bool) -> Self {
        let in_state =
            |label: &str| Finder::new(&label.replace('"', if quotes_states { "\\\"" } else { "\"" })).into_owned();
        Self {
            id: in_state(&format!(r#""id":"{id_prefix}"#)),
            version: in_state(r#""version":"#),
            reconnect: Finder::new(r#""type":"reconnect","after_ms":"#),
        }
    }

    /// Each state's lot and version.
    pub fn states(&self, mut message: &[u8]) -> impl Iterator<Item = (u32, u64)> {
        std::iter::from_fn(move || {
            let lot = number_after(&self.id, &mut message)?.try_into().ok()?;
            Some((lot, number_after(&self.version, &mut message)?))
        })
    }

    /// The delay that a draining gateway asks for.
    pub fn reconnect_after_ms(&self, mut message: &[u8]) -> Option<u64> {
        number_after(&self.reconnect, &mut message)
    }
}

fn number_after(label: &Finder<'_>, text: &mut &[u8]) -> Option<u64> {
    *text = &text[label.find(text)? + label.needle().len()..];
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&text[..digits]).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_state_and_nothing_in_a_notice() {
        let scanner = Scanner::new("run-", false);
        let states = |text: &str| scanner.states(text.as_bytes()).collect::<Vec<_>>();
        let poll = r#"{"items":[{"id":"run-7","version":12},{"id":"run-10","status":"open","version":3}]}"#;
        assert_eq!(states(poll), [(7, 12), (10, 3)]);
        assert_eq!(states(r#"{"type":"error","code":"unknown_id","id":"run-7"}"#), []);
        let quoted = serde_json::json!({ "data": poll }).to_string();
        assert_eq!(Scanner::new("run-", true).states(quoted.as_bytes()).collect::<Vec<_>>(), [(7, 12), (10, 3)]);
        let notice = serde_json::to_vec(&outcry_shared::wire::Notice::Reconnect { after_ms: 250 }).unwrap();
        assert_eq!(scanner.reconnect_after_ms(&notice), Some(250));
    }
}
