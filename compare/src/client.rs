//! An HTTP/1.1 client as lean as pgbench, for loads that share their cores with the server.

use std::{fmt, io::Write, net::SocketAddr};

use anyhow::{Context, bail, ensure};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub struct Client {
    stream: TcpStream,
    bytes: Vec<u8>,
}

impl Client {
    pub async fn connect(address: SocketAddr) -> anyhow::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, bytes: Vec::with_capacity(2048) })
    }

    pub async fn get(&mut self, path: &str) -> anyhow::Result<()> {
        self.prepare(format_args!("GET {path} HTTP/1.1\r\nHost: outcry\r\n\r\n"))?;
        self.answer(&[200]).await.map(drop)
    }

    /// Gives the status.
    pub async fn bid(&mut self, token: &str, lot: u64, amount: u64) -> anyhow::Result<u16> {
        let (body, key) = (format!(r#"{{"amount":{amount}}}"#), rand::random::<u128>());
        self.prepare(format_args!(
            "POST /v1/auctions/lot-{lot}/bids HTTP/1.1\r\nHost: outcry\r\nAuthorization: Bearer {token}\r\n\
             Idempotency-Key: {key:x}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))?;
        self.answer(&[201, 409, 422, 503]).await
    }

    fn prepare(&mut self, request: fmt::Arguments) -> std::io::Result<()> {
        self.bytes.clear();
        self.bytes.write_fmt(request)
    }

    /// Sends what has been prepared, and gives the answer's status.
    async fn answer(&mut self, expected: &[u16]) -> anyhow::Result<u16> {
        self.stream.write_all(&self.bytes).await?;
        self.bytes.clear();
        loop {
            ensure!(self.stream.read_buf(&mut self.bytes).await? > 0, "the server hung up");
            let mut headers = [httparse::EMPTY_HEADER; 32];
            let mut response = httparse::Response::new(&mut headers);
            let httparse::Status::Complete(head) = response.parse(&self.bytes)? else { continue };
            let length = response.headers.iter().find(|header| header.name == "content-length").context("no length")?;
            match response.code {
                _ if self.bytes.len() < head + str::from_utf8(length.value)?.parse::<usize>()? => {}
                Some(status) if expected.contains(&status) => return Ok(status),
                _ => bail!("a request failed: {}", String::from_utf8_lossy(&self.bytes)),
            }
        }
    }
}
