//! An echo on the gateway's own TLS, handshake and socket code, for the Autobahn suite. It exists only in tests.

use std::process::Command;

use clap::Parser;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::protocol::frame::coding::Data;
use tokio_util::sync::CancellationToken;

use super::{Settings, inbound::Received, worker::Shard};
use crate::{Options, flow::ConnectionId, frames::encode_websocket, server};

impl Shard {
    pub(super) fn echo(&mut self, id: ConnectionId, received: &Received) {
        let mut frame = Vec::new();
        match received {
            Received::Text(text) => encode_websocket(Data::Text, text.as_bytes(), &mut frame),
            Received::Binary(bytes) => encode_websocket(Data::Binary, bytes, &mut frame),
            Received::Ping(_) | Received::Nothing => return,
        }
        self.send_notice(id, &frame);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Autobahn's wstest on PATH: run gateway/checks/autobahn"]
async fn autobahn_passes() {
    let redis = outcry_local::testing::redis().await;
    let certificate = outcry_local::Certificate::new().unwrap();
    let [chain, key] = certificate.flags();
    let options = Options::parse_from(["gateway", "--redis-url", &redis.url(), &chain, &key]);
    let settings = Settings { echo: true, max_message_bytes: 128 * 1024, ..options.shard_settings().unwrap() };
    let admin = outcry_shared::service::http::bind(([127, 0, 0, 1], 0).into(), false).unwrap();
    let listener = options.listener.bind(([127, 0, 0, 1], 0).into(), false).unwrap();
    let url = format!("wss://{}/v1/ws", listener.local_addr().unwrap());
    tokio::spawn(server::serve_with(options, settings, listener, admin, None, CancellationToken::new()));

    let folder = tempfile::tempdir().unwrap();
    // 9 is about throughput with messages far past the gateway's limit; 12 and 13 are about compression.
    let cases = ["1.*", "2.*", "3.*", "4.*", "5.*", "6.*", "7.*", "10.*"];
    let plan = json!({ "outdir": ".", "servers": [{ "agent": "outcry", "url": url }], "cases": cases });
    std::fs::write(folder.path().join("plan.json"), plan.to_string()).unwrap();
    let mut wstest = Command::new("wstest");
    wstest.args(["--mode", "fuzzingclient", "--spec", "plan.json"]).current_dir(&folder);
    let output = tokio::task::spawn_blocking(move || wstest.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let report: Value = serde_json::from_slice(&std::fs::read(folder.path().join("index.json")).unwrap()).unwrap();
    let results = report["outcry"].as_object().unwrap();
    let mut verdicts = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (case, result) in results {
        let verdict = (result["behavior"].as_str().unwrap(), result["behaviorClose"].as_str().unwrap());
        verdicts.entry(verdict).or_default().push(case.as_str());
    }
    assert!(results.len() > 200, "only {} cases ran", results.len());
    for ((behaviour, close), cases) in verdicts {
        println!("{behaviour}, close {close}: {} cases", cases.len());
        // A non-strict pass reports bad UTF-8 at the end of a frame rather than in the middle of it.
        assert!([behaviour, close].iter().all(|it| ["OK", "NON-STRICT", "INFORMATIONAL"].contains(it)), "{cases:?}");
    }
}
