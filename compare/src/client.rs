//! An HTTP/1.1 client as lean as pgbench, for loads that share their cores with the server.

use std::{fmt, io::Write, net::SocketAddr, path::Path, sync::Arc};

use anyhow::{Context, bail, ensure};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpSocket,
};
use tokio_rustls::{TlsConnector, rustls::client::Resumption};

pub trait Connection: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Connection for T {}

/// A server on loopback.
pub struct Endpoint {
    address: SocketAddr,
    tls: Option<TlsConnector>,
}

impl Endpoint {
    /// It speaks TLS if there is a `certificate` to trust.
    pub fn new(address: SocketAddr, certificate: Option<&Path>) -> anyhow::Result<Self> {
        let connector = |certificate| {
            let mut config = outcry_loadtest::tls::client_config(Some(certificate), false)?;
            // Each connection stands for a stranger.
            config.resumption = Resumption::disabled();
            anyhow::Ok(Arc::new(config).into())
        };
        Ok(Self { address, tls: certificate.map(connector).transpose()? })
    }

    pub async fn connect(&self) -> anyhow::Result<Box<dyn Connection>> {
        let socket = TcpSocket::new_v4()?;
        socket.set_nodelay(true)?;
        // The local fleet takes 127.0.0.1 for its balancer.
        socket.bind(([127, 0, 2, rand::random_range(1..=16)], 0).into())?;
        let stream = socket.connect(self.address).await?;
        Ok(match &self.tls {
            Some(tls) => Box::new(tls.connect(self.address.ip().into(), stream).await?),
            None => Box::new(stream),
        })
    }
}

pub struct Client {
    stream: Box<dyn Connection>,
    bytes: Vec<u8>,
}

impl Client {
    pub async fn connect(server: &Endpoint) -> anyhow::Result<Self> {
        Ok(Self { stream: server.connect().await?, bytes: Vec::with_capacity(2048) })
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
        self.stream.flush().await?;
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
