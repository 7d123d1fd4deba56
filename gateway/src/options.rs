use std::{net::SocketAddr, path::PathBuf};

use clap::value_parser;
use outcry_shared::service::{
    http::{CorsOptions, ListenerOptions},
    redis::RedisOptions,
    tokens::TokenOptions,
};

use crate::{
    flow::Timing,
    shard::{MAX_MESSAGE_BYTES, Settings},
};

/// Pushes live prices to watchers over WebSocket, SSE and polling
#[derive(Clone, clap::Parser)]
pub struct Options {
    /// Address for watchers
    #[arg(long, env = "OUTCRY_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,

    #[command(flatten)]
    pub listener: ListenerOptions,

    /// Address for /healthz, /readyz, /metrics and /status. Keep it private
    #[arg(long, env = "OUTCRY_ADMIN_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:9090")]
    pub admin_listen: SocketAddr,

    #[command(flatten)]
    pub redis: RedisOptions,

    /// Address of the bid API, which keeps prices flowing while Redis is down [default: Redis alone]
    #[arg(long, env = "OUTCRY_API_URL", value_name = "URL")]
    pub api_url: Option<url::Url>,

    /// PEM certificates to trust for an https:// --api-url, beside the system's
    #[arg(long, env = "OUTCRY_API_CA_FILE", value_name = "FILE")]
    pub api_ca_file: Option<PathBuf>,

    /// Most requests a second to the bid API, each for up to 200 ids
    #[arg(long, env = "OUTCRY_API_READS_PER_SECOND", value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u32).range(2..=1000))]
    pub api_reads_per_second: u32,

    /// Most WebSocket and SSE connections. The limit on open files may lower it
    #[arg(long, env = "OUTCRY_MAX_CONNECTIONS", value_name = "N", default_value_t = 100_000)]
    pub max_connections: usize,

    /// Most connections from one address or IPv6 /64 [default: 10000 from a public one, any from a private one]
    #[arg(long, env = "OUTCRY_MAX_CONNECTIONS_PER_ADDRESS", value_name = "N")]
    pub max_connections_per_address: Option<usize>,

    /// Most auctions and sales followed at once. Each costs about 1 KB and a Redis subscription
    #[arg(long, env = "OUTCRY_MAX_TOPICS", value_name = "N", default_value_t = 200_000)]
    pub max_topics: usize,

    /// Most of those that one address was the first to ask for [default: 20000 from a public one, any from a private one]
    #[arg(long, env = "OUTCRY_MAX_TOPICS_PER_ADDRESS", value_name = "N")]
    pub max_topics_per_address: Option<usize>,

    /// Share the address with other gateways on this machine. Each needs its own --admin-listen [default: off]
    #[arg(long, env = "OUTCRY_REUSE_PORT", value_parser = clap::builder::BoolishValueParser::new())]
    pub reuse_port: bool,

    /// After SIGTERM, the time over which watchers are moved to other gateways
    #[arg(long, env = "OUTCRY_DRAIN_SECONDS", value_name = "SECONDS", default_value_t = 20)]
    #[arg(value_parser = value_parser!(u32).range(..=3600))]
    pub drain_seconds: u32,

    /// Longest silence on a stream. Keep it under every proxy's idle timeout
    #[arg(long, env = "OUTCRY_HEARTBEAT_SECONDS", value_name = "SECONDS", default_value_t = 25)]
    #[arg(value_parser = value_parser!(u32).range(1..=3600))]
    pub heartbeat_seconds: u32,

    /// A watcher that takes no byte for this long, or has vanished, is dropped
    #[arg(long, env = "OUTCRY_STALL_SECONDS", value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..=3600))]
    pub stall_seconds: u32,

    /// Write with plain send(), as happens anyway where io_uring is forbidden [default: off]
    #[arg(long, env = "OUTCRY_NO_IO_URING", value_parser = clap::builder::BoolishValueParser::new())]
    pub no_io_uring: bool,

    #[command(flatten)]
    pub tokens: TokenOptions,

    #[command(flatten)]
    pub cors: CorsOptions,
}

impl Options {
    pub(crate) fn shard_settings(&self) -> anyhow::Result<Settings> {
        Ok(Settings {
            timing: Timing { heartbeat_ms: self.heartbeat_seconds * 1000, stall_ms: self.stall_seconds * 1000 },
            verifier: self.tokens.verifier()?,
            max_message_bytes: MAX_MESSAGE_BYTES,
            io_uring: !self.no_io_uring,
            #[cfg(test)]
            echo: false,
        })
    }
}
