//! A shard's loop, and a connection's way in and out of it.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use outcry_shared::{
    service::http::BareSocket,
    wire::{ErrorCode, Notice, Timestamp},
};

use super::{
    Arrival, Order, Settings,
    allowance::Allowance,
    closing::{Closing, Ending},
    following::Following,
    identities::{Identities, Told},
    linux,
    poller::{Poller, Readiness},
    socket::{Extra, Socket, Sockets},
    writing::Slice,
};
use crate::{
    flow::{ConnectionId, Flow, Millis, TopicId},
    frames::{Frames, Transport},
    hub::{Hub, Inbox, Lease, Word},
};

/// How much of each kind one pass of the loop takes on, so that none holds up the writes for long.
const WORDS_PER_PASS: usize = 256;
const ORDERS_PER_PASS: usize = 32;

const READ_BUFFER_BYTES: usize = 16 * 1024;

/// A bare `EventSource` reconnects after a pause drawn from these, so that a crowd does not return as one.
const SSE_RETRY_MS: std::ops::Range<u32> = 1_000..5_000;

pub(super) struct Shard {
    index: usize,
    pub hub: Arc<Hub>,
    pub settings: Settings,
    started: Instant,
    poller: Poller,
    pub flow: Flow,
    pub sockets: Sockets,
    pub following: Following,
    pub identities: Identities,
    closing: Closing,
    pub readable: VecDeque<ConnectionId>,
    pub read_buffer: Vec<u8>,
    pub slice: Slice,
    pub ring: Option<linux::Ring>,
    pub drain_until: Option<Instant>,
}

impl Shard {
    pub fn new(index: usize, hub: Arc<Hub>, settings: Settings, capacity: usize) -> std::io::Result<Self> {
        let mut flow = Flow::new(settings.timing);
        flow.reserve(capacity);
        Ok(Self {
            index,
            hub,
            started: Instant::now(),
            poller: Poller::new()?,
            flow,
            sockets: Sockets::with_capacity(capacity),
            following: Following::new(index),
            identities: Identities::new(index, settings.verifier.clone()),
            closing: Closing::default(),
            readable: VecDeque::new(),
            read_buffer: vec![0; READ_BUFFER_BYTES],
            slice: Slice::default(),
            ring: settings.io_uring.then(linux::Ring::new).flatten(),
            drain_until: None,
            settings,
        })
    }

    pub fn now(&self) -> Millis {
        self.started.elapsed().as_millis() as Millis
    }

    pub async fn run(mut self, orders: Arc<Inbox<Order>>) {
        let hub = self.hub.clone();
        loop {
            // Before any private event is passed on.
            while let Some(told) = self.identities.next_expired(Timestamp::now()) {
                self.tell(told);
            }
            hub.inbox(self.index).take(WORDS_PER_PASS).into_iter().for_each(|word| self.handle_word(word));
            for order in orders.take(ORDERS_PER_PASS) {
                match order {
                    Order::Adopt(arrival) => self.adopt(*arrival),
                    Order::Drain(until) => {
                        self.drain_until = Some(until);
                        self.flow.handle_drain();
                    }
                    Order::Stop => return self.sockets.ids().for_each(|id| self.close(id, Ending::Shutdown)),
                }
            }
            while let Some(checked) = self.identities.next_checked(&hub).now_or_never() {
                checked.into_iter().for_each(|told| self.tell(told));
            }
            self.handle_socket_events();
            self.read_some();
            self.closing.check(self.now(), &mut self.read_buffer);
            let more_to_write = self.write_slice();

            if more_to_write || !self.readable.is_empty() || hub.inbox(self.index).len() + orders.len() > 0 {
                // The feed gets its turn here, so an extension waits for one slice at most.
                tokio::task::yield_now().await;
                continue;
            }
            let wake_at = self.closing.poll_timeout().unwrap_or(Millis::MAX).min(self.flow.poll_timeout());
            tokio::select! {
                biased;
                () = self.poller.has_events() => {}
                () = hub.inbox(self.index).filled() => {}
                () = orders.filled() => {}
                checked = self.identities.next_checked(&hub) => checked.into_iter().for_each(|told| self.tell(told)),
                () = tokio::time::sleep_until((self.started + Duration::from_millis(wake_at)).into()) => {}
            }
        }
    }

    fn handle_word(&mut self, word: Word) {
        match word {
            Word::Changed(topic) if topic.item.is_some() => {
                if let Some(topic) = self.following.handle_change(&mut self.flow, &topic) {
                    self.refuse_if_turned_away(topic);
                }
            }
            Word::Changed(topic) => self.identities.handle_subscribed(&topic).into_iter().for_each(|it| self.tell(it)),
            Word::Private(topic, frames) => {
                for id in self.identities.connections_of(&topic) {
                    self.send_notice(id, frames.on(self.sockets[id].transport));
                }
            }
            Word::Live(live) => self.flow.handle_live(live),
        }
    }

    fn handle_socket_events(&mut self) {
        for Readiness { id, readable, writable } in self.poller.take_events() {
            let Some(socket) = self.sockets.get_mut(id) else { continue };
            if readable && !std::mem::replace(&mut socket.readable, true) {
                self.readable.push_back(id);
            }
            if writable && self.flow.is_blocked(id) {
                self.resume(id);
            }
        }
    }

    fn adopt(&mut self, arrival: Arrival) {
        let Arrival { socket, transport, seat, topics, token } = arrival;
        let BareSocket { stream, tls, unsent, head, unread, permit } = socket;
        let now = self.now();
        let id = self.flow.open(now);
        linux::tune(&stream, Duration::from_millis(self.settings.timing.stall_ms.into()));
        let registered = self.poller.add(&stream, id);

        let (allowance, extra) = (Allowance::new(now), Some(Extra::new(tls, unsent)));
        let mut socket = Socket { stream, transport, allowance, readable: false, extra, seat, _permit: permit };
        socket.queue(&head);
        self.greet(&mut socket);
        self.sockets.insert(id, socket);
        self.hub.stats.connections(transport).increment(1);
        if let Some(token) = token {
            self.identities.check(id, token);
        }
        topics.into_iter().for_each(|lease| self.follow(id, lease));
        if registered.is_err() {
            self.close(id, Ending::Gone);
        } else if !unread.is_empty() && self.sockets.get_mut(id).is_some() {
            self.handle_bytes(id, &unread);
        }
    }

    /// This may close the connection.
    pub fn follow(&mut self, id: ConnectionId, lease: Lease) {
        if self.sockets.get_mut(id).is_some() {
            let topic = self.following.follow(&mut self.flow, id, lease);
            self.refuse_if_turned_away(topic);
        }
    }

    fn refuse_if_turned_away(&mut self, topic: TopicId) {
        let Some((item, watchers)) = self.following.release_if_turned_away(&mut self.flow, topic) else { return };
        let detail = "that id is not known, and this gateway can wait for no more unknown ids";
        for id in watchers {
            self.refuse(id, ErrorCode::TooManyIds, detail, Some(item.clone()));
            // Connecting again is the only way in which SSE can ask again.
            if self.sockets.get_mut(id).is_some_and(|socket| socket.transport == Transport::Sse) {
                self.close(id, Ending::IdRefused);
            }
        }
    }

    fn greet(&self, socket: &mut Socket) {
        #[cfg(test)]
        if self.settings.echo {
            return;
        }
        if socket.transport == Transport::Sse {
            socket.queue(format!("retry: {}\n", rand::random_range(SSE_RETRY_MS)).as_bytes());
        }
        let heartbeat_ms = self.settings.timing.heartbeat_ms.into();
        let hello = Notice::Hello { server_time: Timestamp::now(), heartbeat_ms, live: self.flow.is_live() };
        socket.queue(Frames::notice(&hello).on(socket.transport));
    }

    pub fn tell(&mut self, (id, notice): Told) {
        if let Some(transport) = self.sockets.get_mut(id).map(|socket| socket.transport) {
            self.send_notice(id, Frames::notice(&notice).on(transport));
        }
    }

    /// This may close the connection.
    pub fn send_notice(&mut self, id: ConnectionId, bytes: &[u8]) {
        match self.sockets[id].queue_notice(bytes) {
            Ok(()) => self.flow.handle_notice(id),
            // Dropping a private event in silence would be worse: a client that reconnects rereads its standings.
            Err(_) => self.close(id, Ending::TooSlow),
        }
    }

    pub fn close(&mut self, id: ConnectionId, ending: Ending) {
        let Some(socket) = self.sockets.remove(id) else { return };
        if ending != Ending::Gone {
            // It may linger, and its id may go to another connection meanwhile.
            self.poller.remove(&socket.stream);
        }
        self.hub.stats.slow_readers.decrement(u8::from(self.flow.is_blocked(id)));
        self.hub.stats.connections(socket.transport).decrement(1);
        self.hub.stats.closed(ending.label());
        self.identities.forget(id);
        self.flow.close(id).for_each(|topic| self.following.release(&mut self.flow, topic));
        self.closing.begin(socket, ending, self.now());
    }
}
