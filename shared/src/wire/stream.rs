//! The messages of a WebSocket or SSE stream, apart from states.

use serde::{Deserialize, Serialize};

use super::{Id, Timestamp};

pub const MAX_IDS_PER_CONNECTION: usize = 200;

/// The largest state or private event that a gateway relays. Outcry's own states are about 200 bytes.
pub const MAX_EVENT_BYTES: usize = 16 * 1024;

/// What the gateway says for itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Notice {
    Hello {
        server_time: Timestamp,
        heartbeat_ms: u64,
        live: bool,
    },
    Heartbeat {
        server_time: Timestamp,
        live: bool,
    },
    Error {
        code: ErrorCode,
        detail: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<Id>,
    },
    Authenticated {
        expires_at: Timestamp,
    },
    Reconnect {
        after_ms: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    UnknownId,
    InvalidMessage,
    TooManyIds,
    InvalidToken,
    TokenExpired,
}

/// What the bid API tells one person, through their Redis channel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PrivateEvent {
    Standing { id: Id, version: u64, standing: Standing },
    Order { id: Id, version: u64, status: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Leading,
    Outbid,
    Won,
    Lost,
}

/// What a WebSocket client may send.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientMessage {
    Subscribe {
        #[serde(default)]
        auctions: Vec<Id>,
        #[serde(default)]
        sales: Vec<Id>,
    },
    Unsubscribe {
        #[serde(default)]
        auctions: Vec<Id>,
        #[serde(default)]
        sales: Vec<Id>,
    },
    Auth {
        token: String,
    },
    Ping,
}
