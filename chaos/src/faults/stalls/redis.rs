//! Putting the round's own Redis at its `maxmemory`.

use std::net::SocketAddr;

use anyhow::ensure;
use outcry_local::Redis;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub struct RedisMemory {
    address: SocketAddr,
    password: String,
}

impl RedisMemory {
    pub fn of(redis: &Redis) -> Self {
        Self { address: redis.address(), password: redis.password().to_owned() }
    }

    /// A limit of one byte is always exceeded, and 0 is no limit.
    pub async fn set_full(&self, is_full: bool) -> anyhow::Result<()> {
        self.ask(&format!("CONFIG SET maxmemory {}", u8::from(is_full))).await.map(drop)
    }

    /// Since it started.
    pub async fn refused_writes(&self) -> anyhow::Result<usize> {
        let errors = self.ask("INFO errorstats").await?;
        let count = errors.lines().find_map(|line| line.strip_prefix("errorstat_OOM:count="));
        Ok(count.map_or(Ok(0), str::parse)?)
    }

    async fn ask(&self, command: &str) -> anyhow::Result<String> {
        let (mut stream, mut replies) = (TcpStream::connect(self.address).await?, String::new());
        stream.write_all(format!("AUTH {}\r\n{command}\r\nQUIT\r\n", self.password).as_bytes()).await?;
        stream.read_to_string(&mut replies).await?;
        ensure!(!replies.lines().any(|line| line.starts_with('-')), "Redis refused {command}: {replies}");
        Ok(replies)
    }
}
