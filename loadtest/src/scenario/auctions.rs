//! The auction scenarios: create lots, gather a crowd, bid, let things settle, and audit.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use outcry_shared::wire::{AuctionState, Timestamp};
use tokio_util::sync::CancellationToken;

use super::costs::{Reading, database_bytes};
use super::lots::Lots;
use super::progress::{bidding_status, saying, showing};
use super::rendezvous::Rendezvous;
use super::{audit, new_run_id, unless_stopped};
use crate::crowd::{Crowd, CrowdPlan, Dialect, Final, Group, Share, Workers};
use crate::drive::bids::Bidders;
use crate::drive::{Driven, OpenLoop, Schedule};
use crate::measure::clock::{self, MILLISECOND, Micros, SECOND};
use crate::options::{AuctionOptions, Storm};
use crate::report::{Audit, Limits, Report, grouped};
use crate::site::preflight::{Demand, Machine};
use crate::site::{Needs, Site};

/// A slow rate at which to allow for setting up, when lots must be given their ends beforehand.
const LOTS_CREATED_PER_SECOND: f64 = 2000.0;
const SET_UP_MARGIN_SECONDS: f64 = 3.0;
/// For reading the servers' costs just before the first bid.
const LAST_PREPARATIONS: Micros = 100 * MILLISECOND;
/// For worker processes to hear of a restart before they feel it. It counts towards the time to recover.
const STORM_NOTICE: Micros = 100 * MILLISECOND;
const PATIENCE_AFTER_INTERRUPT: Duration = Duration::from_secs(2);

struct Run<'a> {
    options: &'a AuctionOptions,
    stop: &'a CancellationToken,
    site: Site,
    shards: Rendezvous,
    lots: Lots,
    bidders: Arc<Bidders>,
    idle: Reading,
    crowd: Crowd,
}

pub async fn run(
    name: &str,
    options: &AuctionOptions,
    outcry: &Path,
    stop: &CancellationToken,
) -> anyhow::Result<Report> {
    let (mut run, start) = unless_stopped(stop, Run::set_up(options, outcry, stop)).await?;
    let limits = Limits::of_auctions(options);
    let mut report = Report::new(name, &run.lots.run_id, run.site.describe(), &options.workload, limits);
    (report.shards, report.shard_count) = (vec![run.shards.share.index], run.shards.share.count);
    let size_before = database_bytes(&run.site).await;
    if clock::now() > start && (run.lots.last_close().is_some() || options.shards > 1) {
        report.doubts.push("setting up overran the planned start. Lower --join-rate to allow it longer".to_owned());
    }
    let start = start.max(clock::now() + LAST_PREPARATIONS);

    saying("Waiting for the start", stop.run_until_cancelled(clock::sleep_until(start - LAST_PREPARATIONS))).await;
    let before = Reading::take(&run.site);
    let (bids, upsets) = run.bid(start).await;
    report.add_bids(bids);
    report.audits.extend(upsets);
    report.costs = Reading::take(&run.site).costs_since(&run.idle, &before);
    if let Some((before, after)) = size_before.zip(database_bytes(&run.site).await) {
        report.figures.insert(Report::DATABASE_GROWTH.to_owned(), after - before);
    }
    saying("Settling and auditing", run.audit(&mut report)).await?;
    Ok(report)
}

fn demand(options: &AuctionOptions, share: Share) -> anyhow::Result<Demand> {
    let target = options.run.gateway_url.as_ref();
    let addresses = target.map(|url| url.socket_addrs(|| None).with_context(|| format!("cannot resolve {url}")));
    let is_loopback = |address: &SocketAddr| address.is_ipv4() && address.ip().is_loopback();
    Ok(Demand {
        watchers: share.of(options.workload.watchers.into()),
        lots_per_watcher: options.workload.lots_per_watcher.into(),
        requests_in_flight: u64::from(options.max_in_flight).min((options.workload.bid_rate * 10.0) as u64),
        tls: target.map_or(!options.run.stack.no_tls, |url| url.scheme() == "https"),
        private_stack: target.is_none(),
        loopback_target: addresses.transpose()?.is_none_or(|all| all.iter().any(is_loopback)),
        processes: options.processes,
        gateways: options.run.stack.gateways,
        sources: options.source_address.clone(),
    })
}

impl<'a> Run<'a> {
    /// Also gives the instant at which every shard begins to bid.
    async fn set_up(
        options: &'a AuctionOptions,
        outcry: &Path,
        stop: &'a CancellationToken,
    ) -> anyhow::Result<(Self, Micros)> {
        let (workload, share) = (&options.workload, options.check()?);
        let spread = Machine::this_one().spread(&demand(options, share)?)?;
        let needs = Needs { gateways: spread.gateways, provider: None };
        let site = saying("Starting", Site::open(&options.run, needs, outcry)).await?;
        let addresses = site.gateway_addresses(&spread.sources).await?;
        let run_id = options.run_id.as_ref().map_or_else(new_run_id, ToString::to_string);
        let shards =
            Rendezvous { api: site.api.clone(), clock: site.api.clock().await?, run_id: run_id.clone(), share };
        let here = saying("Waiting for the other shards", shards.meet("here")).await?;

        let lead = 1.5 * f64::from(workload.watchers) / options.join_rate
            + f64::from(workload.lots) / LOTS_CREATED_PER_SECOND
            + SET_UP_MARGIN_SECONDS;
        let start = Timestamp::from_unix_ms((here + Duration::from_secs_f64(lead + 1.0)).unix_ms() / 1000 * 1000);
        let lots = Lots { run_id, workload: workload.clone(), start };
        saying("Creating lots", lots.create(&site.api, share)).await?;
        shards.meet("stocked").await?;
        let bidders = Arc::new(Bidders::new(&site.api, &lots.id_prefix(), workload.lots, workload.bidders, share)?);

        let idle = Reading::take(&site);
        let plan = CrowdPlan {
            url: site.gateway.clone(),
            addresses,
            sources: spread.sources,
            ca_file: site.ca_file.clone(),
            post_quantum: true,
            dialect: Dialect::outcry(),
            id_prefix: lots.id_prefix(),
            groups: workload.groups(),
            joins_per_second: options.join_rate,
            share,
        };
        let command = vec![outcry.into(), "loadtest".into(), "worker".into()];
        let crowd = Crowd::start(&plan, &Workers::Processes { count: spread.processes, command })?;
        let joining = || format!("Joining: {} of {}", grouped(crowd.progress().watching), grouped(crowd.size()));
        showing(joining, crowd.joined()).await?;

        let ready = shards.meet("ready").await?;
        let start = shards.clock.local(if lots.last_close().is_some() { start } else { ready });
        Ok((Self { options, stop, site, shards, lots, bidders, idle, crowd }, start))
    }

    /// Also gives how the renewal and the storm went.
    async fn bid(&mut self, start: Micros) -> (Driven, Vec<Audit>) {
        let Self { options, stop, site, crowd, .. } = self;
        let (workload, share, max_in_flight) = (&options.workload, self.shards.share, options.max_in_flight);
        let schedule =
            Schedule { start, per_second: workload.bid_rate, seconds: workload.seconds, share, max_in_flight };
        let halfway = start.midpoint(schedule.end());
        crowd.measure(start..schedule.end());

        let (lots, bidders, mut turns) = (self.lots.clone(), self.bidders.clone(), vec![0; workload.lots as usize]);
        let send = move |number| {
            let lot = lots.target_of(number);
            turns[lot as usize] += 1;
            bidders.clone().bid(number, lot, turns[lot as usize])
        };
        let storm = async |site: &mut Site| {
            if workload.storm == Storm::None || stop.run_until_cancelled(clock::sleep_until(halfway)).await.is_none() {
                return Ok(());
            }
            let stack = site.stack.as_mut().filter(|_| workload.storm != Storm::HangUp);
            crowd.storm(stack.is_none());
            let Some(stack) = stack else { return Ok(()) };
            clock::sleep_until(clock::now() + STORM_NOTICE).await;
            stack.restart_gateways(&options.run.generator_cores).await
        };
        let upsets = async {
            let mut audits = Vec::new();
            if let Some(stack) = site.stack.as_mut().filter(|_| options.renew_certificate) {
                clock::sleep_until(start).await;
                audits.push(Audit::new("every gateway took up a renewed certificate"));
                audits[0].value_of(stack.renew_certificate().await);
            }
            let mut restarted = Audit::new("the gateways started again");
            audits.extend(restarted.value_of(storm(site).await).is_none().then_some(restarted));
            audits
        };
        let open_loop = OpenLoop::default();
        let status = bidding_status(crowd, &open_loop, start, workload.seconds);
        let bids = open_loop.run(schedule, crowd.causes(), (*stop).clone(), send);
        let (driven, audits) = showing(status, async { tokio::join!(bids, upsets) }).await;
        crowd.measure(start..start + clock::from_seconds(driven.requests.seconds));
        (driven, audits)
    }

    async fn audit(self, report: &mut Report) -> anyhow::Result<()> {
        let (api, stop, clock) = (&self.site.api, self.stop, self.shards.clock);
        let mut readable = Audit::of_keeping_up("the final state could be read from the bid API");
        readable.value_of(stop.run_until_cancelled(self.wait_for_the_end()).await.transpose());
        let (books, states) = (self.bidders.books(), readable.value_of(self.lots.read(api).await).unwrap_or_default());
        report.audits.extend(audit::lots(&books, &states, self.shards.share.count == 1));
        if self.lots.last_close().is_some()
            && !stop.is_cancelled()
            && let Some(orders) = readable.value_of(api.list("orders", &[("group", &self.lots.run_id)]).await)
        {
            report.audits.extend(audit::closes(&books, &states, &orders));
        }
        report.audits.extend((readable.wrong > 0).then_some(readable));

        let last = |state: &AuctionState| Final {
            version: state.version,
            closed_at: state.status.is_finished().then(|| clock.local(state.ends_at)),
        };
        let finals = states.iter().map(|state| state.as_ref().map(last).unwrap_or_default()).collect();
        let patience = Duration::from_secs_f64(self.options.run.settle_seconds + self.options.workload.poll_seconds);
        let patience = if stop.is_cancelled() { PATIENCE_AFTER_INTERRUPT } else { patience };
        report.add_crowd(self.crowd.finish(finals, patience).await?);
        if self.lots.last_close().is_some() && !self.options.workload.groups().iter().any(Group::is_prompt) {
            report.doubts.push("no close was timed: that takes a watcher who neither polls nor is slow".to_owned());
        }
        Ok(())
    }

    /// Reading lots while they close would slow what is being timed, so the closer first gets two seconds.
    async fn wait_for_the_end(&self) -> anyhow::Result<()> {
        self.shards.meet("done").await?;
        let Some(last_close) = self.lots.last_close() else { return Ok(()) };
        clock::sleep_until(self.shards.clock.local(last_close) + 2 * SECOND).await;
        let deadline = clock::now() + clock::from_seconds(self.options.run.settle_seconds);
        let is_open = |state: &AuctionState| !state.status.is_finished();
        while self.lots.read(&self.site.api).await?.iter().flatten().any(is_open) && clock::now() < deadline {
            clock::sleep_until(clock::now() + SECOND).await;
        }
        Ok(())
    }
}
