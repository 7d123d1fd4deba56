//! One watcher: its connection, and what it makes of the bytes that arrive.

use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

use super::decode::{Decoder, Event};
use super::dial::{request, write_frame};
use super::dialect::Scanner;
use super::link::Link;
use super::screen::Screen;
use super::tally::Tally;
use super::{CrowdPlan, Transport};
use crate::measure::clock::{self, Micros};
use crate::measure::sightings::Step;

/// What a watcher is doing, and so what its timer means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Connects when the timer is due.
    Away,
    /// Gives up when the timer is due.
    Joining,
    /// A poller polls and a slow reader reads when the timer is due.
    Watching,
    /// Waits for a poll's answer, and gives up when the timer is due.
    Polling,
    /// Told to reconnect, and does when the timer is due.
    Moving,
}

pub struct Watcher {
    pub group: usize,
    pub screen: Screen,
    pub phase: Phase,
    pub timer: Option<Micros>,
    /// When the join or the poll under way was due.
    pub planned: Micros,
    pub failed_joins: u8,
    /// When the storm began that this watcher has not yet come back from.
    pub storm: Option<Micros>,
    pub link: Option<Link>,
    decoder: Decoder,
    opened: bool,
    etag: Option<Box<str>>,
}

/// What a read brought, beside states.
#[derive(Default)]
pub struct News {
    pub answered: bool,
    pub reconnect_after_ms: Option<u64>,
}

/// What all the watchers of a worker share.
pub struct Surroundings {
    pub plan: CrowdPlan,
    pub scanner: Scanner,
    pub tally: Tally,
    pub buffer: Box<[u8]>,
}

impl Watcher {
    pub fn new(group: usize, lots: &[u32], planned: Micros) -> Self {
        Self {
            group,
            screen: Screen::new(lots),
            phase: Phase::Away,
            timer: None,
            planned,
            failed_joins: 0,
            storm: None,
            link: None,
            decoder: Decoder::default(),
            opened: false,
            etag: None,
        }
    }

    pub fn disconnect(&mut self) {
        (self.link, self.decoder, self.opened) = (None, Decoder::default(), false);
    }

    /// Asks for a stream, or polls. A watcher that is joining asks for every state, whatever it holds.
    pub fn ask(&mut self, plan: &CrowdPlan) -> anyhow::Result<()> {
        self.screen.start_over();
        let etag = self.etag.as_deref().filter(|_| self.phase == Phase::Polling);
        let head = request(plan, plan.groups[self.group].transport, &self.screen.ids(&plan.id_prefix), etag);
        let Some(link) = &mut self.link else { return Ok(()) };
        link.send(head.as_bytes())?;
        Ok(link.flush()?)
    }

    pub fn has_joined(&self, plan: &CrowdPlan) -> bool {
        self.opened && (self.screen.has_every_state() || !plan.dialect.sends_snapshots)
    }

    /// Reads what has arrived and answers what needs it. `news` is filled in even if the connection then fails.
    pub fn read(&mut self, around: &mut Surroundings, closing: bool, news: &mut News) -> anyhow::Result<()> {
        let Self { link: Some(link), decoder, screen, opened, etag, group, .. } = self else { return Ok(()) };
        let Surroundings { plan, scanner, tally, buffer } = around;
        let transport = plan.groups[*group].transport;
        let text = |message: &str| Frame::message(message.to_owned(), OpCode::Data(Data::Text), true);
        let mut replies = Vec::new();
        link.receive(buffer, closing, |bytes| {
            let (at, mut updates) = (clock::now(), 0);
            let outcome = decoder.feed(transport, bytes, &mut |event| match event {
                Event::Message(message) => {
                    let before = updates;
                    for (lot, to) in scanner.states(message) {
                        updates += 1;
                        if let Some(from) = screen.show(lot, to, at) {
                            tally.sightings.saw(Step { group: *group, lot, from, to }, at);
                        }
                    }
                    if let Some(reply) = plan.dialect.reply_to(message) {
                        write_frame(text(reply), &mut replies);
                    } else if updates == before {
                        news.reconnect_after_ms = scanner.reconnect_after_ms(message).or(news.reconnect_after_ms);
                    }
                }
                Event::Opened(tag) => {
                    *opened = true;
                    *etag = tag.map(|tag| String::from_utf8_lossy(tag).into());
                    if transport == Transport::WebSocket {
                        let ids = screen.ids(&plan.id_prefix);
                        plan.dialect.opening_messages(&ids).for_each(|it| write_frame(text(&it), &mut replies));
                    }
                }
                Event::Ping(payload) => write_frame(Frame::pong(payload.to_vec()), &mut replies),
                Event::Answered => news.answered = true,
            });
            tally.received(updates, bytes.len(), at);
            outcome
        })?;
        if !replies.is_empty() {
            link.send(&replies)?;
        }
        Ok(link.flush()?)
    }
}
