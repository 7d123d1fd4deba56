//! Asks the bid API, which is the authority, one request at a time and within a budget.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use anyhow::Context;
use futures::FutureExt;
use outcry_shared::wire::{Item, Kind};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{task::spawn_blocking, time::sleep_until};

use super::{
    ApiClient,
    api_plan::{self, Candidate, Freshness},
    sources::Sources,
};
use crate::hub::{Hub, Topic, event};

/// 200 of the longest ids make a 13 KiB URL, past what proxies take by default, so the length is limited too.
const IDS_PER_REQUEST: usize = 200;
const MAX_ID_LIST_BYTES: usize = 7_000;

const ROUND: Duration = Duration::from_secs(1);

/// A state reaches Redis just after its commit, so the bid API may have it first for a moment.
const MAX_REDIS_LAG: Duration = Duration::from_millis(500);

/// The bid API is the authority, but a site's own may read from a replica.
const MAX_API_LAG: Duration = Duration::from_secs(5);

pub struct Reader {
    hub: Arc<Hub>,
    sources: Arc<Sources>,
    client: ApiClient,
    requests_per_second: u32,
    next_request: Instant,
    next_round: Instant,
    redis_up_since: Option<Instant>,
    round: VecDeque<Arc<Topic>>,
    /// When the longest-unread unfinished item was read, as of the start of the round.
    oldest_read: Option<Instant>,
    /// Whether the last request worked.
    answers: Option<bool>,
}

impl Reader {
    pub fn new(hub: Arc<Hub>, sources: Arc<Sources>, client: ApiClient, requests_per_second: u32) -> Self {
        Self {
            hub,
            sources,
            client,
            requests_per_second,
            next_request: Instant::now(),
            next_round: Instant::now(),
            redis_up_since: None,
            round: VecDeque::new(),
            oldest_read: None,
            answers: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            let round_is_over = self.round.is_empty() && Instant::now() >= self.next_round;
            if self.sources.redis_changed.notified().now_or_never().is_some() || round_is_over {
                self.plan_round().await;
                // With nothing to read, `live` must still follow the bid API while it is the only source.
                if self.round.is_empty() && (self.redis_up_since.is_none() || self.answers != Some(true)) {
                    // Not /v1/time, which a gateway behind the same proxy would answer.
                    let answer = self.get("auctions?ids=probe&view=state&limit=1").await.map(drop);
                    self.report(answer);
                }
            }
            // In turns, so that neither a flood of made-up ids nor a long round shuts the other out.
            let missing = self.sources.missing.take(IDS_PER_REQUEST);
            self.read(missing.iter().filter_map(Weak::upgrade).filter(|topic| !topic.is_settled()).collect()).await;
            let due = self.round.drain(..IDS_PER_REQUEST.min(self.round.len())).collect();
            self.read(due).await;
            if self.round.is_empty() {
                tokio::select! {
                    () = self.sources.missing.filled() => {}
                    () = self.sources.redis_changed.notified() => self.next_round = Instant::now(),
                    () = sleep_until(self.next_round.into()) => {}
                }
            }
        }
    }

    async fn plan_round(&mut self) {
        let now = Instant::now();
        self.next_round = now + ROUND;
        self.redis_up_since = self.sources.redis_is_up().then(|| self.redis_up_since.unwrap_or(now));
        // One request is left over, since auctions and sales cannot share one.
        let budget = (self.requests_per_second as usize - 1).max(1) * IDS_PER_REQUEST;
        let (hub, redis_up_since) = (self.hub.clone(), self.redis_up_since.filter(|_| !self.sources.redis_is_behind()));
        // A look at every topic takes milliseconds, which no extension should wait for.
        let survey = spawn_blocking(move || survey(&hub, now, redis_up_since, budget)).await.unwrap_or_default();
        (self.round, self.oldest_read) = (survey.due.into(), survey.oldest_read);
        self.sources.set_redis_behind(survey.redis_is_behind);
        self.sources.set_conflict(survey.ahead_of_api);
    }

    async fn read(&mut self, topics: Vec<Arc<Topic>>) {
        for kind in Kind::ALL {
            let mut items = topics.iter().filter_map(|topic| Some((topic, topic.item.as_ref()?)));
            let (mut asked, mut ids) = (Vec::new(), String::new());
            while let Some((topic, item)) = items.find(|(_, item)| item.kind == kind) {
                asked.push(topic);
                ids.extend([item.id.as_str(), ","]);
                if ids.len() > MAX_ID_LIST_BYTES {
                    self.read_list(kind, &std::mem::take(&mut asked), &std::mem::take(&mut ids)).await;
                }
            }
            if !asked.is_empty() {
                self.read_list(kind, &asked, &ids).await;
            }
        }
    }

    async fn read_list(&mut self, kind: Kind, asked: &[&Arc<Topic>], ids: &str) {
        let path = format!("{}?ids={}&view=state&limit={IDS_PER_REQUEST}", kind.plural(), ids.trim_end_matches(','));
        let answer = self.get(&path).await.and_then(|body| self.merge(&body));
        self.hub.stats.read("api", asked.len());
        let (now, redis_is_up) = (Instant::now(), self.sources.redis_is_up());
        for topic in asked {
            if answer.is_ok() {
                topic.note_read(|reads| reads.api = Some(now));
            }
            // While the bid API is away, Redis's silence is the best word there is.
            if answer.is_ok() || (redis_is_up && topic.reads().redis.is_some()) {
                self.hub.settle(topic);
            }
        }
        self.report(answer);
    }

    async fn get(&mut self, path: &str) -> anyhow::Result<bytes::Bytes> {
        sleep_until(self.next_request.into()).await;
        self.next_request = Instant::now() + Duration::from_secs(1) / self.requests_per_second;
        self.client.get(&format!("/v1/{path}")).await
    }

    fn merge(&self, body: &[u8]) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct List<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }
        for state in serde_json::from_slice::<List>(body).context("its answer is not a list")?.items {
            match event::read_state(state.get().as_bytes()) {
                Ok((head, json)) => {
                    if let Some(topic) = self.hub.topic(&self.hub.names.item(&head.item())) {
                        self.hub.handle_api_state(&topic, head, &json);
                    }
                }
                Err(bad) => self.hub.drop_event("the bid API", &bad),
            }
        }
        Ok(())
    }

    fn report(&mut self, answer: anyhow::Result<()>) {
        let keeps_up = self.oldest_read.is_none_or(|read| read.elapsed() <= api_plan::MAX_STALENESS);
        self.sources.set_api(answer.is_ok() && keeps_up);
        if answer.is_err() {
            // An API in trouble is asked once a round, not at the full budget.
            self.round.clear();
        }
        match (self.answers.replace(answer.is_ok()), answer) {
            (None | Some(true), Err(error)) => tracing::warn!(
                error = format!("{error:#}"),
                "cannot read the bid API; check it, --api-url and any --api-ca-file"
            ),
            (Some(false), Ok(())) => tracing::info!("the bid API answers again"),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Survey {
    due: Vec<Arc<Topic>>,
    /// When the longest-unread unfinished item was read.
    oldest_read: Option<Instant>,
    redis_is_behind: bool,
    /// An item whose version the bid API has never reached.
    ahead_of_api: Option<Item>,
}

fn survey(hub: &Hub, now: Instant, redis_up_since: Option<Instant>, budget: usize) -> Survey {
    let (mut survey, mut due) = (Survey::default(), Vec::new());
    hub.for_each_topic(|topic| {
        if topic.item.is_some() {
            let (reads, ends_at) = topic.reads_and_end();
            let read = reads.api.max(reads.redis).filter(|_| ends_at.is_some());
            survey.oldest_read = survey.oldest_read.into_iter().chain(read).min();
            survey.redis_is_behind |= ends_at.is_some() && reads.redis_lag.has_lasted(MAX_REDIS_LAG, now);
            if reads.api.is_some_and(|read| reads.api_lag.has_lasted(MAX_API_LAG, read)) {
                survey.ahead_of_api.clone_from(&topic.item);
            }
            let freshness = Freshness { last_read: reads.api, ends_at };
            if freshness.is_due(now, redis_up_since) {
                due.push(Candidate { item: topic.clone(), freshness });
            }
        }
    });
    Survey { due: api_plan::choose(due, budget), ..survey }
}
