//! A bound on the bytes of answers that wait for their readers.
//!
//! A large answer is handed to its connection a piece at a time, from a slot that can be emptied. So the memory of a
//! reader who has stalled can be taken back at once, whatever their socket does.

use std::{
    collections::BTreeMap,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::{Body, HttpBody},
    extract::State,
    http::{Method, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::http::problems::overloaded;

/// A smaller answer is not counted: a connection buffers as much in any case.
const PIECE_BYTES: usize = 64 * 1024;
const MAX_WAITING_BYTES: usize = 64 * 1024 * 1024;

/// An answer that has waited this long gives way to a new one.
const TIME_TO_READ: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Slots {
    /// Oldest first.
    answers: BTreeMap<u64, (Instant, Bytes)>,
    bytes: usize,
    last_number: u64,
}

impl Slots {
    /// The answer to a change is never refused, because the change has been made.
    fn admit(&mut self, answer: Bytes, may_refuse: bool, now: Instant) -> Option<u64> {
        while self.bytes + answer.len() > MAX_WAITING_BYTES
            && let Some((&oldest, (since, _))) = self.answers.first_key_value()
        {
            if may_refuse && now - *since < TIME_TO_READ {
                return None;
            }
            self.remove(oldest);
        }
        self.bytes += answer.len();
        self.last_number += 1;
        self.answers.insert(self.last_number, (now, answer));
        Some(self.last_number)
    }

    fn remove(&mut self, number: u64) {
        self.bytes -= self.answers.remove(&number).map_or(0, |(_, answer)| answer.len());
    }
}

struct Pieces {
    slots: Arc<Mutex<Slots>>,
    number: u64,
    sent: usize,
}

impl Iterator for Pieces {
    type Item = io::Result<Bytes>;

    fn next(&mut self) -> Option<Self::Item> {
        let slots = self.slots.lock();
        let Some((_, answer)) = slots.answers.get(&self.number) else {
            return Some(Err(io::Error::other("the answer was read too slowly")));
        };
        // A copy, since a slice would keep the whole answer alive in the connection's buffer.
        let piece = Bytes::copy_from_slice(answer[self.sent..].chunks(PIECE_BYTES).next()?);
        self.sent += piece.len();
        Some(Ok(piece))
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        self.slots.lock().remove(self.number);
    }
}

pub async fn bound(State(slots): State<Arc<Mutex<Slots>>>, method: Method, response: Response) -> Response {
    if response.body().size_hint().lower() <= PIECE_BYTES as u64 {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let answer = axum::body::to_bytes(body, usize::MAX).await.expect("a handler's answer is already in memory");
    head.headers.insert(header::CONTENT_LENGTH, answer.len().into());
    let Some(number) = slots.lock().admit(answer, method.is_safe(), Instant::now()) else {
        return overloaded("too many large answers are waiting to be read; try again, or ask for a smaller `limit`")
            .into_response();
    };
    Response::from_parts(head, Body::from_stream(futures::stream::iter(Pieces { slots, number, sent: 0 })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_answer_gives_way_to_a_change_at_once_and_to_a_read_after_its_time() {
        let (mut slots, start) = (Slots::default(), Instant::now());
        let half = Bytes::from(vec![0; MAX_WAITING_BYTES / 2]);
        let mut admit = |may_refuse, now| {
            slots.admit(half.clone(), may_refuse, now);
            assert!(slots.bytes <= MAX_WAITING_BYTES);
            slots.answers.keys().copied().collect::<Vec<_>>()
        };
        assert_eq!([admit(true, start), admit(true, start), admit(true, start)], [&[1][..], &[1, 2], &[1, 2]]);
        assert_eq!([admit(false, start), admit(true, start + TIME_TO_READ)], [[2, 3], [3, 4]]);
    }
}
