//! Starts each push server on a core of its own, and says how its watchers talk to it.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use outcry_loadtest::{crowd::Dialect, measure::usage::Usage, site::cores, tls};
use outcry_local::{Certificate, Port, Process, Redis, Signal, find_program};
use tempfile::TempDir;

const SERVER_CORE: usize = 0;

/// The crowd, the publisher and Outcry's Redis share it.
const CROWD_CORE: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Contender {
    Outcry,
    OutcryPlain,
    OutcrySend,
    Bun,
    BunTick,
    Nchan,
    Nats,
    Sockudo,
    Bare,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Outcry => "Outcry",
            Self::OutcryPlain => "Outcry, no TLS",
            Self::OutcrySend => "Outcry, no io_uring",
            Self::Bun => "Bun",
            Self::BunTick => "Bun + tick",
            Self::Nchan => "Nchan",
            Self::Nats => "NATS",
            Self::Sockudo => "Sockudo",
            Self::Bare => "Bare send(), no TLS",
        }
    }

    pub fn is_outcry(self) -> bool {
        matches!(self, Self::Outcry | Self::OutcryPlain | Self::OutcrySend)
    }

    fn has_tls(self) -> bool {
        !matches!(self, Self::OutcryPlain | Self::Bare)
    }

    pub fn dialect(self) -> Dialect {
        let path = "/watch/{ids}".to_owned();
        let plain =
            Dialect { websocket_path: path.clone(), sse_path: path, sends_snapshots: false, ..Dialect::outcry() };
        match self {
            _ if self.is_outcry() => Dialect::outcry(),
            Self::Nats => Dialect {
                greeting: Some(NATS_GREETING.to_owned()),
                subscribe: Some("SUB {id} {id}\r\n".to_owned()),
                keep_alive: Some(("PING".to_owned(), "PONG\r\n".to_owned())),
                ..plain
            },
            Self::Sockudo => crate::pusher::dialect(),
            _ => plain,
        }
    }
}

pub const NATS_GREETING: &str = "CONNECT {\"verbose\":false}\r\n";

pub struct Server {
    pub process: Process,
    pub redis: Option<Redis>,
    certificate: Option<Certificate>,
    port: Port,
    _folder: TempDir,
}

impl Server {
    pub async fn start(contender: Contender, outcry: &Path) -> anyhow::Result<Self> {
        let (folder, port) = (tempfile::tempdir()?, Port::reserve()?);
        cores::pin(&[CROWD_CORE])?;
        let redis = if contender.is_outcry() { Some(Redis::start().await?) } else { None };
        let (address, number) = (port.address(), port.number().to_string());
        let certificate = contender.has_tls().then(Certificate::new).transpose()?;
        // The peers' files name the certificate and its key relative to this folder.
        for file in certificate.iter().flat_map(|it| [it.chain_file(), it.key_file()]) {
            std::fs::copy(&file, folder.path().join(file.file_name().unwrap_or_default()))?;
        }
        let file = |name: &str, text: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, text.replace("{port}", &number)).map(|()| path)
        };
        let mut command = Command::new(match contender {
            Contender::Outcry | Contender::OutcryPlain | Contender::OutcrySend => outcry.to_owned(),
            Contender::Bun | Contender::BunTick => find_program("bun")?,
            Contender::Nchan => find_program("nginx")?,
            Contender::Nats => find_program("nats-server")?,
            Contender::Sockudo => find_program("sockudo")?,
            Contender::Bare => std::env::current_exe()?,
        });
        match contender {
            Contender::Outcry | Contender::OutcryPlain | Contender::OutcrySend => command
                .args(["gateway", "--listen", &address.to_string(), "--admin-listen", "127.0.0.1:0"])
                .args(["--drain-seconds", "0"])
                .args(certificate.iter().flat_map(Certificate::flags))
                .args((contender == Contender::OutcrySend).then_some("--no-io-uring"))
                .envs(redis.iter().map(|redis| ("OUTCRY_REDIS_URL", redis.url()))),
            Contender::Bun | Contender::BunTick => command
                .arg(file("bun.js", include_str!("../peers/bun.js"))?)
                .envs([("PORT", &*number), ("NODE_ENV", "production"), ("DO_NOT_TRACK", "1")])
                .envs((contender == Contender::BunTick).then_some(("TICK_MS", "500"))),
            Contender::Nchan => {
                command.args(["-p", ".", "-c"]).arg(file("nginx.conf", include_str!("../peers/nchan.conf"))?)
            }
            Contender::Nats => command.arg("-c").arg(file("nats.conf", include_str!("../peers/nats.conf"))?),
            Contender::Sockudo => {
                let settings = include_str!("../peers/sockudo.env").replace("{port}", &number);
                command.envs(settings.lines().filter_map(|line| line.split_once('=')))
            }
            Contender::Bare => command.args(["--serve-bare", &number]),
        };
        let mut process = Process::new(folder.path().join("log"), Signal::TERM, None)?;
        cores::pin(&[SERVER_CORE])?;
        process.spawn(command.current_dir(&folder))?;
        cores::pin(&[CROWD_CORE])?;
        process.wait_until(|| async { tokio::net::TcpStream::connect(address).await.is_ok() }).await?;
        Ok(Self { process, redis, certificate, port, _folder: folder })
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// What clients must trust, if the server has TLS.
    pub fn ca_file(&self) -> Option<PathBuf> {
        self.certificate.as_ref().map(Certificate::chain_file)
    }

    pub fn usage(&self) -> anyhow::Result<Usage> {
        Usage::of(&[self.process.pid().context("the server has gone")?]).context("the comparison needs Linux's /proc")
    }

    /// Whether it agrees on X25519MLKEM768 with a client that offers it.
    pub fn has_post_quantum(&self) -> anyhow::Result<bool> {
        match self.ca_file() {
            Some(ca_file) => tls::agrees_on_post_quantum(self.address(), &ca_file),
            None => Ok(false),
        }
    }
}
