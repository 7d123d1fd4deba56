//! A private Postgres server.

mod account;

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use tokio_postgres::{Client, NoTls};

use crate::programs::find_postgres;
use crate::{Port, Process, stored_secret};
use account::Account;

const USER: &str = "outcry";
/// The database that `initdb` makes.
const FIRST_DATABASE: &str = "postgres";
const SETTINGS: [&str; 5] =
    ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=on", "max_connections=500", "lc_messages=C"];
/// How long the processes of an earlier server get to let go of the data.
const PREDECESSOR_DEADLINE: Duration = Duration::from_secs(30);
const PREDECESSOR_SIGNS: [&str; 3] = ["already exists", "is still in use", "Address already in use"];

/// A Postgres server on loopback, with `fsync` on and a password. It stops when dropped.
#[derive(Debug)]
pub struct Postgres {
    process: Process,
    port: Port,
    home: PathBuf,
    account: Account,
    programs: PathBuf,
    /// Whom the URLs log in as.
    role: &'static str,
    password: String,
    settings: Vec<String>,
}

impl Postgres {
    pub const ORDINARY_ROLE: &str = "outcry_service";

    /// Starts a server whose data stays in `directory`. The caller sees to it that nobody else is using that.
    pub async fn start(directory: &Path) -> anyhow::Result<Self> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
        let home = directory.canonicalize()?;
        // SIGINT is Postgres's fast shutdown, which leaves nothing to recover.
        Self::launch(Process::new(home.join("log"), Signal::INT, None)?, home, &[]).await
    }

    /// Starts a server whose data is deleted with it.
    pub async fn temporary() -> anyhow::Result<Self> {
        Self::temporary_with(&[]).await
    }

    /// Like [`Self::temporary`], with further settings such as `"ssl=on"`.
    pub async fn temporary_with(settings: &[&str]) -> anyhow::Result<Self> {
        let home = crate::process::scratch_directory("postgres")?;
        Self::launch(Process::new(home.join("log"), Signal::QUIT, Some(&home))?, home, settings).await
    }

    async fn launch(process: Process, home: PathBuf, settings: &[&str]) -> anyhow::Result<Self> {
        let major = fs::read_to_string(home.join("data/PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let mut postgres = Self {
            process,
            port: Port::reserve()?,
            account: Account::with_home(&home)?,
            programs: find_postgres(major)?,
            role: USER,
            password: stored_secret(&home.join("password"))?,
            settings: SETTINGS.iter().chain(settings).map(|setting| format!("--{setting}")).collect(),
            home,
        };
        if postgres.home.join("data").exists() {
            postgres.stop_orphan().await;
        } else {
            postgres.create_data().await.context("initdb could not create the database files")?;
        }
        postgres.restart().await?;
        Ok(postgres)
    }

    /// Builds the data under another name, so that an interrupted first start leaves nothing half made.
    async fn create_data(&mut self) -> anyhow::Result<()> {
        let draft = format!("draft-{}", std::process::id());
        self.account.give(&self.home.join("password"))?;
        let mut initdb = self.account.command(&self.programs.join("initdb"))?;
        initdb.args(["--username", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        initdb.arg("--pwfile").arg(self.account.path("password")).arg("--pgdata").arg(self.account.path(&draft));
        self.process.spawn(&mut initdb)?;
        self.process.wait_for_log(&["Success."]).await?;
        Ok(fs::rename(self.home.join(draft), self.home.join("data"))?)
    }

    /// Stops a server that lost both its owner and its watchdog. Accepting this directory's password proves that
    /// the pid file is not a stale one whose number now belongs to some other process.
    async fn stop_orphan(&self) -> Option<()> {
        let pid_file = fs::read_to_string(self.home.join("data/postmaster.pid")).ok()?;
        let lines: Vec<_> = pid_file.lines().collect();
        let pid = Pid::from_raw(lines.first()?.parse().ok().filter(|pid| *pid > 0)?)?;
        rustix::process::test_kill_process(pid).ok()?;
        let url = self.url_via(([127, 0, 0, 1], lines.get(3)?.parse().ok()?).into(), FIRST_DATABASE);
        tokio::time::timeout(Duration::from_secs(5), connect(&url)).await.ok()?.ok()?;
        kill_process(pid, Signal::INT).ok()
    }

    /// Starts the server again on the same port and data, stopping it first if it is running.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        let began = Instant::now();
        loop {
            let mut postgres = self.account.command(&self.programs.join("postgres"))?;
            postgres.arg("-D").arg(self.account.path("data")).arg(format!("--port={}", self.port.number()));
            self.process.spawn(postgres.args(&self.settings))?;
            let outcome = self.process.wait_for_log(&["ready to accept connections"]).await;
            let log = self.process.log();
            let blocked = outcome.is_err() && PREDECESSOR_SIGNS.iter().any(|sign| log.contains(sign));
            if !blocked || began.elapsed() > PREDECESSOR_DEADLINE {
                return outcome.with_context(|| format!("Postgres did not start in {}", self.home.display()));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Shuts the server down, ending its sessions. Committed data stays.
    pub fn stop(&mut self) {
        self.process.stop();
    }

    /// `kill -9` of the postmaster. Its backends notice and exit.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// The postmaster's pid while it runs. Each session is a further process, a child of this one.
    pub fn pid(&self) -> Option<u32> {
        self.process.pid()
    }

    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The directory of this server's `psql`, `pg_dump` and `pgbench`.
    pub fn programs(&self) -> &Path {
        &self.programs
    }

    /// The URL of the database that every server starts with.
    pub fn url(&self) -> String {
        self.url_via(self.address(), FIRST_DATABASE)
    }

    /// The URL of `database` when the server is reached at `address`, such as a proxy's.
    pub fn url_via(&self, address: SocketAddr, database: &str) -> String {
        format!("postgres://{}:{}@{address}/{database}", self.role, self.password)
    }

    /// Creates [`Self::ORDINARY_ROLE`], which may make tables in the first database but is no superuser, so limits
    /// bind it. URLs and sessions are that role's from now on.
    pub async fn switch_to_ordinary_role(&mut self) -> anyhow::Result<()> {
        let (role, password) = (Self::ORDINARY_ROLE, &self.password);
        let create = format!("CREATE ROLE {role} LOGIN PASSWORD '{password}'; GRANT ALL ON SCHEMA public TO {role}");
        self.connect().await?.batch_execute(&create).await?;
        self.role = role;
        Ok(())
    }

    /// A session on [`Self::url`].
    pub async fn connect(&self) -> anyhow::Result<Client> {
        connect(&self.url()).await
    }
}

pub(crate) async fn connect(url: &str) -> anyhow::Result<Client> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}
