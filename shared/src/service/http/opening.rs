//! What comes before a connection's first request: a balancer's PROXY header, and the TLS handshake.

use std::{future::poll_fn, net::IpAddr, sync::Arc, time::Duration};

use axum::http::HeaderMap;
use futures::future::AbortHandle;
use ipnet::IpNet;
use parking_lot::Mutex;
use rustls::{ContentType, ServerConfig};
use tokio::{sync::Semaphore, time::Instant};

use super::{ClientAddress, Problem, eviction::EvictionQueue, proxy_header::ProxyHeader, stream::Stream};
use crate::service::tls::Handshake;

/// TLS handshakes under way. A core finishes about this many in a second, which is several round trips.
const MAX_HANDSHAKES: usize = 8_192;

/// The most that a PROXY header or a handshake may leave waiting for its end. A browser's hello is about 2 KiB.
const MAX_PENDING_BYTES: usize = 32 * 1024;

/// Each thread does this many handshakes' sums, about as much work as a slice of writes, and then its other tasks.
const HANDSHAKES_PER_TURN: usize = 4;

const WARN_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Opening {
    tls: Option<Tls>,
    trusted_proxies: Vec<IpNet>,
    proxy_protocol: bool,
    last_warning: Mutex<Option<Instant>>,
}

struct Tls {
    config: Arc<ServerConfig>,
    under_way: EvictionQueue,
    max_under_way: usize,
    turns: Semaphore,
}

pub(super) struct Opened {
    /// The other end of the socket, or the client that its PROXY header names.
    pub peer: IpAddr,
    /// The client does not speak what this port does. This tells it so, in plain HTTP.
    pub misdirected: Option<Problem>,
}

impl Opening {
    pub fn new(tls: Option<Arc<ServerConfig>>, trusted_proxies: Vec<IpNet>, proxy_protocol: bool) -> Self {
        let turns = Semaphore::new(HANDSHAKES_PER_TURN * tokio::runtime::Handle::current().metrics().num_workers());
        let tls =
            tls.map(|config| Tls { config, under_way: EvictionQueue::default(), max_under_way: MAX_HANDSHAKES, turns });
        Self { tls, trusted_proxies, proxy_protocol, last_warning: Mutex::default() }
    }

    pub fn is_tls(&self) -> bool {
        self.tls.is_some()
    }

    /// Returns once every handshake that was waiting for the processor has had it.
    pub async fn caught_up(&self) {
        if let Some(tls) = &self.tls {
            _ = tls.turns.acquire().await;
        }
    }

    pub fn client_address(&self, peer: IpAddr, headers: &HeaderMap) -> ClientAddress {
        // A layer 4 balancer does not touch the headers, so the client wrote them.
        ClientAddress::forwarded(peer, headers, if self.proxy_protocol { &[] } else { &self.trusted_proxies })
    }

    /// `None` if the connection is of no further use.
    pub async fn open(&self, stream: &mut Stream, mut peer: IpAddr, evict: &AbortHandle) -> Option<Opened> {
        let (mut input, mut misdirected) = (Vec::new(), None);
        if self.proxy_protocol && self.trusted_proxies.iter().any(|proxies| proxies.contains(&peer)) {
            let mut header = ProxyHeader::Incomplete;
            while header == ProxyHeader::Incomplete {
                receive(stream, &mut input).await?;
                header = ProxyHeader::parse(&input);
            }
            if let ProxyHeader::Whole { length, client } = header {
                input.drain(..length);
                peer = client.unwrap_or(peer);
            } else {
                let cause = "this address is a --trusted-proxy, so with --proxy-protocol it must send a PROXY header";
                misdirected = Some(self.wrong_proxy_setting(peer, cause));
            }
        }
        if let (Some(tls), None) = (&self.tls, &misdirected) {
            if input.is_empty() {
                receive(stream, &mut input).await?;
            }
            if ContentType::from(input[0]) == ContentType::Handshake {
                return tls.shake_hands(stream, input, evict).await.map(|()| Opened { peer, misdirected: None });
            }
            misdirected = Some(if ProxyHeader::starts(&input) {
                self.wrong_proxy_setting(
                    peer,
                    "a PROXY header needs --proxy-protocol, and its sender in --trusted-proxy",
                )
            } else {
                count_failure("plain_http");
                Problem::invalid_request("this port speaks TLS: use https:// or wss://")
            });
        }
        if input.is_empty() {
            // hyper's 16 KiB of buffers are not spent on a client that has sent nothing.
            stream.tcp.readable().await.ok()?;
        }
        stream.accept_bytes(&input);
        Some(Opened { peer, misdirected })
    }

    /// The operator must hear of it, since the answer may go to a balancer that shows it to nobody.
    fn wrong_proxy_setting(&self, peer: IpAddr, cause: &'static str) -> Problem {
        count_failure("proxy_header");
        let mut last_warning = self.last_warning.lock();
        if last_warning.is_none_or(|then| then.elapsed() >= WARN_EVERY) {
            *last_warning = Some(Instant::now());
            tracing::warn!(%peer, cause, "refusing connections");
        }
        Problem::invalid_request(cause)
    }
}

impl Tls {
    async fn shake_hands(&self, stream: &mut Stream, mut input: Vec<u8>, evict: &AbortHandle) -> Option<()> {
        if self.under_way.len() >= self.max_under_way && self.under_way.evict(Instant::now()) {
            count_failure("evicted");
        }
        let _place = self.under_way.join(evict, Instant::now());
        let mut handshake = Handshake::new(self.config.clone()).ok()?;
        loop {
            let turn = self.turns.acquire().await;
            let outcome = handshake.advance(&mut input, &mut stream.unsent);
            // A client whose request is already here is not waiting for the end of the handshake.
            stream.holds_unsent = outcome == Ok(true) && !input.is_empty();
            let sent = futures::poll!(poll_fn(|context| stream.poll_send(context)));
            // Keeping the turn until the runtime has been round is what lets the shards in between handshakes.
            tokio::task::yield_now().await;
            drop(turn);
            if sent.is_pending() {
                poll_fn(|context| stream.poll_send(context)).await.ok()?;
            }
            if outcome.inspect_err(note_error).ok()? {
                break;
            }
            receive(stream, &mut input).await?;
        }
        let kind = if handshake.is_resumed() { "resumed" } else { "full" };
        stream.tls = Some(handshake.into_session().inspect_err(note_error).ok()?);
        stream.accept_bytes(&input);
        metrics::counter!("outcry_tls_handshakes_total", "kind" => kind).increment(1);
        Some(())
    }
}

/// Adds at least one byte to `input`.
async fn receive(stream: &mut Stream, input: &mut Vec<u8>) -> Option<()> {
    let before = input.len();
    if before >= MAX_PENDING_BYTES {
        count_failure("too_large");
        return None;
    }
    poll_fn(|context| stream.poll_receive(context, |_, bytes| input.extend_from_slice(bytes))).await.ok()?;
    (input.len() > before).then_some(())
}

fn note_error(error: &rustls::Error) {
    tracing::debug!(%error, "a TLS handshake has failed");
    count_failure("tls");
}

pub(super) fn count_failure(reason: &'static str) {
    metrics::counter!("outcry_handshake_failures_total", "reason" => reason).increment(1);
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::AsyncWriteExt,
        net::{TcpListener, TcpStream},
    };

    use super::*;
    use crate::service::tls::TlsOptions;

    fn opening(max_under_way: usize) -> Opening {
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let pair = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&pair, identity.cert.pem() + &identity.signing_key.serialize_pem()).unwrap();
        let options = TlsOptions { tls_certificate: Some(pair.path().into()), tls_key: Some(pair.path().into()) };
        let mut opening = Opening::new(options.server_config().unwrap(), Vec::new(), false);
        opening.tls.as_mut().unwrap().max_under_way = max_under_way;
        opening
    }

    /// Both ends of a connection on which the client has sent `bytes`.
    async fn connect(bytes: &[u8]) -> (TcpStream, Stream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (server, _) = listener.accept().await.unwrap();
        client.write_all(bytes).await.unwrap();
        server.readable().await.unwrap();
        (client, Stream::new(server))
    }

    #[tokio::test]
    async fn past_the_bound_on_handshakes_the_oldest_gives_way() {
        let (opening, evictions) = (opening(2), [(); 3].map(|()| AbortHandle::new_pair().0));
        let mut connections = futures::future::join_all([[22, 3, 1]; 3].iter().map(|start| connect(start))).await;
        let mut under_way = Vec::new();
        for ((_, stream), evict) in connections.iter_mut().zip(&evictions) {
            under_way.push(Box::pin(opening.open(stream, [127, 0, 0, 1].into(), evict)));
            assert!(futures::poll!(under_way.last_mut().unwrap()).is_pending());
        }
        assert_eq!(evictions.each_ref().map(AbortHandle::is_aborted), [true, false, false]);
    }

    #[tokio::test]
    async fn a_hello_that_goes_on_and_on_is_given_up() {
        let record = |start: &[u8]| [&[22, 3, 1, 0x40, 0], start, &[0; 0x4000 - 4]].concat();
        let (_client, mut stream) = connect(&[record(&[1, 0, 0xff, 0]), record(&[0; 4])].concat()).await;
        let (opening, (evict, _)) = (opening(1), AbortHandle::new_pair());
        let opened =
            tokio::time::timeout(Duration::from_secs(60), opening.open(&mut stream, [127, 0, 0, 1].into(), &evict));
        assert!(opened.await.unwrap().is_none() && stream.unsent.is_empty());
    }
}
