//! `outcry serve`, over TLS, on a Postgres and a Redis that it is given.

use std::fs;
use std::process::Command;
use std::time::Duration;

use futures::StreamExt;
use outcry_local::testing::{Database, eventually, free_port, redis};
use outcry_local::{Certificate, Redis, Signal, random_secret};
use outcry_shared::service::tokens::{Claims, Role, TokenOptions};
use outcry_shared::wire::Timestamp;
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio_tungstenite::Connector;
use tokio_tungstenite::tungstenite::Message;

use crate::harness::{Running, finish, outcry};

/// A site with one lot.
struct Site {
    process: Running,
    port: u16,
    admin_port: u16,
    keys: TokenOptions,
    certificate: Certificate,
    trusted: reqwest::Certificate,
    redis: Redis,
    database: Database,
}

impl Site {
    /// It may open 556 files, which leaves 300 sockets.
    async fn start(flags: &str) -> Self {
        let (database, redis, certificate) = (Database::create().await, redis().await, Certificate::new().unwrap());
        let (port, admin_port, secret) = (free_port(), free_port(), random_secret());
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "ulimit -n 556 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_outcry"), "serve"]).env_clear();
        shell.args([format!("--listen=127.0.0.1:{port}"), format!("--admin-listen=127.0.0.1:{admin_port}")]);
        shell.args(certificate.flags()).args(flags.split_whitespace()).env("OUTCRY_JWT_SECRET", &secret);
        shell.env("OUTCRY_DATABASE_URL", database.url()).env("OUTCRY_REDIS_URL", redis.url());
        let trusted = reqwest::Certificate::from_pem(&fs::read(certificate.chain_file()).unwrap()).unwrap();
        let (process, keys) = (Running::start(&mut shell), TokenOptions::with_secret(&secret));
        let site = Self { process, port, admin_port, keys, certificate, trusted, redis, database };
        eventually("it is ready", async || site.admin("/readyz").await.is_ok_and(|text| text == "ready\n")).await;
        let ends_at = Timestamp::now() + Duration::from_secs(3600);
        let lot = json!({
            "id": "lot", "title": "A lot", "currency": "USD", "starting_price": 100, "increment": 5, "ends_at": ends_at,
        });
        assert_eq!(site.post("seller", "/v1/auctions", lot).send().await.unwrap().status(), 201);
        site
    }

    /// Each has connections of its own.
    fn new_client(&self) -> Client {
        Client::builder().no_proxy().tls_certs_only([self.trusted.clone()]).build().unwrap()
    }

    fn url(&self, path: &str) -> String {
        format!("https://127.0.0.1:{}{path}", self.port)
    }

    fn token(&self, subject: &str) -> String {
        self.keys.sign(&Claims::new(subject, &[Role::Buyer, Role::Seller], Duration::from_secs(600))).unwrap()
    }

    async fn get(&self, path: &str) -> Response {
        self.new_client().get(self.url(path)).send().await.unwrap()
    }

    fn post(&self, subject: &str, path: &str, body: Value) -> RequestBuilder {
        let request = self.new_client().post(self.url(path)).bearer_auth(self.token(subject));
        request.header("idempotency-key", rand::random::<u64>()).json(&body)
    }

    async fn bid(&self, subject: &str, amount: u64) -> u16 {
        let answer = self.post(subject, "/v1/auctions/lot/bids", json!({ "amount": amount })).send().await;
        answer.unwrap().status().as_u16()
    }

    async fn admin(&self, path: &str) -> reqwest::Result<String> {
        self.new_client().get(format!("http://127.0.0.1:{}{path}", self.admin_port)).send().await?.text().await
    }

    async fn has_metric(&self, line: &str) {
        eventually(line, async || self.admin("/metrics").await.unwrap().contains(line)).await;
    }
}

async fn read_until(stream: &mut Response, text: &str) {
    let mut seen = Vec::new();
    while !String::from_utf8_lossy(&seen).contains(text) {
        seen.extend(stream.chunk().await.unwrap().unwrap());
    }
}

#[tokio::test]
async fn one_port_has_bids_prices_and_pages_and_goes_on_without_redis() {
    let mut site = Site::start("").await;
    let mut stream = site.get("/v1/sse?auctions=lot").await;
    assert_eq!(site.bid("ann", 100).await, 201);
    read_until(&mut stream, r#""bid_count":1"#).await;
    site.redis.kill();
    assert_eq!(site.bid("ben", 200).await, 201);
    read_until(&mut stream, r#""bid_count":2"#).await;

    for (path, status) in
        [("/", 200), ("/lots/lot", 200), ("/client/outcry.js", 200), ("/docs/", 200), ("/demo/identities", 404)]
    {
        assert_eq!(site.get(path).await.status(), status, "{path}");
    }
    assert_eq!(site.post("ann", "/demo/tokens", json!({ "subject": "ann" })).send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn a_bid_on_a_new_connection_succeeds_while_streams_are_refused() {
    let (site, mut held) = (Site::start("").await, Vec::new());
    let (crowd, url) = (site.new_client(), site.url("/v1/sse?auctions=lot"));
    for _ in 0..270 {
        held.push(crowd.get(&url).send().await.unwrap().error_for_status().unwrap());
    }
    // Those who are refused fall back to polling, and keep their connections: more of them than there are sockets.
    let mut pollers = Vec::new();
    for _ in 0..60 {
        let poller = site.new_client();
        assert_eq!(poller.get(&url).send().await.unwrap().status(), 503);
        let poll = poller.get(site.url("/v1/poll?auctions=lot")).send().await.unwrap();
        assert_eq!(poll.json::<Value>().await.unwrap()["items"][0]["id"], "lot");
        pollers.push(poller);
    }
    assert_eq!(site.bid("ann", 100).await, 201);
    read_until(&mut held[0], r#""bid_count":1"#).await;
}

#[tokio::test]
async fn at_a_stop_it_finishes_the_bid_in_hand_and_closes_with_1001() {
    let site = Site::start("").await;
    let tls = outcry_loadtest::tls::client_config(Some(&site.certificate.chain_file()), true).unwrap();
    let url = site.url("/v1/ws?auctions=lot").replace("https", "wss");
    let connected =
        tokio_tungstenite::connect_async_tls_with_config(url, None, true, Some(Connector::Rustls(tls.into())));
    let (socket, _) = connected.await.unwrap();

    let blocker = site.database.connect().await;
    blocker.batch_execute("BEGIN; SELECT FROM auctions FOR UPDATE").await.unwrap();
    let stop_and_release = async {
        let waits = "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))";
        eventually("the bid waits for the lot", async || !blocker.query(waits, &[]).await.unwrap().is_empty()).await;
        site.process.signal(Signal::TERM);
        eventually("it stops listening", async || {
            tokio::net::TcpStream::connect(("127.0.0.1", site.port)).await.is_err()
        })
        .await;
        blocker.batch_execute("COMMIT").await.unwrap();
    };
    assert_eq!(tokio::join!(site.bid("ann", 100), stop_and_release).0, 201);

    let messages: Vec<_> = socket.map(Result::unwrap).collect().await;
    assert!(matches!(messages.last(), Some(Message::Close(Some(frame))) if u16::from(frame.code) == 1001));
    assert!(!messages.iter().any(|message| message.to_string().contains("reconnect")), "there is nowhere to move to");
    assert_eq!(site.process.finished().await.code, Some(0));
}

#[tokio::test]
async fn once_its_port_has_closed_it_sells_nothing() {
    let site = Site::start("").await;
    assert_eq!(site.bid("ann", 100).await, 201);
    let session = site.database.connect().await;
    let count = async |from: &str| session.query(&format!("SELECT FROM {from}"), &[]).await.unwrap().len();
    let is_proving = "installation WHERE proved_at > (SELECT max(at) FROM bids) + interval '3 seconds'";
    eventually("it proves that it takes bids", async || count(is_proving).await == 1).await;
    // A request that never ends keeps the process alive for the whole of its grace.
    let body = reqwest::Body::wrap_stream(futures::stream::pending::<std::io::Result<Vec<u8>>>());
    let unfinished = site.new_client().post(site.url("/v1/auctions")).bearer_auth(site.token("seller")).body(body);
    tokio::spawn(unfinished.send());
    assert_eq!(site.bid("ann", 200).await, 201);

    site.process.signal(Signal::TERM);
    eventually("the stop", async || site.admin("/readyz").await.unwrap() != "ready\n").await;
    session.batch_execute("UPDATE auctions SET ends_at = date_trunc('ms', now()) + interval '1 second'").await.unwrap();
    site.process.finished().await;
    assert_eq!(count("auctions WHERE status = 'open' AND ends_at < now() - interval '2 seconds'").await, 1);
}

#[tokio::test]
async fn a_bad_renewal_is_reported_and_the_old_certificate_stays_until_a_good_one() {
    let site = Site::start("").await;
    let mut expired = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let key = rcgen::KeyPair::from_pem(&fs::read_to_string(site.certificate.key_file()).unwrap()).unwrap();
    let strangers = fs::read_to_string(Certificate::new().unwrap().chain_file()).unwrap();
    for (chain, cause) in [(strangers, "does not match"), (expired.self_signed(&key).unwrap().pem(), "expired at 2020")]
    {
        fs::write(site.certificate.chain_file(), chain).unwrap();
        eventually(cause, async || site.process.stderr().contains(cause)).await;
        site.has_metric("outcry_tls_reload_failing 1").await;
        site.has_metric(&site.certificate.expiry_metric()).await;
        assert_eq!(site.get("/v1/time").await.status(), 200);
    }
    let lasting = rcgen::CertificateParams::default();
    let expiry = format!("expiry_timestamp_seconds {}", lasting.not_after.unix_timestamp());
    fs::write(site.certificate.chain_file(), lasting.self_signed(&key).unwrap().pem().repeat(2)).unwrap();
    site.process.signal(Signal::HUP);
    site.has_metric(&expiry).await;
    site.has_metric("outcry_tls_reload_failing 0").await;

    let mut authority = rcgen::CertificateParams::default();
    authority.distinguished_name.push(rcgen::DnType::OrganizationName, "An authority");
    let authority = rcgen::Issuer::new(authority, rcgen::KeyPair::generate().unwrap());
    let alone = rcgen::CertificateParams::default().signed_by(&key, &authority).unwrap();
    fs::write(site.certificate.chain_file(), alone.pem()).unwrap();
    eventually("the missing issuers", async || site.process.stderr().contains("give the full chain")).await;
}

#[tokio::test]
async fn an_address_without_a_token_is_limited_and_its_bidders_are_not() {
    let site = Site::start("--address-rate-limit 1 --trusted-proxy 127.0.0.1").await;
    let client = site.new_client();
    let read = async |from: &str, token: &str| {
        let request = client.get(site.url("/v1/auctions/lot")).header("x-forwarded-for", from);
        request.bearer_auth(token).send().await.unwrap()
    };
    let refusal =
        eventually("a refusal", async || Some(read("2001:db8::1", "forged").await).filter(|it| it.status() == 429))
            .await;
    assert_eq!(refusal.headers()["access-control-allow-origin"], "*");
    assert!(refusal.text().await.unwrap().contains("one address may send 1 "));
    for _ in 0..10 {
        assert_eq!(read("2001:db8::1", &site.token("ann")).await.status(), 200);
    }
    assert_eq!(read("2001:db8:1::1", "forged").await.status(), 200);
}

#[tokio::test]
async fn wrong_settings_are_refused_by_cause_before_the_database_is_touched() {
    let (ours, theirs) = (Certificate::new().unwrap(), Certificate::new().unwrap());
    let ([chain, key], [_, wrong_key]) = (ours.flags(), theirs.flags());
    for command in ["serve", "bid-api"] {
        for (flags, cause) in [
            (format!("--tls-certificate=absent.pem {key}"), "cannot read absent.pem"),
            (format!("{chain} {wrong_key}"), "does not match"),
            (chain.clone(), "--tls-key"),
            ("--proxy-protocol".to_owned(), "needs --trusted-proxy"),
        ] {
            let refused =
                finish(&mut outcry(&format!("{command} --database-url=postgres://127.0.0.1:1 {flags}"))).await;
            assert!(refused.code != Some(0) && refused.stderr.contains(cause), "{}", refused.stderr);
        }
    }
}
