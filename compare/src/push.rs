//! One run of one push server under one workload.

use std::{net::SocketAddr, ops::Range, path::Path, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use outcry_loadtest::{
    crowd::{Crowd, CrowdPlan, CrowdResult, Dialect, Final, Group, Share, Transport, Workers},
    drive::{OpenLoop, Schedule},
    measure::{
        Outcome,
        clock::{self, Micros},
        usage::Usage,
    },
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    priority,
    publisher::{ID_PREFIX, Publisher},
    server::{Contender, Server},
};

/// Beside each crowd, these watchers follow a lot that is extended this often.
const SIDE_WATCHERS: u32 = 100;
const SIDE_EXTENSIONS_PER_SECOND: f64 = 7.0;

const JOINS_PER_SECOND: f64 = 5_000.0;
const LONGEST_JOIN_SECONDS: f64 = 600.0;
const WARM_UP: Duration = Duration::from_millis(1500);

/// A peer does not confirm a subscription.
const SUBSCRIBING: Duration = Duration::from_millis(300);

/// So that a bid and an extension do not always start in the same instant.
const OUT_OF_STEP: Micros = 11_000;

/// How long a server that has fallen behind may take to deliver the last state.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Workload {
    pub watchers: u32,
    pub lots: u32,
    pub lots_each: u32,
    pub bids_per_second: f64,
    /// Bids visit the lots in turn, and not at random.
    pub in_turn: bool,
    pub transport: Transport,
    pub timed: Timed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timed {
    Bids,
    /// The crowd joins as fast as it can, with X25519.
    Joins,
    /// The same, with X25519MLKEM768.
    PostQuantumJoins,
}

pub struct Measured {
    pub cores: f64,
    pub redis_cores: Option<f64>,
    pub seconds: f64,
    pub bytes_per_watcher: f64,
    pub crowd: CrowdResult,
    pub side: CrowdResult,
}

/// `None` if the server cannot do what the workload is about.
pub async fn run(
    contender: Contender,
    workload: Workload,
    seconds: f64,
    outcry: &Path,
) -> anyhow::Result<Option<Measured>> {
    let server = Server::start(contender, outcry).await?;
    let post_quantum = workload.timed == Timed::PostQuantumJoins;
    if post_quantum && !server.has_post_quantum()? {
        return Ok(None);
    }
    let (lots, side_lot) = (0..workload.lots, workload.lots..workload.lots + 1);
    let publisher = Publisher::connect(contender, &server, side_lot.end).await?;
    let publish_all = async || {
        let publishes = stream::iter(0..side_lot.end).map(|lot| publisher.publish(lot, true));
        publishes.buffer_unordered(256).try_for_each(async |_| Ok(())).await
    };
    publish_all().await?;

    // The large crowd gives way to the publisher and the small one, or its reads would be timed as the server's delay.
    let join = async |watchers, lots: &Range<u32>, lots_each, joins_per_second| {
        let (name, transport) = ("all".to_owned(), workload.transport);
        let group = Group { name, watchers, lots: lots.clone(), lots_each, transport, reads_every: None };
        let plan = crowd_plan(contender.dialect(), server.address(), group, server.ca_file().as_deref())?;
        let plan = CrowdPlan { post_quantum, joins_per_second, ..plan };
        let start = || Crowd::start(&plan, &Workers::Threads(1));
        let crowd = if *lots == side_lot { start() } else { priority::at_lowest(start) }?;
        crowd.joined().await.map(|()| crowd)
    };
    let side = join(SIDE_WATCHERS, &side_lot, 1, JOINS_PER_SECOND).await?;
    sleep(SUBSCRIBING).await;
    let empty = Reading::take(&server)?;
    let schedule = |start, per_second, seconds| Schedule {
        start,
        per_second,
        seconds,
        share: Share::WHOLE,
        max_in_flight: 10_000,
    };
    let extend_side = async |start, seconds, stop| {
        side.measure(start..start + clock::from_seconds(seconds));
        let schedule = schedule(start + OUT_OF_STEP, SIDE_EXTENSIONS_PER_SECOND, seconds);
        drive(&publisher, &side, schedule, stop, true, move |_| workload.lots).await;
    };

    let (crowd, before, after) = if workload.timed == Timed::Bids {
        let crowd = join(workload.watchers, &lots, workload.lots_each, JOINS_PER_SECOND).await?;
        sleep(SUBSCRIBING).await;
        publish_all().await?;
        sleep(WARM_UP).await;
        let (before, never) = (Reading::take(&server)?, CancellationToken::new());
        crowd.measure(before.at..before.at + clock::from_seconds(seconds));
        let mut random = StdRng::seed_from_u64(1);
        let next_lot = move |bid| match workload.in_turn {
            true => (bid % u64::from(workload.lots)) as u32,
            false => random.random_range(0..workload.lots),
        };
        let bids = schedule(before.at, workload.bids_per_second, seconds);
        tokio::join!(
            drive(&publisher, &crowd, bids, never.clone(), false, next_lot),
            extend_side(before.at, seconds, never)
        );
        (crowd, before, Reading::take(&server)?)
    } else {
        let joined = CancellationToken::new();
        let rush = async {
            let _joined = joined.drop_guard_ref();
            anyhow::Ok((join(workload.watchers, &lots, workload.lots_each, f64::MAX).await?, Reading::take(&server)?))
        };
        let (crowd, after) = tokio::join!(rush, extend_side(empty.at, LONGEST_JOIN_SECONDS, joined.clone())).0?;
        sleep(SUBSCRIBING).await;
        publish_all().await?;
        (crowd, empty, after)
    };

    let finals: Vec<_> = publisher.versions().into_iter().map(|version| Final { version, closed_at: None }).collect();
    let (crowd, side) = tokio::try_join!(crowd.finish(finals.clone(), PATIENCE), side.finish(finals, PATIENCE))?;
    let seconds = clock::to_seconds(after.at - before.at);
    let grown_bytes = after.server.memory_bytes as f64 - empty.server.memory_bytes as f64;
    Ok(Some(Measured {
        cores: (after.server.cpu_seconds - before.server.cpu_seconds) / seconds,
        redis_cores: after.redis_seconds.zip(before.redis_seconds).map(|(after, before)| (after - before) / seconds),
        seconds,
        bytes_per_watcher: grown_bytes / f64::from(workload.watchers),
        crowd,
        side,
    }))
}

#[derive(Clone, Copy)]
struct Reading {
    at: Micros,
    server: Usage,
    redis_seconds: Option<f64>,
}

impl Reading {
    fn take(server: &Server) -> anyhow::Result<Self> {
        let redis_seconds = server.redis.as_ref().and_then(|redis| Some(Usage::of(&[redis.pid()?])?.cpu_seconds));
        Ok(Self { server: server.usage()?, redis_seconds, at: clock::now() })
    }
}

pub fn crowd_plan(
    dialect: Dialect,
    server: SocketAddr,
    group: Group,
    certificate: Option<&Path>,
) -> anyhow::Result<CrowdPlan> {
    Ok(CrowdPlan {
        url: format!("{}://{server}", if certificate.is_some() { "https" } else { "http" }).parse()?,
        addresses: vec![server],
        // The kernel's search for a free port slows down as one address runs out of them.
        sources: (1..=4).map(|host| [127, 0, 1, host].into()).collect(),
        ca_file: certificate.map(Path::to_owned),
        post_quantum: false,
        dialect,
        id_prefix: ID_PREFIX.to_owned(),
        groups: vec![group],
        joins_per_second: JOINS_PER_SECOND,
        share: Share::WHOLE,
    })
}

async fn drive(
    publisher: &Arc<Publisher>,
    crowd: &Crowd,
    schedule: Schedule,
    stop: CancellationToken,
    extension: bool,
    mut next_lot: impl FnMut(u64) -> u32 + Send + 'static,
) {
    let publisher = publisher.clone();
    let send = move |number| {
        let (publisher, lot) = (publisher.clone(), next_lot(number));
        async move { Outcome::Accepted(publisher.publish(lot, extension).await.expect("the server takes every state")) }
    };
    OpenLoop::default().run(schedule, crowd.causes(), stop, send).await;
}
