//! Each scenario, at a small size on a private stack.

use outcry_local::Signal;
use outcry_local::testing::eventually;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::harness::{Finished, Running, all_end, finish, outcry};

/// Speed is not what is tested here.
pub const LENIENT: &str = "--json - --max-answer-p99-ms 60000 --settle-seconds 60";
pub const LENIENT_SCREENS: &str = "--max-screen-p99-ms 60000 --max-close-ms 60000 --max-recovery-ms 60000 \
    --max-join-p99-ms 60000 --max-refused-percent 100";

/// The report of a run in which every check held. A busy machine may still make it inconclusive.
pub fn sound_report(run: &Finished) -> Value {
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    assert_eq!(run.code, Some(if report["verdict"] == "passed" { 0 } else { 3 }), "{}", run.stderr);
    assert!(report["checks"].as_array().unwrap().iter().all(|check| check["passed"] == true), "{}", run.stderr);
    report
}

async fn scenario(arguments: &str) -> Value {
    sound_report(&finish(&mut outcry(&format!("loadtest {arguments} {LENIENT} {LENIENT_SCREENS}"))).await)
}

pub fn samples(report: &Value, name: &str) -> u64 {
    report["latencies"][name]["count"].as_u64().unwrap_or(0)
}

#[tokio::test]
async fn every_bid_is_timed_to_every_kind_of_watcher() {
    let mix = "--sse-percent 25 --poll-percent 25 --slow-percent 25 --poll-seconds 0.5 --processes 2";
    let report = scenario(&format!("auction --watchers 40 --bid-rate 10 --seconds 3 {mix}")).await;
    let accepted = report["requests"]["bids"]["accepted"].as_u64().unwrap();
    assert_eq!((&report["requests"]["bids"]["planned"], &report["crowd"]["watchers"]), (&30.into(), &40.into()));
    for group in ["websocket", "sse", "poll", "slow"] {
        assert_eq!(samples(&report, &format!("bid_to_screen_{group}")), 10 * accepted, "{group}");
    }
    assert_eq!(samples(&report, "bid_to_screen"), 20 * accepted);
    assert!(samples(&report, "extension_to_screen") > 0);
    assert_eq!(report["costs"]["postgres"]["memory_bytes"].as_u64() > Some(0), cfg!(target_os = "linux"));
}

#[tokio::test]
async fn a_plan_scales_what_a_report_measured_and_refuses_a_run_that_did_not_pass() {
    let mut report = scenario("auction --watchers 10 --bid-rate 5 --seconds 1").await;
    // Known figures take the place of measured ones: 10 µs and 200 bytes a send, and 100 bytes a watcher.
    report["latencies"] = json!({});
    report["crowd"]["busiest_worker"] = 0.into();
    (report["crowd"]["updates"], report["crowd"]["bytes"]) = (1000.into(), 200_000.into());
    report["costs"]["gateway"] =
        json!({ "processes": 1, "cpu_seconds": 0.01, "cores": 0.01, "memory_bytes": 3000, "idle_memory_bytes": 2000 });
    let plan = async |report: &Value| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{report:#}")).unwrap();
        finish(outcry("loadtest plan --json - --utilisation-percent 50").arg(file.path())).await
    };

    let planned: Value = serde_json::from_str(&plan(&report).await.stdout).unwrap();
    let figure = |name| planned["extrapolated"][name].as_f64().unwrap().round();
    let names = ["cores_per_gateway", "gateway_cores", "process_bytes_per_gateway", "kernel_bytes_per_gateway"];
    assert_eq!(names.map(figure), [2.0, 88.0, 5_002_000.0, 204_800_000.0]);
    assert_eq!(figure("egress_bits_per_second"), 4e6 * 288.0 * 8.0);
    assert!(planned["cautions"].to_string().contains("measured with 10 watchers, not 50,000"));

    for (watchers, lots, lots_each) in [(4000, 200, 10), (2000, 2000, 1)] {
        let settings = json!({ "watchers": watchers, "lots": lots, "lots_per_watcher": lots_each, "poll_percent": 0 });
        report["settings"] = settings;
        assert!(plan(&report).await.stdout.contains("need an `auction` report"), "{lots} lots");
    }

    report["interrupted"] = true.into();
    assert!(plan(&report).await.stderr.contains("plan only from runs that passed"));
}

#[tokio::test]
async fn closes_are_timed_and_audited() {
    for name in ["mass-close --watchers 1", "catalogue --watchers 3"] {
        let report = scenario(&format!("{name} --lots 30 --lots-per-watcher 10 --bid-rate 10 --seconds 2")).await;
        assert_eq!(samples(&report, "close_to_screen"), 30, "{name}");
        let audits = report["audits"].as_array().unwrap();
        assert!(audits.len() == 4 && audits.iter().all(|audit| audit["checked"] == 30), "{audits:?}");
    }
}

#[tokio::test]
async fn everyone_comes_back_from_a_restart_of_gateways_that_share_a_port() {
    let report = scenario("reconnect --watchers 60 --gateways 2 --bid-rate 10 --seconds 2").await;
    assert_eq!(samples(&report, "recovery"), 60);
}

#[tokio::test]
async fn nobody_is_dropped_when_the_certificate_is_renewed() {
    let report = scenario("auction --watchers 40 --gateways 2 --bid-rate 10 --seconds 3 --renew-certificate").await;
    assert_eq!(report["target"], "a private stack, over TLS");
    let audits = report["audits"].as_array().unwrap();
    assert!(audits.iter().any(|audit| audit["claim"].as_str().unwrap().contains("renewed certificate")), "{report}");
}

#[tokio::test]
async fn a_settings_file_can_turn_tls_off() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "no-tls = true\nwatchers = 10\nseconds = 1\n").unwrap();
    let report = scenario(&format!("auction --bid-rate 10 --config {}", file.path().display())).await;
    assert_eq!(report["target"], "a private stack, without TLS");
}

#[tokio::test]
async fn a_sale_sells_out_in_both_modes_and_its_stock_balances() {
    let sale =
        "sale --buyers 1 --stock 8 --attempts 40 --charge-ms 10 --decline-percent 25 --max-fulfilment-p95-ms 60000";
    let report = sound_report(&finish(&mut outcry(&format!("loadtest {sale} {LENIENT}"))).await);
    for mode in ["queued", "synchronous"] {
        let (requests, declined) = (&report["requests"][mode], &report["figures"][format!("{mode}_orders_declined")]);
        assert_eq!(report["figures"][format!("{mode}_units_sold")], 8);
        assert_eq!(requests["accepted"], 8 + declined.as_u64().unwrap());
        assert_eq!(requests["refused"]["sold_out"], 40 - requests["accepted"].as_u64().unwrap());
        assert_eq!(requests["accepted"], samples(&report, &format!("{mode}_fulfilment")));
    }
}

#[tokio::test]
async fn ctrl_c_still_reports_and_leaves_nothing_running() {
    let run = Running::start(&mut outcry(&format!("loadtest polling --watchers 5 --lots 3 --seconds 3600 {LENIENT}")));
    eventually("bids have begun", async || run.stderr().contains("of 3600 s")).await;
    let family = run.descendants();
    run.signal(Signal::INT);
    let run = run.finished().await;
    assert_eq!(run.code, Some(3), "{}", run.stderr);
    let bids = &serde_json::from_str::<Value>(&run.stdout).unwrap()["requests"]["bids"];
    assert!(bids["accepted"].as_u64() > Some(0) && bids["never_sent"]["interrupted"].as_u64() > Some(0), "{bids}");
    assert!(!run.stderr.contains("do not add up"));
    all_end(&family).await;
}

#[tokio::test]
async fn a_broken_threshold_ends_a_capacity_search() {
    let run = finish(&mut outcry(
        "loadtest capacity bidding --watchers 0 --lots 2 --bid-rate 5 --seconds 1 --max-answer-p99-ms 0 --json -",
    ))
    .await;
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    assert_eq!(run.code, Some(if report["verdict"] == "failed" { 1 } else { 3 }));
    assert_eq!(report["capacity"]["steps"].as_array().unwrap().len(), 1);
    assert_eq!(report["capacity"]["passed"], Value::Null);
}

#[tokio::test]
async fn the_default_plan_is_the_plain_arithmetic_and_flags_override_a_file() {
    let plan = async |flags: &str, file: &str| {
        let directory = tempdir().unwrap();
        std::fs::write(directory.path().join("model.toml"), file).unwrap();
        finish(outcry(&format!("loadtest plan --json - --config model.toml {flags}")).current_dir(&directory)).await
    };
    let figure = |run: &Finished, name| {
        serde_json::from_str::<Value>(&run.stdout).unwrap()["arithmetic"][name].as_f64().unwrap().round()
    };
    let plain = plan("", "").await;
    let names = ["gateways", "peak_bids_per_second", "peak_closes_per_second", "log_bytes_per_year"];
    assert_eq!(names.map(|name| figure(&plain, name)), [40.0, 694.0, 417.0, 219e9]);

    let changed =
        plan("--peak-factor 20", "\u{feff}Watchers = 100_000\r\npeak-factor = 1\r\nclosing_percent = '10%'\r\n").await;
    assert_eq!(names.map(|name| figure(&changed, name)), [2.0, 1389.0, 833.0, 219e9]);

    for (file, cause) in [
        ("wachers = 5", "`wachers` is not a setting"),
        ("watchers = -5", "`watchers`"),
        ("watchers", "line 1"),
        ("watchers = []", "empty list"),
    ] {
        let refused = plan("", file).await;
        assert!(refused.code == Some(2) && refused.stderr.contains(cause), "{}", refused.stderr);
    }
}
