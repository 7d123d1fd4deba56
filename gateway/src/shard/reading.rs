//! What clients send: subscriptions, tokens and pings.

use std::collections::BTreeSet;

use outcry_shared::wire::{ClientMessage, ErrorCode, Id, Item, Kind, MAX_IDS_PER_CONNECTION, Notice, Timestamp};

use super::{closing::Ending, inbound::Received, worker::Shard};
use crate::{flow::ConnectionId, frames::Transport};

const READS_PER_PASS: usize = 64;

/// Each id may cost a Redis subscription, so this many in a `subscribe` count as one more frame.
const IDS_PER_FRAME_CHARGED: usize = 25;

/// Each TLS record is decrypted apart, so this many in one read count as one more frame.
const RECORDS_PER_FRAME_CHARGED: usize = 16;

/// serde quotes an unknown `type` whole.
const MAX_DETAIL_CHARS: usize = 300;

impl Shard {
    /// Reads once from each of the first sockets in line. One that had bytes goes to the back, as it may have more.
    pub(super) fn read_some(&mut self) {
        let mut buffer = std::mem::take(&mut self.read_buffer);
        for _ in 0..READS_PER_PASS.min(self.readable.len()) {
            let Some(id) = self.readable.pop_front() else { break };
            let Some(socket) = self.sockets.get_mut(id) else { continue };
            match socket.receive(&mut buffer) {
                Ok(Some(bytes)) => {
                    self.readable.push_back(id);
                    self.handle_wire(id, bytes);
                }
                Ok(None) => socket.readable = false,
                Err(_) => self.close(id, Ending::Gone),
            }
        }
        self.read_buffer = buffer;
    }

    fn handle_wire(&mut self, id: ConnectionId, wire: &[u8]) {
        let Some(session) = self.sockets[id].tls() else { return self.handle_bytes(id, wire) };
        let mut bytes = Vec::new();
        let records = session.open(wire, &mut bytes);
        if !bytes.is_empty() {
            self.handle_bytes(id, &bytes);
        }
        if self.sockets.get_mut(id).is_some()
            && let Err(ending) =
                records.map_err(Ending::Tls).and_then(|records| self.charge(id, records / RECORDS_PER_FRAME_CHARGED))
        {
            self.close(id, ending);
        }
    }

    pub(super) fn handle_bytes(&mut self, id: ConnectionId, bytes: &[u8]) {
        let handled = match self.sockets[id].transport {
            Transport::WebSocket => self.handle_frames(id, bytes),
            Transport::Sse => self.charge(id, 1),
        };
        if let Err(ending) = handled {
            self.close(id, ending);
        }
    }

    fn handle_frames(&mut self, id: ConnectionId, bytes: &[u8]) -> Result<(), Ending> {
        let mut inbound = self.sockets[id].take_inbound();
        inbound.push(bytes);
        while let Some(received) = inbound.next(self.settings.max_message_bytes)? {
            self.charge(id, 1)?;
            match received {
                #[cfg(test)]
                Received::Text(_) | Received::Binary(_) if self.settings.echo => self.echo(id, &received),
                Received::Text(text) => self.handle_message(id, &text)?,
                Received::Binary(_) => self.refuse(id, ErrorCode::InvalidMessage, "send JSON in a text frame", None),
                Received::Ping(pong) => self.send_notice(id, &pong),
                Received::Nothing => {}
            }
            // An answer may have been one too many for a client that does not read.
            self.sockets.get_mut(id).ok_or(Ending::TooSlow)?;
        }
        self.sockets[id].keep_inbound(inbound);
        Ok(())
    }

    fn charge(&mut self, id: ConnectionId, frames: usize) -> Result<(), Ending> {
        let now = self.now();
        self.sockets[id].allowance.spend(frames as u32, now).then_some(()).ok_or(Ending::TooFast)
    }

    fn handle_message(&mut self, id: ConnectionId, text: &str) -> Result<(), Ending> {
        match serde_json::from_str(text) {
            Ok(ClientMessage::Subscribe { auctions, sales }) if auctions.is_empty() && sales.is_empty() => {
                // Unless the lists are there and empty, a field's name is misspelt, and silence would hide that.
                if !Kind::ALL.iter().any(|kind| text.contains(&format!("\"{}\"", kind.plural()))) {
                    self.refuse(
                        id,
                        ErrorCode::InvalidMessage,
                        "`subscribe` needs a list in `auctions` or `sales`",
                        None,
                    );
                }
            }
            Ok(ClientMessage::Subscribe { auctions, sales }) => self.subscribe(id, items(auctions, sales))?,
            Ok(ClientMessage::Unsubscribe { auctions, sales }) => {
                for item in items(auctions, sales) {
                    if let Some(topic) = self.following.id(&self.hub.names.item(&item))
                        && self.flow.unfollow(id, topic)
                    {
                        self.following.release(&mut self.flow, topic);
                    }
                }
            }
            Ok(ClientMessage::Auth { token }) => self.identities.check(id, token),
            Ok(ClientMessage::Ping) => {
                let live = self.flow.tell_live(id);
                self.tell((id, Notice::Heartbeat { server_time: Timestamp::now(), live }));
            }
            Err(error) => {
                let detail: String = error.to_string().chars().take(MAX_DETAIL_CHARS).collect();
                self.refuse(id, ErrorCode::InvalidMessage, &detail, None);
            }
        }
        Ok(())
    }

    /// A message that would pass the connection's limit changes nothing.
    fn subscribe(&mut self, id: ConnectionId, mut items: Vec<Item>) -> Result<(), Ending> {
        self.charge(id, items.len() / IDS_PER_FRAME_CHARGED)?;
        let followed =
            |item: &Item| self.following.id(&self.hub.names.item(item)).is_some_and(|it| self.flow.follows(id, it));
        items.retain(|item| !followed(item));
        let total = self.flow.follow_count(id) + items.len();
        if total > MAX_IDS_PER_CONNECTION {
            crate::stats::refusal("ids");
            let detail = format!("that would make {total} ids, and a connection may follow {MAX_IDS_PER_CONNECTION}");
            self.refuse(id, ErrorCode::TooManyIds, &detail, None);
            return Ok(());
        }
        for item in items {
            let client = self.sockets.get_mut(id).ok_or(Ending::TooSlow)?.seat.address();
            match self.hub.lease_item(item.clone(), client) {
                Ok(lease) => self.follow(id, lease),
                Err(refusal) => self.refuse(id, ErrorCode::TooManyIds, &refusal.to_string(), Some(item.id)),
            }
        }
        Ok(())
    }

    pub(super) fn refuse(&mut self, connection: ConnectionId, code: ErrorCode, detail: &str, id: Option<Id>) {
        self.tell((connection, Notice::Error { code, detail: detail.to_owned(), id }));
    }
}

/// Each item once, in the order given.
fn items(auctions: Vec<Id>, sales: Vec<Id>) -> Vec<Item> {
    let of = |kind, ids: Vec<Id>| ids.into_iter().map(move |id| Item { kind, id });
    let mut seen = BTreeSet::new();
    of(Kind::Auction, auctions).chain(of(Kind::Sale, sales)).filter(|item| seen.insert(item.clone())).collect()
}
