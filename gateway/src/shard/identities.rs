//! Who is behind which connection, until when, and so who gets a private event.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use outcry_shared::{
    service::tokens::{Claims, TokenError, Verifier},
    wire::{ErrorCode, Notice, Timestamp},
};
use smallvec::SmallVec;
use tokio::task::{AbortHandle, JoinSet};

use crate::{
    flow::ConnectionId,
    hub::{Hub, Lease, Topic},
};

/// Something to tell a connection.
pub type Told = (ConnectionId, Notice);

struct Person {
    lease: Lease,
    connections: SmallVec<[ConnectionId; 4]>,
}

struct Identity {
    channel: Arc<str>,
    expires_at: Timestamp,
}

pub struct Identities {
    shard: usize,
    verifier: Option<Verifier>,
    people: HashMap<Arc<str>, Person>,
    identities: HashMap<ConnectionId, Identity>,
    expiries: BTreeSet<(Timestamp, ConnectionId)>,
    /// A check may have to fetch keys, so it runs apart.
    checks: JoinSet<(ConnectionId, Result<Claims, TokenError>)>,
    /// Each connection's latest check. The result of any other is void: its id may be somebody else's by now.
    awaited: HashMap<ConnectionId, AbortHandle>,
}

impl Identities {
    pub fn new(shard: usize, verifier: Option<Verifier>) -> Self {
        let (people, identities, awaited) = Default::default();
        Self { shard, verifier, people, identities, expiries: BTreeSet::new(), checks: JoinSet::new(), awaited }
    }

    pub fn check(&mut self, id: ConnectionId, token: String) {
        let verifier = self.verifier.clone();
        let check = self.checks.spawn(async move {
            let no_key = || TokenError::Invalid("this gateway has no key to check tokens with".to_owned());
            (id, async { verifier.ok_or_else(no_key)?.verify(token.trim()).await }.await)
        });
        if let Some(earlier) = self.awaited.insert(id, check) {
            earlier.abort();
        }
    }

    /// Waits for a check to end. A bad token leaves the connection as it was. It is safe to cancel.
    pub async fn next_checked(&mut self, hub: &Hub) -> Option<Told> {
        let Some(joined) = self.checks.join_next_with_id().await else { return std::future::pending().await };
        let (task, (id, result)) = joined.ok()?;
        self.awaited.get(&id).filter(|awaited| awaited.id() == task)?;
        self.awaited.remove(&id);
        match result {
            Ok(claims) => self.admit(id, &claims, hub),
            Err(error) => Some((id, refusal(&error))),
        }
    }

    /// A connection hears `authenticated` only once its channel is subscribed, so that its reread leaves no gap.
    fn admit(&mut self, id: ConnectionId, claims: &Claims, hub: &Hub) -> Option<Told> {
        let lease = hub.lease_user(&claims.subject);
        self.sign_out(id);
        lease.set_followed_by(self.shard, true);
        let (channel, settled, expires_at) = (lease.name.clone(), lease.is_settled(), claims.expires_at);
        let person = self.people.entry(channel.clone()).or_insert(Person { lease, connections: SmallVec::new() });
        person.connections.push(id);
        self.identities.insert(id, Identity { channel, expires_at });
        self.expiries.insert((expires_at, id));
        settled.then_some((id, Notice::Authenticated { expires_at }))
    }

    /// A person's channel has been subscribed, for the first time or after a gap.
    pub fn handle_subscribed(&self, topic: &Topic) -> Vec<Told> {
        topic.collect(self.shard);
        let told = |id: ConnectionId| (id, Notice::Authenticated { expires_at: self.identities[&id].expires_at });
        self.connections_of(topic).into_iter().map(told).collect()
    }

    pub fn connections_of(&self, topic: &Topic) -> SmallVec<[ConnectionId; 4]> {
        self.people.get(&topic.name).map(|person| person.connections.clone()).unwrap_or_default()
    }

    /// Signs out one connection whose token has run out.
    pub fn next_expired(&mut self, now: Timestamp) -> Option<Told> {
        let (_, id) = *self.expiries.first().filter(|(expires_at, _)| *expires_at <= now)?;
        self.sign_out(id);
        Some((id, refusal(&TokenError::Expired)))
    }

    pub fn forget(&mut self, id: ConnectionId) {
        if let Some(check) = self.awaited.remove(&id) {
            check.abort();
        }
        self.sign_out(id);
    }

    fn sign_out(&mut self, id: ConnectionId) {
        let Some(Identity { channel, expires_at }) = self.identities.remove(&id) else { return };
        self.expiries.remove(&(expires_at, id));
        let person = self.people.get_mut(&channel).expect("an identity has its person");
        person.connections.retain(|connection| *connection != id);
        if person.connections.is_empty() {
            person.lease.set_followed_by(self.shard, false);
            self.people.remove(&channel);
        }
    }
}

fn refusal(error: &TokenError) -> Notice {
    let code = if *error == TokenError::Expired { ErrorCode::TokenExpired } else { ErrorCode::InvalidToken };
    Notice::Error { code, detail: error.to_string(), id: None }
}
