//! A short round of chaos, the auditor on a database that was really damaged, and the dashboard on the round's metrics.

use std::collections::BTreeSet;

use clap::Parser;
use outcry_chaos::audit::{Kind, audit};
use outcry_chaos::{Options, Round};
use outcry_local::testing::eventually;
use serde_json::Value;

use crate::fleet::ALL_CORES;

const DAMAGE: [(&str, Kind); 8] = [
    ("UPDATE bids SET at = at + interval '1 hour' WHERE entry = (SELECT max(entry) FROM bids)", Kind::BidLate),
    ("DELETE FROM bids WHERE entry = (SELECT min(entry) FROM bids)", Kind::BidLost),
    ("UPDATE orders SET buyer = 'someone else' WHERE auction_id IS NOT NULL", Kind::WrongOrders),
    ("UPDATE orders SET status = 'declined' WHERE auction_id IS NOT NULL", Kind::WrongCharges),
    ("UPDATE sales SET stock = (stock + 1) % initial_stock", Kind::StockUnbalanced),
    // Takes back every extension that a stall gave a duel, and the rival's bids that this let in.
    (
        "DELETE FROM audit_log WHERE type = 'auction.extended' AND item LIKE 'auction lot-duel-%';
         DELETE FROM bids WHERE auction_id LIKE 'lot-duel-%' AND buyer = 'buyer-1'",
        Kind::SoldOverFailedBid,
    ),
    ("DELETE FROM audit_log WHERE type = 'closing.held'", Kind::WrongHold),
    (
        "UPDATE orders SET status = 'pending', due_at = now() + interval '1 day' WHERE status = 'declined'",
        Kind::WorkPutOff,
    ),
];

#[tokio::test(flavor = "multi_thread")]
async fn a_short_round_of_chaos_passes_its_audit() {
    let _alone = ALL_CORES.lock().await;
    let flags = "chaos --seed=1 --seconds=20 --faults=18 --watchers=200 --bids-per-second=20 --skip-leases";
    let paths = [
        concat!("--binary=", env!("CARGO_BIN_EXE_outcry")),
        concat!("--output=", env!("CARGO_TARGET_TMPDIR"), "/chaos"),
    ];
    let round = Round::start(&Options::parse_from(flags.split(' ').chain(paths))).await.unwrap();
    let report = round.play().await.unwrap();
    assert!(report.passed(), "{report}");
    let kinds: BTreeSet<_> = round.evidence().await.unwrap().stalls.iter().map(|stall| stall.kind).collect();
    assert_eq!(kinds.len(), 6, "{report}");

    the_dashboard_and_alerts_read_real_metrics(&round).await;

    let database = round.database().await.unwrap();
    // Turns off the triggers that keep the logs from being changed.
    database.batch_execute("SET session_replication_role = replica").await.unwrap();
    for (statement, kind) in DAMAGE {
        assert_eq!(audit(&round.evidence().await.unwrap()).count(kind), 0, "before {statement}");
        database.batch_execute(statement).await.unwrap();
        assert_ne!(audit(&round.evidence().await.unwrap()).count(kind), 0, "after {statement}");
    }
}

/// The faults make this the one place where every metric has had a reason to appear.
async fn the_dashboard_and_alerts_read_real_metrics(round: &Round) {
    let address = round.prometheus.as_ref().expect("Prometheus is installed, as scripts/test sees to").address();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let has_samples = async |query: &str| {
        let request = client.get(format!("http://{address}/api/v1/query")).query(&[("query", query)]);
        let answer: Value = request.send().await.unwrap().json().await.unwrap();
        assert_eq!(answer["status"], "success", "{query}: {answer}");
        answer["data"]["result"][0]["value"][1].as_str().is_some_and(|value| value != "NaN")
    };

    let mut redis = redis::Client::open(round.redis_url.as_str()).unwrap();
    redis::cmd("PUBLISH").arg("outcry:auction:lot-0").arg("a malformed event").exec(&mut redis).unwrap();

    let dashboard: Value = serde_json::from_str(include_str!("../../../deploy/grafana/outcry.json")).unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"].as_str().unwrap().replace("$__rate_interval", "10m");
            eventually(&query, async || has_samples(&query).await).await;
        }
    }
    let words = include_str!("../../../deploy/prometheus/alerts.yml").split(|c: char| !c.is_alphanumeric() && c != '_');
    for metric in words.filter(|word| word.starts_with("outcry_")) {
        eventually(metric, async || has_samples(&format!("last_over_time({metric}[10m])")).await).await;
    }
}
