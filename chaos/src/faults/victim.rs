//! Killing, freezing and restarting one member of the fleet.

use std::{fs::File, io::Write, time::Duration};

use anyhow::{Context, ensure};
use outcry_deploy::{Proxy, Server};
use outcry_local::{Postgres, Process, Redis, Signal};
use tokio::time::{Instant, sleep};

use crate::processes::signal_children;

const STOP_DEADLINE: Duration = Duration::from_secs(60);
/// A bid API may exit if its database is away at the start. A supervisor would start it again.
const START_DEADLINE: Duration = Duration::from_secs(120);

pub enum Program {
    Postgres(Postgres),
    Redis(Redis),
    Server(Server),
    Proxy(Box<Proxy>),
}

pub struct Victim {
    pub program: Program,
    /// The logs of all its lives.
    pub log: File,
}

impl Victim {
    pub fn process(&mut self) -> &mut Process {
        match &mut self.program {
            Program::Postgres(postgres) => postgres.process(),
            Program::Redis(redis) => redis.process(),
            Program::Server(server) => &mut server.service.process,
            Program::Proxy(proxy) => &mut proxy.process,
        }
    }

    pub fn require_running(&mut self) -> anyhow::Result<u32> {
        let process = self.process();
        ensure!(process.is_running(), "it exited by itself, saying:\n{}", process.log_tail());
        process.pid().context("it has no pid")
    }

    pub async fn freeze(&mut self) -> anyhow::Result<()> {
        let pid = self.require_running()?;
        self.process().signal(Signal::STOP);
        signal_children(pid, Signal::STOP).await
    }

    pub async fn thaw(&mut self) -> anyhow::Result<()> {
        signal_children(self.require_running()?, Signal::CONT).await?;
        self.process().signal(Signal::CONT);
        Ok(())
    }

    pub async fn kill(&mut self) -> anyhow::Result<()> {
        let pid = self.require_running()?;
        self.process().signal(Signal::STOP);
        signal_children(pid, Signal::KILL).await?;
        self.end(Signal::KILL).await
    }

    pub async fn stop(&mut self) -> anyhow::Result<()> {
        self.require_running()?;
        // On SIGTERM, Postgres would wait for its clients to leave.
        self.end(if matches!(self.program, Program::Postgres(_)) { Signal::INT } else { Signal::TERM }).await
    }

    async fn end(&mut self, signal: Signal) -> anyhow::Result<()> {
        self.process().signal(signal);
        let asked = Instant::now();
        while self.process().is_running() {
            ensure!(asked.elapsed() < STOP_DEADLINE, "it was still running {STOP_DEADLINE:?} after {signal:?}");
            sleep(Duration::from_millis(20)).await;
        }
        self.keep_log()
    }

    /// Redis comes back empty unless `from_snapshot`.
    pub async fn start(&mut self, from_snapshot: bool) -> anyhow::Result<()> {
        let began = Instant::now();
        loop {
            let outcome = match &mut self.program {
                Program::Postgres(postgres) => postgres.restart().await,
                Program::Redis(redis) if from_snapshot => redis.restart_from_last_save().await,
                Program::Redis(redis) => redis.restart().await,
                Program::Server(server) => server.start().await,
                Program::Proxy(proxy) => proxy.restart().await,
            };
            if outcome.is_ok() || began.elapsed() > START_DEADLINE {
                return outcome;
            }
            self.keep_log()?;
            sleep(Duration::from_millis(500)).await;
        }
    }

    /// Saves the log of this life, which the next would overwrite. A task's panic does not end a server.
    pub fn keep_log(&mut self) -> anyhow::Result<()> {
        let log = self.process().log();
        self.log.write_all(log.as_bytes())?;
        let panic = log.lines().find(|line| line.contains("panicked at"));
        panic.map_or(Ok(()), |line| Err(anyhow::anyhow!("{line}")))
    }
}
