//! Holds one subscription for each topic. A single task makes every change in turn, so none can race another.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use outcry_shared::service::redis::{RedisLink, Session};
use redis::RedisResult;
use tokio::{task::yield_now, time::sleep_until};

use super::sources::Sources;
use crate::hub::{Hub, Topic};

/// Commands in flight together. A batch takes about a millisecond, which is all that a new topic waits behind.
const BATCH: usize = 256;

/// Pub/sub can lose a message without a sign, so a key that has been silent this long is read again.
const REREAD_AFTER: Duration = Duration::from_secs(4);

const SURVEY_EVERY: Duration = Duration::from_secs(1);

/// A survey gives way to the shards after this many, which take about as long as a slice of writes.
const TOPICS_PER_TURN: usize = 4096;

pub struct Follower {
    hub: Arc<Hub>,
    sources: Arc<Sources>,
    link: RedisLink,
    next_survey: Instant,
    /// Every topic that has been taken from the hub's `wanted`, and so is subscribed or about to be.
    followed: Vec<Arc<Topic>>,
    to_reread: VecDeque<Arc<Topic>>,
}

impl Follower {
    pub fn new(hub: Arc<Hub>, sources: Arc<Sources>, link: RedisLink) -> Self {
        Self { hub, sources, link, next_survey: Instant::now(), followed: Vec::new(), to_reread: VecDeque::new() }
    }

    pub async fn run(mut self) {
        loop {
            let session = self.wait_for_redis().await;
            if let Err(error) = self.follow(&session).await {
                session.end(&error.to_string());
            }
            self.sources.set_redis(false);
            self.followed.iter().for_each(|topic| self.do_without_redis(topic));
        }
    }

    async fn wait_for_redis(&mut self) -> Session {
        loop {
            tokio::select! {
                biased;
                session = self.link.connected() => return session,
                () = sleep_until(self.next_survey.into()) => drop(self.survey().await),
                () = self.hub.wanted.filled() => {
                    self.take_wanted(None).await.iter().flatten().for_each(|topic| self.do_without_redis(topic));
                }
            }
        }
    }

    fn do_without_redis(&self, topic: &Arc<Topic>) {
        match topic.item {
            _ if topic.is_settled() => {}
            Some(_) => self.sources.ask_api(topic),
            None => self.hub.settle(topic),
        }
    }

    /// Returns when the session is over.
    async fn follow(&mut self, session: &Session) -> RedisResult<()> {
        for topics in self.followed.chunks(BATCH) {
            self.subscribe(session, topics).await?;
        }
        self.sources.set_redis(true);
        loop {
            let wanted = self.take_wanted(Some(session)).await?;
            self.subscribe(session, &wanted).await?;
            if Instant::now() >= self.next_survey {
                for gone in self.survey().await.chunks(BATCH) {
                    try_join_all(gone.iter().map(|topic| session.unsubscribe(&topic.name))).await?;
                }
            }
            let silent: Vec<_> = self.to_reread.drain(..BATCH.min(self.to_reread.len())).collect();
            self.read_keys(session, &silent).await?;
            if self.to_reread.is_empty() {
                tokio::select! {
                    biased;
                    () = session.ended() => return Ok(()),
                    () = self.hub.wanted.filled() => {}
                    () = sleep_until(self.next_survey.into()) => {}
                }
            }
        }
    }

    /// Takes new topics. Past the limit on unknown ids, only those whose keys Redis holds are followed.
    async fn take_wanted(&mut self, session: Option<&Session>) -> RedisResult<Vec<Arc<Topic>>> {
        let (mut wanted, unproven): (Vec<_>, Vec<_>) =
            self.hub.wanted.take(BATCH).into_iter().partition(|topic| self.hub.has_room_for(topic));
        let read = match session {
            Some(session) => self.read_keys(session, &unproven).await,
            None => Ok(()),
        };
        for topic in unproven {
            if topic.has_state() { wanted.push(topic) } else { self.hub.turn_away(&topic) }
        }
        self.followed.extend_from_slice(&wanted);
        read.map(|()| wanted)
    }

    /// Keys are read only once Redis has confirmed their channels, so no change can fall between the two.
    async fn subscribe(&self, session: &Session, topics: &[Arc<Topic>]) -> RedisResult<()> {
        try_join_all(topics.iter().map(|topic| session.subscribe(&topic.name))).await?;
        let (items, people): (Vec<_>, Vec<_>) = topics.iter().cloned().partition(|topic| topic.item.is_some());
        people.iter().for_each(|person| self.hub.settle(person));
        self.read_keys(session, &items).await?;
        items.iter().filter(|item| !item.is_settled()).for_each(|item| self.sources.not_in_redis(item));
        Ok(())
    }

    async fn read_keys(&self, session: &Session, items: &[Arc<Topic>]) -> RedisResult<()> {
        if items.is_empty() {
            return Ok(());
        }
        let asked = Instant::now();
        let keys: Vec<_> = items.iter().map(|item| &*item.name).collect();
        let states: Vec<Option<Vec<u8>>> = session.query(redis::cmd("MGET").arg(keys)).await?;
        self.hub.stats.read("redis", items.len());
        for (item, state) in items.iter().zip(states) {
            item.note_read(|reads| reads.redis = Some(asked));
            if let Some(state) = state {
                self.hub.handle_state(item, &state);
            }
        }
        Ok(())
    }

    /// Lists the silent items for a reread, and removes and gives the topics that nobody wants any more.
    async fn survey(&mut self) -> Vec<Arc<Topic>> {
        let now = Instant::now();
        self.next_survey = now + SURVEY_EVERY;
        if !self.sources.redis_is_up() {
            self.to_reread.clear();
        }
        let (lists_silent, mut gone) = (self.to_reread.is_empty(), Vec::new());
        let mut next = 0;
        while let Some(topic) = self.followed.get(next) {
            if topic.is_abandoned(now) && self.hub.remove_if_abandoned(topic, now) {
                gone.push(self.followed.swap_remove(next));
            } else {
                if lists_silent && topic.reads().redis.is_some_and(|read| now >= read + REREAD_AFTER) {
                    self.to_reread.push_back(topic.clone());
                }
                next += 1;
            }
            if (next + gone.len()).is_multiple_of(TOPICS_PER_TURN) {
                yield_now().await;
            }
        }
        gone
    }
}
