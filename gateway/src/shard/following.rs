//! The auctions and sales that a shard's connections follow, tying the hub's topics to the flow's.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
};

use outcry_shared::wire::Id;

use crate::{
    flow::{ConnectionId, Flow, TopicId},
    hub::{Lease, Newest, Topic},
};

struct Followed {
    lease: Lease,
    /// The state that the flow's revision stands for.
    newest: Option<Arc<Newest>>,
}

pub struct Following {
    shard: usize,
    ids: HashMap<Arc<str>, TopicId>,
    topics: Vec<Option<Followed>>,
}

impl Following {
    pub fn new(shard: usize) -> Self {
        Self { shard, ids: HashMap::new(), topics: Vec::new() }
    }

    pub fn id(&self, name: &str) -> Option<TopicId> {
        self.ids.get(name).copied()
    }

    pub fn newest(&self, id: TopicId) -> &Newest {
        self.followed(id).newest.as_ref().expect("the flow carries only topics that have a revision")
    }

    pub fn follow(&mut self, flow: &mut Flow, connection: ConnectionId, lease: Lease) -> TopicId {
        let id = self.id(&lease.name).unwrap_or_else(|| self.add(flow, lease));
        if flow.follow(connection, id) {
            self.followed(id).lease.watchers.fetch_add(1, Ordering::Relaxed);
        }
        id
    }

    /// A connection has left a topic.
    pub fn release(&mut self, flow: &mut Flow, id: TopicId) {
        self.followed(id).lease.watchers.fetch_sub(1, Ordering::Relaxed);
        if flow.remove_topic_if_unwatched(id)
            && let Some(Followed { lease, .. }) = self.topics[id.0 as usize].take()
        {
            lease.set_followed_by(self.shard, false);
            self.ids.remove(&lease.name);
        }
    }

    /// If the hub has turned the topic away, takes its watchers off it, and gives them with the item's id.
    pub fn release_if_turned_away(&mut self, flow: &mut Flow, id: TopicId) -> Option<(Id, Vec<ConnectionId>)> {
        let item = Some(&self.followed(id).lease).filter(|topic| topic.is_turned_away())?.item.clone()?;
        let watchers = flow.watchers(id).to_vec();
        for &watcher in &watchers {
            flow.unfollow(watcher, id);
            self.release(flow, id);
        }
        Some((item.id, watchers))
    }

    pub fn handle_change(&mut self, flow: &mut Flow, topic: &Topic) -> Option<TopicId> {
        let newest = topic.collect(self.shard);
        // The word may be about an earlier topic of the same name, which has been dropped since.
        let id = self.id(&topic.name).filter(|id| std::ptr::eq(&*self.followed(*id).lease, topic))?;
        self.revise(flow, id, newest);
        Some(id)
    }

    fn add(&mut self, flow: &mut Flow, lease: Lease) -> TopicId {
        let id = flow.add_topic();
        // In this order, so that a change is either read here or announced.
        lease.set_followed_by(self.shard, true);
        let newest = lease.newest();
        self.ids.insert(lease.name.clone(), id);
        self.topics.resize_with(self.topics.len().max(id.0 as usize + 1), || None);
        self.topics[id.0 as usize] = Some(Followed { lease, newest: None });
        self.revise(flow, id, newest);
        id
    }

    fn revise(&mut self, flow: &mut Flow, id: TopicId, newest: Option<Arc<Newest>>) {
        if let (Some(newest), Some(followed)) = (newest, &mut self.topics[id.0 as usize]) {
            flow.handle_revision(id, newest.revision);
            followed.newest = Some(newest);
        }
    }

    fn followed(&self, id: TopicId) -> &Followed {
        self.topics[id.0 as usize].as_ref().expect("the flow names only followed topics")
    }
}
