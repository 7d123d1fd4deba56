//! One run of one push server under one workload.

use std::{net::SocketAddr, ops::Range, path::Path, sync::Arc, time::Duration};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use outcry_loadtest::{
    crowd::{Crowd, CrowdPlan, CrowdResult, Dialect, Final, Group, Share, Transport, Workers},
    drive::{OpenLoop, Schedule},
    measure::{Outcome, clock, usage::Usage},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    publisher::{ID_PREFIX, Publisher},
    server::{Contender, Server},
};

/// Beside each crowd, these watchers follow a lot that is extended this often.
const SIDE_WATCHERS: u32 = 100;
const SIDE_EXTENSIONS_PER_SECOND: f64 = 7.0;

const JOINS_PER_SECOND: f64 = 5_000.0;
const WARM_UP_SECONDS: f64 = 1.5;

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
}

pub struct Measured {
    pub cores: f64,
    pub redis_cores: Option<f64>,
    pub seconds: f64,
    pub bytes_per_watcher: f64,
    pub crowd: CrowdResult,
    pub side: CrowdResult,
}

pub async fn run(contender: Contender, workload: Workload, seconds: f64, outcry: &Path) -> anyhow::Result<Measured> {
    let server = Server::start(contender, outcry).await?;
    let pid = server.process.pid().context("the server has gone")?;
    let usage = |pid| Usage::of(&[pid]).context("the comparison needs Linux's /proc");
    let redis_cpu = || Some(Usage::of(&[server.redis.as_ref()?.pid()?])?.cpu_seconds);
    let (lots, side_lot) = (0..workload.lots, workload.lots..workload.lots + 1);
    let publisher = Publisher::connect(contender, &server, side_lot.end).await?;
    let publish_all = async || {
        let publishes = stream::iter(0..side_lot.end).map(|lot| publisher.publish(lot, true));
        publishes.buffer_unordered(256).try_for_each(async |_| Ok(())).await
    };
    publish_all().await?;

    // The small crowd has a thread of its own, so that its reads do not queue behind the large one's.
    let join = async |watchers, lots: &Range<u32>, lots_each| {
        let (name, transport) = ("all".to_owned(), workload.transport);
        let group = Group { name, watchers, lots: lots.clone(), lots_each, transport, reads_every: None };
        let crowd = Crowd::start(&crowd_plan(contender.dialect(), server.address(), group)?, &Workers::Threads(1))?;
        crowd.joined().await?;
        // A peer does not confirm a subscription.
        sleep(Duration::from_millis(300)).await;
        anyhow::Ok(crowd)
    };
    let side = join(SIDE_WATCHERS, &side_lot, 1).await?;
    let empty = usage(pid)?;
    let crowd = join(workload.watchers, &lots, workload.lots_each).await?;
    publish_all().await?;
    sleep(Duration::from_secs_f64(WARM_UP_SECONDS)).await;

    let start = clock::now();
    let window = start..start + clock::from_seconds(seconds);
    [&crowd, &side].iter().for_each(|crowd| crowd.measure(window.clone()));
    let (before, redis_before) = (usage(pid)?, redis_cpu());
    let mut random = StdRng::seed_from_u64(1);
    let next_lot = move |bid| match workload.in_turn {
        true => (bid % u64::from(workload.lots)) as u32,
        false => random.random_range(0..workload.lots),
    };
    let schedule =
        |start, per_second| Schedule { start, per_second, seconds, share: Share::WHOLE, max_in_flight: 10_000 };
    tokio::join!(
        drive(&publisher, &crowd, schedule(start, workload.bids_per_second), false, next_lot),
        // A little out of step, so that the two do not always start in the same instant.
        drive(&publisher, &side, schedule(start + 11_000, SIDE_EXTENSIONS_PER_SECOND), true, move |_| workload.lots),
    );
    let (after, redis_after, seconds) = (usage(pid)?, redis_cpu(), clock::to_seconds(clock::now() - start));

    let finals: Vec<_> = publisher.versions().into_iter().map(|version| Final { version, closed_at: None }).collect();
    let (crowd, side) = tokio::try_join!(crowd.finish(finals.clone(), PATIENCE), side.finish(finals, PATIENCE))?;
    Ok(Measured {
        cores: (after.cpu_seconds - before.cpu_seconds) / seconds,
        redis_cores: redis_after.zip(redis_before).map(|(after, before)| (after - before) / seconds),
        seconds,
        bytes_per_watcher: (after.memory_bytes as f64 - empty.memory_bytes as f64) / f64::from(workload.watchers),
        crowd,
        side,
    })
}

pub fn crowd_plan(dialect: Dialect, server: SocketAddr, group: Group) -> anyhow::Result<CrowdPlan> {
    Ok(CrowdPlan {
        url: format!("http://{server}").parse()?,
        addresses: vec![server],
        // The kernel's search for a free port slows down as one address runs out of them.
        sources: (1..=4).map(|host| [127, 0, 1, host].into()).collect(),
        ca_file: None,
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
    extension: bool,
    mut next_lot: impl FnMut(u64) -> u32 + Send + 'static,
) {
    let publisher = publisher.clone();
    let send = move |number| {
        let (publisher, lot) = (publisher.clone(), next_lot(number));
        async move { Outcome::Accepted(publisher.publish(lot, extension).await.expect("the server takes every state")) }
    };
    OpenLoop::default().run(schedule, crowd.causes(), CancellationToken::new(), send).await;
}
