//! The fleet with a breakable proxy on every link, and the carrying out of faults on it.

mod plan;
mod stalls;
mod victim;

use std::{collections::BTreeMap, fs::File, io::Write, ops::Range, path::Path, sync::Arc, time::Duration};

use anyhow::Context;
use outcry_deploy::{BID_APIS, Fleet, GATEWAYS, Link, Node};
use outcry_local::{Postgres, Redis, testing::FaultProxy};
use outcry_shared::wire::Timestamp;
pub use plan::stalls as plan_stalls;
use plan::{Break, Harm, OUTAGE};
use stalls::RedisMemory;
pub use stalls::{install_clock, install_disk};
use tokio::{
    sync::Mutex,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use victim::{Program, Victim};

use crate::{
    audit::evidence::{Leap, Stall},
    now_ms,
};

/// Faults on one node or link wait for each other. Others overlap.
pub struct Saboteur {
    victims: BTreeMap<Node, Mutex<Victim>>,
    links: BTreeMap<Link, Mutex<FaultProxy>>,
    /// A superuser's.
    database_url: String,
    redis: RedisMemory,
    journal: File,
    pub record: parking_lot::Mutex<Record>,
}

#[derive(Clone, Default)]
pub struct Record {
    /// How many faults of each kind were carried out on each node.
    pub done: BTreeMap<(&'static str, Node), u64>,
    /// Servers that crashed, panicked, or would not stop or start.
    pub failures: Vec<String>,
    /// When Postgres was down for long enough to count as an outage.
    pub outages: Vec<Range<i64>>,
    pub stalls: Vec<Stall>,
    pub leaps: Vec<Leap>,
    /// Of the gateways and bid APIs.
    pub pids: BTreeMap<Node, u32>,
}

impl Saboteur {
    pub fn new(
        (postgres, redis, fleet): (Postgres, Redis, Fleet),
        links: BTreeMap<Link, FaultProxy>,
        database_url: String,
        output: &Path,
    ) -> anyhow::Result<Self> {
        let memory = RedisMemory::of(&redis);
        let pids =
            fleet.servers.iter().filter_map(|server| Some((server.node, server.service.process.pid()?))).collect();
        let servers = fleet.servers.into_iter().map(|server| (server.node, Program::Server(server)));
        let others = [
            (Node::Postgres, Program::Postgres(postgres)),
            (Node::Redis, Program::Redis(redis)),
            (Node::Proxy, Program::Proxy(fleet.proxy.into())),
        ];
        let mut victims = BTreeMap::new();
        for (node, program) in servers.chain(others) {
            victims
                .insert(node, Mutex::new(Victim { program, log: File::create(output.join(format!("{node}.log")))? }));
        }
        let links = links.into_iter().map(|(link, proxy)| (link, Mutex::new(proxy))).collect();
        let record = Record { pids, ..Record::default() }.into();
        Ok(Self {
            victims,
            links,
            database_url,
            redis: memory,
            journal: File::create(output.join("faults.log"))?,
            record,
        })
    }

    /// Returns when `span` is over and every fault has healed.
    pub async fn wreak(self: &Arc<Self>, seed: u64, count: u64, span: Duration) {
        let began = Instant::now();
        let mut tasks = JoinSet::new();
        for fault in plan::draw(seed, count, span, &self.links.keys().copied().collect::<Vec<_>>()) {
            let saboteur = self.clone();
            tasks.spawn(async move {
                sleep_until(began + fault.at).await;
                saboteur.carry_out(fault.node, &fault.harm, fault.lasts).await;
            });
        }
        for at in plan::rolling_restarts(span) {
            sleep_until(began + at).await;
            self.restart_in_turn(plan::spared(span)).await;
        }
        sleep_until(began + span).await;
        tasks.join_all().await;
    }

    pub async fn restart_in_turn(&self, except: &[Node]) {
        let order = [Node::Proxy].into_iter().chain(GATEWAYS).chain(BID_APIS).chain([Node::Redis, Node::Postgres]);
        for node in order.filter(|node| !except.contains(node)) {
            self.carry_out(node, &Harm::Restart, Duration::ZERO).await;
        }
    }

    /// Checks that everything is still running, and saves the last logs.
    pub async fn inspect(&self) {
        for (node, victim) in &self.victims {
            let mut victim = victim.lock().await;
            self.note(*node, victim.keep_log().and(victim.require_running().map(drop)));
        }
    }

    async fn carry_out(&self, node: Node, harm: &Harm, lasts: Duration) {
        let outcome = match harm {
            Harm::Partition(how, links) => self.partition(node, *how, links, lasts).await,
            _ => self.strike(node, harm, lasts).await,
        };
        *self.record.lock().done.entry((harm.name(), node)).or_default() += u64::from(outcome.is_ok());
        self.note(node, outcome.and(self.log(format_args!("{node} is over its {}", harm.name()))));
    }

    async fn strike(&self, node: Node, harm: &Harm, lasts: Duration) -> anyhow::Result<()> {
        let mut victim = self.victims[&node].lock().await;
        self.log(format_args!("{node}: {harm:?} for {lasts:?}"))?;
        if *harm == Harm::Freeze {
            victim.freeze().await?;
            sleep(lasts).await;
            return victim.thaw().await;
        }
        let ended = if *harm == Harm::Restart { victim.stop().await } else { victim.kill().await };
        let went_down = now_ms();
        sleep(lasts).await;
        self.record.lock().outages.extend((lasts >= OUTAGE).then(|| went_down..now_ms()));
        self.start(node, &mut victim, *harm == Harm::KillAndRewind).await?;
        ended
    }

    async fn start(&self, node: Node, victim: &mut Victim, from_snapshot: bool) -> anyhow::Result<()> {
        victim.start(from_snapshot).await?;
        let pid = victim.require_running()?;
        self.record.lock().pids.entry(node).and_modify(|known| *known = pid);
        Ok(())
    }

    async fn partition(&self, node: Node, how: Break, links: &[Link], lasts: Duration) -> anyhow::Result<()> {
        // The links are in order, so two partitions cannot each hold what the other waits for.
        let mut proxies = Vec::new();
        for link in links {
            proxies.push(self.links[link].lock().await);
        }
        let names: Vec<_> = links.iter().map(|link| format!("{} > {}", link.from, link.to)).collect();
        self.log(format_args!("{node}: {how:?} for {lasts:?} on {}", names.join(", ")))?;
        let begin = match how {
            Break::Silence => FaultProxy::go_silent,
            Break::Refusal => FaultProxy::refuse,
            Break::Stranding => FaultProxy::strand,
            Break::LostReplies => FaultProxy::drop_replies,
        };
        proxies.iter().for_each(|proxy| begin(proxy));
        sleep(lasts).await;
        for proxy in proxies {
            // TCP never goes on after a gap in its bytes.
            if how != Break::Silence {
                proxy.cut();
                proxy.refuse();
            }
            proxy.heal();
        }
        Ok(())
    }

    fn log(&self, line: std::fmt::Arguments<'_>) -> anyhow::Result<()> {
        (&self.journal)
            .write_all(format!("{} {line}\n", Timestamp::now()).as_bytes())
            .context("cannot write the journal")
    }

    fn note(&self, node: Node, outcome: anyhow::Result<()>) {
        self.record.lock().failures.extend(outcome.err().map(|error| format!("{node}: {error:#}")));
    }
}
