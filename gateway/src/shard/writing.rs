//! Turns what the flow says is due into one short slice of writes.

use std::{ops::Range, time::Instant};

use outcry_shared::wire::{Notice, Timestamp};

use super::{closing::Ending, socket, worker::Shard};
use crate::{
    flow::{Carried, ConnectionId, Due, Millis, Write},
    frames::Frames,
    hub::Newest,
};

/// A slice ends at whichever comes first. Then new states are taken in, and urgent ones go ahead.
pub const WRITES_PER_SLICE: usize = 64;
const BYTES_PER_SLICE: usize = 256 * 1024;

/// Scratch space that every slice reuses.
#[derive(Default)]
pub struct Slice {
    bytes: Vec<u8>,
    scratch: Vec<u8>,
    writes: Vec<(ConnectionId, Range<usize>)>,
    carried: Vec<Carried>,
}

/// What a slice adds to the metrics. A histogram sample for every write would cost a good part of the write.
#[derive(Default)]
struct Tally {
    versions_skipped: u64,
    oldest_price: Option<Instant>,
    oldest_extension: Option<Instant>,
}

impl Tally {
    fn add(&mut self, carried: Carried, newest: &Newest) {
        if let Carried::Change { urgent, versions_skipped, .. } = carried {
            self.versions_skipped += versions_skipped;
            let (oldest, arrived) = match urgent {
                true => (&mut self.oldest_extension, newest.urgent_arrived),
                false => (&mut self.oldest_price, newest.arrived),
            };
            *oldest = Some(oldest.map_or(arrived, |oldest| oldest.min(arrived)));
        }
    }
}

impl Shard {
    /// Says whether more may be due straight away.
    pub(super) fn write_slice(&mut self) -> bool {
        let now = self.now();
        let mut slice = std::mem::take(&mut self.slice);
        let (mut tally, mut heartbeat) = (Tally::default(), None);
        let mut more = true;
        while more && slice.writes.len() < WRITES_PER_SLICE && slice.bytes.len() < BYTES_PER_SLICE {
            match self.flow.poll_write(now, &mut slice.carried) {
                Some(Due::Write(write)) => self.compose(write, &mut slice, &mut tally, &mut heartbeat),
                Some(Due::Stalled(id)) => self.close(id, Ending::Stalled),
                None => more = false,
            }
        }
        if !slice.writes.is_empty() {
            self.send(&slice, now);
            self.record(&slice, &tally);
        }
        slice.writes.clear();
        slice.bytes.clear();
        slice.bytes.shrink_to(2 * BYTES_PER_SLICE);
        slice.scratch.clear();
        slice.scratch.shrink_to(BYTES_PER_SLICE);
        self.slice = slice;
        more
    }

    fn compose(&mut self, write: Write, slice: &mut Slice, tally: &mut Tally, heartbeat: &mut Option<Frames>) {
        let Slice { bytes, scratch, writes, carried } = slice;
        let (socket, start) = (&mut self.sockets[write.connection], bytes.len());
        let transport = socket.transport;
        socket.compose(bytes, scratch, |messages| {
            for carried in carried.iter() {
                let newest = self.following.newest(carried.topic());
                messages.extend_from_slice(newest.frames.on(transport));
                tally.add(*carried, newest);
            }
            // After the states, so that `live` vouches for what the client already holds.
            if write.heartbeat {
                let notice = || Notice::Heartbeat { server_time: Timestamp::now(), live: self.flow.is_live() };
                messages.extend_from_slice(heartbeat.get_or_insert_with(|| Frames::notice(&notice())).on(transport));
            }
            if let Some(until) = self.drain_until.filter(|_| write.reconnect) {
                let left_ms = until.saturating_duration_since(Instant::now()).as_millis() as u64;
                let notice = Notice::Reconnect { after_ms: rand::random_range(0..=left_ms) };
                messages.extend_from_slice(Frames::notice(&notice).on(transport));
            }
        });
        writes.push((write.connection, start..bytes.len()));
    }

    fn send(&mut self, slice: &Slice, now: Millis) {
        let mut sent_ahead = [0; WRITES_PER_SLICE];
        if let Some(ring) = self.ring.as_mut().filter(|_| slice.writes.len() > 1) {
            let writes =
                slice.writes.iter().map(|(id, range)| (&self.sockets[*id].stream, &slice.bytes[range.clone()]));
            if let Err(error) = ring.send(writes, &mut sent_ahead) {
                tracing::warn!(%error, "io_uring has failed, so this shard writes with send() from now on");
                self.ring = None;
            }
        }
        // Whatever the ring did not send goes the plain way, which also meets any error that the ring met.
        for ((id, range), sent_ahead) in slice.writes.iter().zip(sent_ahead) {
            let bytes = &slice.bytes[range.start + sent_ahead..range.end];
            match socket::send(&self.sockets[*id].stream, bytes) {
                Ok(sent) if sent == bytes.len() => {}
                Ok(sent) => {
                    self.sockets[*id].keep_unsent(&bytes[sent..]);
                    self.flow.handle_blocked(*id, now);
                    self.hub.stats.slow_readers.increment(1);
                }
                Err(_) => self.close(*id, Ending::Gone),
            }
        }
    }

    fn record(&self, slice: &Slice, tally: &Tally) {
        let stats = &self.hub.stats;
        stats.count_writes(slice.writes.len());
        stats.written_bytes.increment(slice.bytes.len() as u64);
        stats.coalesced.increment(tally.versions_skipped);
        for (lag, oldest) in [(&stats.price_lag, tally.oldest_price), (&stats.extension_lag, tally.oldest_extension)] {
            if let Some(arrived) = oldest {
                lag.record(arrived.elapsed());
            }
        }
    }

    /// A blocked socket has room again.
    pub(super) fn resume(&mut self, id: ConnectionId) {
        match self.sockets[id].flush() {
            Ok(_) if !self.sockets[id].has_unsent() => {
                self.flow.handle_unblocked(id);
                self.hub.stats.slow_readers.decrement(1);
            }
            Ok(0) => {}
            Ok(_) => self.flow.handle_blocked(id, self.now()),
            Err(_) => self.close(id, Ending::Gone),
        }
    }
}
