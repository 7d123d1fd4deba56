//! The names and shapes that outside programs rely on. Nothing here does I/O.

mod compact;
mod id;
mod money;
mod names;
mod state;
mod stream;
mod time;

pub use compact::compact_json;
pub use id::{Id, InvalidId};
pub use money::{Currency, Money};
pub use names::{Item, Kind, RedisNames};
pub use state::{AuctionState, AuctionStatus, Reserve, SaleState, SaleStatus};
pub use stream::{ClientMessage, ErrorCode, MAX_EVENT_BYTES, MAX_IDS_PER_CONNECTION, Notice, PrivateEvent, Standing};
pub use time::Timestamp;

/// Quotes the start of a caller's text for an error message, escaped so that it cannot forge a log line.
pub fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 70;
    match text.char_indices().nth(MAX_CHARS) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}
