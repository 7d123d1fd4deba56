//! Sentinel, Cluster, TLS and ACL users. The publisher uses the same link as the bid API.

use outcry_local::{Redis, RedisConfig, testing::free_port};
use outcry_shared::service::redis::RedisOptions;
use serde_json::json;

use crate::support::*;

const PASSWORD: &str = "same-on-every-node";

async fn server(config: RedisConfig, lines: &[String]) -> Redis {
    Redis::start_with(RedisConfig { lines: lines.to_vec(), password: Some(PASSWORD.to_owned()), ..config })
        .await
        .unwrap()
}

fn documented_rights() -> &'static str {
    let manual = include_str!("../../../docs/configuration.md");
    manual.lines().find_map(|line| line.trim().strip_prefix("ACL SETUSER gateway on >password ")).unwrap()
}

async fn tell(redis: &Redis, command: &[&str]) {
    ask::<()>(&redis.url(), command).await.unwrap();
}

async fn info_has(redis: &Redis, command: &[&str], text: &str) {
    let holds = async || ask::<String>(&redis.url(), command).await.is_ok_and(|info| info.contains(text));
    eventually(text, holds).await;
}

/// A primary, its replica, a sentinel and their URL.
async fn sentinel_group() -> (Redis, Redis, Redis, String) {
    let common = [format!("masterauth {PASSWORD}"), "repl-diskless-sync-delay 0".to_owned()];
    let primary = server(RedisConfig::default(), &common).await;
    let port = primary.address().port();
    let replica =
        server(RedisConfig::default(), &[&common[..], &[format!("replicaof 127.0.0.1 {port}")]].concat()).await;
    info_has(&replica, &["INFO", "replication"], "master_link_status:up").await;
    let watch = [
        format!("sentinel monitor main 127.0.0.1 {port} 1"),
        format!("sentinel auth-pass main {PASSWORD}"),
        "sentinel down-after-milliseconds main 3000".to_owned(),
        "sentinel failover-timeout main 5000".to_owned(),
    ];
    let sentinel = server(RedisConfig { sentinel: true, ..RedisConfig::default() }, &watch).await;
    info_has(&sentinel, &["INFO", "sentinel"], "slaves=1").await;
    // The first sentinel that is listed is down.
    let hosts = format!("127.0.0.1:{},{}", free_port(), sentinel.address());
    (primary, replica, sentinel, format!("redis+sentinel://:{PASSWORD}@{hosts}/main?sentinel_password={PASSWORD}"))
}

#[tokio::test]
async fn a_sentinel_failover_after_the_primary_dies() {
    let (mut primary, _replica, _sentinel, url) = sentinel_group().await;
    let (gateway, publisher) = (Gateway::start(&url, &[]).await, Publisher::new(&url));
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    primary.kill();
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
}

#[tokio::test]
async fn a_sentinel_failover_that_leaves_the_old_primary_up() {
    let (primary, replica, sentinel, url) = sentinel_group().await;
    let gateway = Gateway::start(&url, &[]).await;
    Publisher::new(&url).publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    // Sentinel can neither demote the old primary nor hang up its clients, so it answers as if nothing had happened.
    tell(&primary, &["ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client", "-config"]).await;
    eventually("the failover starts", async || ask::<()>(&sentinel.url(), &["SENTINEL", "FAILOVER", "main"]).await)
        .await;
    info_has(&replica, &["INFO", "replication"], "role:master").await;
    Publisher::new(&replica.url()).publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
    info_has(&primary, &["INFO", "replication"], "role:master").await;
}

/// Two primaries with half the slots each.
async fn cluster() -> [Redis; 2] {
    let config = || RedisConfig { cluster: true, ..RedisConfig::default() };
    let user = [format!("user gateway on >password {}", documented_rights())];
    let nodes = [server(config(), &user).await, server(config(), &user).await];
    for (epoch, node, first, last) in [("1", &nodes[0], "0", "8191"), ("2", &nodes[1], "8192", "16383")] {
        tell(node, &["CLUSTER", "SET-CONFIG-EPOCH", epoch]).await;
        tell(node, &["CLUSTER", "ADDSLOTSRANGE", first, last]).await;
    }
    let (port, bus) = (nodes[1].address().port().to_string(), nodes[1].bus_port().unwrap().to_string());
    tell(&nodes[0], &["CLUSTER", "MEET", "127.0.0.1", &port, &bus]).await;
    for node in &nodes {
        info_has(node, &["CLUSTER", "INFO"], "cluster_state:ok").await;
    }
    nodes
}

async fn sharded_channels(node: &Redis) -> Vec<String> {
    ask(&node.url(), &["PUBSUB", "SHARDCHANNELS"]).await.unwrap()
}

#[tokio::test]
async fn a_cluster_shares_the_channels_between_its_nodes() {
    let nodes = cluster().await;
    let gateway = Gateway::start(&nodes[0].url(), &["--jwt-secret", SECRET]).await;
    let publisher = Publisher::new(&nodes[1].url());
    let ids: Vec<_> = (0..20).map(|id| format!("lot-{id}")).collect();
    for id in &ids {
        publisher.publish(&lot(id, 1)).await;
    }
    let mut watcher = gateway.websocket(&format!("auctions={}", ids.join(","))).await;
    for version in [1, 2] {
        for id in &ids {
            publisher.publish(&lot(id, version)).await;
        }
        for id in &ids {
            watcher.reaches(id, version).await;
        }
    }
    let shares = [sharded_channels(&nodes[0]).await.len(), sharded_channels(&nodes[1]).await.len()];
    assert!(shares[0] > 0 && shares[1] > 0 && shares[0] + shares[1] == ids.len(), "{shares:?}");

    watcher.send(json!({ "type": "auth", "token": token("buyer-1", 600) })).await;
    watcher.until_type("authenticated").await;
    watcher.send(json!({ "type": "unsubscribe", "auctions": ids })).await;
    let left = async || sharded_channels(&nodes[0]).await.len() + sharded_channels(&nodes[1]).await.len() == 1;
    eventually("only the person's channel is left", left).await;
    publisher.tell("buyer-1", &json!({ "type": "order" })).await;
    assert_eq!(watcher.next().await, json!({ "type": "order" }), "leaving a channel was taken for a moved slot");
}

#[tokio::test]
async fn a_cluster_slot_that_moves() {
    const KEY: &str = "outcry:auction:a";
    let nodes = cluster().await;
    let gateway = Gateway::start(&format!("redis://gateway:password@{}", nodes[0].address()), &[]).await;
    let publisher = Publisher::new(&nodes[0].url());
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;

    let slot: u16 = ask(&nodes[0].url(), &["CLUSTER", "KEYSLOT", KEY]).await.unwrap();
    let (from, to) = if slot < 8192 { (&nodes[0], &nodes[1]) } else { (&nodes[1], &nodes[0]) };
    let id = async |node: &Redis| ask::<String>(&node.url(), &["CLUSTER", "MYID"]).await.unwrap();
    let (slot, from_id, to_id, port) =
        (slot.to_string(), id(from).await, id(to).await, to.address().port().to_string());
    tell(to, &["CLUSTER", "SETSLOT", &slot, "IMPORTING", &from_id]).await;
    tell(from, &["CLUSTER", "SETSLOT", &slot, "MIGRATING", &to_id]).await;
    tell(from, &["MIGRATE", "127.0.0.1", &port, KEY, "0", "20000", "AUTH", PASSWORD]).await;
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
    // Only the new node has this, and only a read that follows the old node's ASK can find it.
    let silent = redis::cmd("SET").arg(KEY).arg(lot("a", 3).to_string()).clone();
    publisher.0.connected().await.query::<()>(&silent).await.unwrap();
    crowd.reaches(3).await;

    for node in [to, from] {
        tell(node, &["CLUSTER", "SETSLOT", &slot, "NODE", &to_id]).await;
    }
    publisher.publish(&lot("a", 4)).await;
    crowd.reaches(4).await;
    eventually("the channel follows its slot", async || sharded_channels(to).await == [KEY]).await;
    // With no key to reread, only the subscription can bring this.
    tell(to, &["SPUBLISH", KEY, &lot("a", 5).to_string()]).await;
    crowd.reaches(5).await;
}

#[tokio::test]
async fn a_cluster_outlives_the_only_node_that_the_url_names() {
    let [mut named, other] = cluster().await;
    let (gateway, publisher) = (Gateway::start(&named.url(), &[]).await, Publisher::new(&named.url()));
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    let named_id: String = ask(&named.url(), &["CLUSTER", "MYID"]).await.unwrap();
    named.kill();
    tell(&other, &["CLUSTER", "FORGET", &named_id]).await;
    tell(&other, &["CLUSTER", "ADDSLOTSRANGE", "0", "8191"]).await;
    crowd.until_live(false).await;
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
}

#[tokio::test]
async fn tls_with_a_private_authority_and_an_acl_user_with_the_documented_rights() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: String| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let certify = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let identity = certify();
    let (certificate, port) = (file("cert.pem", identity.cert.pem()), free_port());
    let lines = [
        format!("tls-port {port}"),
        format!("tls-cert-file {certificate}"),
        format!("tls-key-file {}", file("key.pem", identity.signing_key.serialize_pem())),
        "tls-auth-clients no".to_owned(),
        format!("user gateway on >p@ss/word {}", documented_rights()),
    ];
    let mut redis = server(RedisConfig::default(), &lines).await;

    let url = format!("rediss://gateway:p%40ss%2Fword@127.0.0.1:{port}");
    let doubter = Gateway::launch(&url, &["--redis-ca-file", &file("other.pem", certify().cert.pem())]);
    eventually("the handshake is refused", async || redis.process().log().contains("Error accepting")).await;
    assert_eq!(doubter.status().await["live"], false);

    let gateway = Gateway::start(&url, &["--redis-ca-file", &certificate]).await;
    let options = RedisOptions::new(&format!("rediss://:{PASSWORD}@127.0.0.1:{port}"), "outcry");
    let publisher = Publisher::with(&RedisOptions { redis_ca_file: Some(certificate.into()), ..options });
    publisher.publish(&lot("a", 1)).await;
    let mut crowd = Crowd::join(&gateway, 1).await;
    publisher.publish(&lot("a", 2)).await;
    crowd.reaches(2).await;
}
