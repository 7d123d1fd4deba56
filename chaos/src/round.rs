//! One round: start the fleet, load and break it, let it come to rest, and audit it.

use std::{fs, sync::Arc, time::Duration};

use anyhow::Context;
use outcry_deploy::{Fleet, Prometheus, Settings};
use outcry_local::{Postgres, Redis, RedisConfig, random_secret};
use outcry_stripe::stand_in::{Behaviour, SECRET_KEY, StandIn};
use tokio::time::{Instant, sleep};
use tokio_postgres::{Client, NoTls};
use tokio_util::sync::DropGuard;

use crate::{
    Options, Report,
    audit::{Kind, audit, evidence::Evidence},
    faults::{self, Saboteur},
    gather,
    load::{Load, api::Api},
    memory::{self, Sample},
    processes,
};

/// How long the healed fleet gets to close, charge and deliver everything. It is over a worker's lease.
const REST_DEADLINE: Duration = Duration::from_secs(300);
/// No lease or pause is an hour long. Work that a wrong clock has put off for longer is left for the auditor to find.
const SKIP_LEASES: &str = "UPDATE orders SET due_at = now() WHERE due_at BETWEEN now() AND now() + interval '1 hour';
    UPDATE webhook_deliveries SET due_at = now()
    WHERE status = 'pending' AND due_at BETWEEN now() AND now() + interval '1 hour'";

pub async fn run(options: &Options) -> anyhow::Result<Report> {
    Round::start(options).await?.play().await
}

/// A fleet under load. Everything stops when it is dropped.
pub struct Round {
    options: Options,
    _end_load: DropGuard,
    load: Arc<Load>,
    saboteur: Arc<Saboteur>,
    stripe: StandIn,
    database_url: String,
    pub redis_url: String,
    /// Where Prometheus is installed, it scrapes the round.
    pub prometheus: Option<Prometheus>,
}

impl Round {
    pub async fn start(options: &Options) -> anyhow::Result<Self> {
        let output = &options.output;
        fs::create_dir_all(output).with_context(|| format!("cannot create {}", output.display()))?;
        eprintln!("Seed {}; logs in {}", options.seed, output.display());
        let mut postgres = Postgres::temporary().await?;
        let (database_url, superuser) = (postgres.url(), postgres.connect().await?);
        faults::install_clock(&superuser).await?;
        postgres.switch_to_ordinary_role().await?;
        let redis = Redis::start_with(RedisConfig { lines: vec!["save 5 1".to_owned()], ..Default::default() }).await?;
        let stripe = StandIn::start(unreliable_provider(options.seed)).await?;
        let secret = random_secret();
        let environment = [
            ("OUTCRY_JWT_SECRET", secret.as_str()),
            ("OUTCRY_STRIPE_URL", stripe.url()),
            ("OUTCRY_STRIPE_KEY", SECRET_KEY),
            ("OUTCRY_ALLOW_PRIVATE_WEBHOOKS", "true"),
            ("OUTCRY_DRAIN_SECONDS", "2"),
            ("OUTCRY_HEARTBEAT_SECONDS", "10"),
        ];
        let settings = Settings {
            binary: options.binary.clone(),
            front: options.front,
            postgres: &postgres,
            redis: &redis,
            environment: environment.map(|(name, value)| (name, value.to_owned())).into(),
            pages: None,
        };
        let (fleet, links) = Fleet::start_breakable(settings).await?;
        faults::install_disk(&superuser).await?;
        let (prometheus, redis_url) = (Prometheus::start(&fleet).await?, redis.url());
        let api = Api::new(&fleet.proxy, &secret)?;
        let saboteur = Arc::new(Saboteur::new((postgres, redis, fleet), links, database_url.clone(), output)?);
        let stalled: Duration = faults::plan_stalls(options.seed).iter().map(|(_, lasts)| *lasts).sum();
        let load = Load::start(api, options, Duration::from_secs(options.seconds) + stalled).await?;
        let _end_load = load.ended.clone().drop_guard();
        Ok(Self { options: options.clone(), _end_load, load, saboteur, stripe, database_url, redis_url, prometheus })
    }

    pub async fn play(&self) -> anyhow::Result<Report> {
        let Options { seed, faults, seconds, ref output, .. } = self.options;
        // The crash loop restarts the bid APIs, which at the end would repair what the other faults had left.
        let [(crash_loop, lasts), other_stalls @ ..] = faults::plan_stalls(seed);
        self.saboteur.stall(crash_loop, lasts, &self.load).await?;
        let mut samples = Vec::new();
        tokio::select! {
            () = self.saboteur.wreak(seed, faults, Duration::from_secs(seconds)) => {}
            Err(error) = self.sample_memory(&mut samples) => return Err(error),
        }
        for (kind, lasts) in other_stalls {
            self.saboteur.stall(kind, lasts, &self.load).await?;
        }
        self.load.close().await;
        let healed = Instant::now();
        let evidence = self.evidence_at_rest().await;
        let rested_after = healed.elapsed();
        // Only now, since a restart would repair a frozen watcher or a drifted gate before the auditor saw it.
        self.saboteur.restart_in_turn(&[]).await;
        let after_restart = match self.evidence_at_rest().await {
            Ok(evidence) => audit(&evidence).to_string(),
            Err(error) => format!("{error:#}"),
        };
        self.saboteur.inspect().await;

        let mut record = self.saboteur.record.lock().clone();
        record.failures.extend_from_slice(&self.load.failures.lock());
        record.failures.extend((!after_restart.is_empty()).then(|| format!("after a restart:\n{after_restart}")));
        let report = Report::new(seed, record, &evidence?, memory::trends(&samples), rested_after);
        fs::write(output.join("report.txt"), report.to_string())?;
        Ok(report)
    }

    /// What the clients have been told and what the books say, at this moment.
    pub async fn evidence(&self) -> anyhow::Result<Evidence> {
        let books = gather::books(&self.load.api, &self.database().await?, || self.stripe.ledger()).await?;
        let faults::Record { outages, stalls, leaps, .. } = self.saboteur.record.lock().clone();
        Ok(Evidence { clients: self.load.record.lock().clone(), books, outages, stalls, leaps })
    }

    pub async fn database(&self) -> anyhow::Result<Client> {
        let (client, connection) = tokio_postgres::connect(&self.database_url, NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    /// Lots are still closing and orders being charged, so findings count only if they outlast the deadline.
    async fn evidence_at_rest(&self) -> anyhow::Result<Evidence> {
        self.stripe.set_behaviour(Behaviour::default());
        let healed = Instant::now();
        loop {
            if self.options.skip_leases {
                self.database().await?.batch_execute(SKIP_LEASES).await?;
            }
            let evidence = self.evidence().await?;
            let findings = audit(&evidence);
            fs::write(self.options.output.join("report.txt"), format!("Not yet at rest:\n{findings}"))?;
            if !findings.may_pass_with_time()
                || findings.count(Kind::WorkPutOff) > 0
                || healed.elapsed() > REST_DEADLINE
            {
                return Ok(evidence);
            }
            sleep(Duration::from_secs(2)).await;
        }
    }

    async fn sample_memory(&self, samples: &mut Vec<Sample>) -> anyhow::Result<()> {
        let (began, mut ticks) = (Instant::now(), tokio::time::interval(memory::SAMPLE_EVERY));
        loop {
            ticks.tick().await;
            let running = processes::list().await?;
            for (&node, &pid) in &self.saboteur.record.lock().pids {
                let found = running.iter().find(|entry| entry.pid == pid && entry.resident_kib > 0);
                let second = began.elapsed().as_secs();
                samples.extend(found.map(|entry| Sample { second, node, pid, resident_kib: entry.resident_kib }));
            }
            fs::write(self.options.output.join("memory.csv"), memory::to_csv(samples))?;
        }
    }
}

fn unreliable_provider(seed: u64) -> Behaviour {
    Behaviour {
        seed,
        latency_ms: 200,
        jitter_ms: 150,
        other_latency_ms: 20,
        decline_rate: 0.1,
        rate_limit_rate: 0.01,
        error_rate: 0.02,
        silent_charge_rate: 0.005,
    }
}
