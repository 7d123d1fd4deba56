//! Opens connections, and writes what a watcher says on them.

use std::fmt::Write;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use mio::{Interest, Registry, Token};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};
use socket2::{Domain, Socket, Type};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use url::Position;

use super::link::Link;
use super::{CrowdPlan, Group, Transport};

/// Small, so that a slow reader's backlog lands on the server and not in this machine's kernel.
const SLOW_READER_BUFFER_BYTES: usize = 2048;

pub struct Dialer {
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
    registry: Registry,
}

impl Dialer {
    pub fn new(plan: &CrowdPlan, registry: Registry) -> anyhow::Result<Self> {
        let mut tls = None;
        if plan.url.scheme() == "https" {
            let host = plan.url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
            let mut config = crate::tls::client_config(plan.ca_file.as_deref(), plan.post_quantum)?;
            // Watchers are strangers to each other, so each pays for a whole handshake.
            config.resumption = rustls::client::Resumption::disabled();
            tls = Some((Arc::new(config), host.try_into()?));
        }
        Ok(Self { tls, registry })
    }

    /// An error here is this machine's fault: the server has not been heard from yet.
    pub fn dial(&self, plan: &CrowdPlan, group: &Group, turn: usize, token: Token) -> io::Result<Link> {
        let address = plan.addresses[turn % plan.addresses.len()];
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_tcp_nodelay(true)?;
        if group.reads_every.is_some() {
            socket.set_recv_buffer_size(SLOW_READER_BUFFER_BYTES)?;
        }
        if !plan.sources.is_empty() {
            let source = plan.sources[turn / plan.addresses.len() % plan.sources.len()];
            socket.bind(&SocketAddr::new(source, 0).into())?;
        }
        // Any other outcome of connecting shows up when the socket is first used.
        if let Err(error) = socket.connect(&address.into())
            && error.kind() == io::ErrorKind::AddrNotAvailable
        {
            return Err(error);
        }
        let mut stream = mio::net::TcpStream::from_std(socket.into());
        self.registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE)?;
        let tls = self.tls.clone().map(|(config, name)| ClientConnection::new(config, name).map(Box::new));
        Ok(Link::new(stream, tls.transpose().map_err(io::Error::other)?))
    }
}

pub fn request(plan: &CrowdPlan, transport: Transport, ids: &[String], etag: Option<&str>) -> String {
    let (prefix, host) = (plan.url.path().trim_end_matches('/'), &plan.url[Position::BeforeHost..Position::AfterPort]);
    let mut head = format!("GET {prefix}{} HTTP/1.1\r\nHost: {host}\r\n", plan.dialect.path(transport, ids));
    _ = match (transport, etag) {
        (Transport::WebSocket, _) => write!(
            head,
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {}\r\n",
            generate_key()
        ),
        (Transport::Sse, _) => write!(head, "Accept: text/event-stream\r\n"),
        (Transport::Poll { .. }, Some(etag)) => write!(head, "If-None-Match: {etag}\r\n"),
        (Transport::Poll { .. }, None) => Ok(()),
    };
    head + "User-Agent: outcry-loadtest\r\n\r\n"
}

pub fn write_frame(mut frame: Frame, output: &mut Vec<u8>) {
    frame.header_mut().mask = Some(rand::random());
    frame.format(output).expect("a vector takes any write");
}
