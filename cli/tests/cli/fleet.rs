//! The local fleet: `outcry dev --fleet`, and what the shipped proxy configurations do.

// Its clients have addresses of their own on loopback.
#[cfg(target_os = "linux")]
mod haproxy;
mod nginx;
mod site;

use outcry_local::{Signal, testing::eventually};
use tokio::sync::Mutex;

use crate::harness::{Dev, all_end};

/// Taken by the tests that keep every core busy. A round of chaos beside another would get too few bids in to judge.
pub static ALL_CORES: Mutex<()> = Mutex::const_new(());

#[tokio::test]
async fn the_demo_runs_on_a_fleet_that_restarts_its_servers_and_leaves_nothing_behind() {
    let data = tempfile::tempdir().unwrap();
    let dev = Dev::start(data.path(), "--fleet --lots 2").await;
    assert!(dev.client.get(dev.url("/")).send().await.unwrap().text().await.unwrap().contains("<title>"));
    let mut streams = Vec::new();
    for _ in 0..6 {
        streams.push(dev.client.get(dev.url("/v1/sse")).send().await.unwrap());
    }
    eventually("all gateways' watchers are counted", async || dev.get("/demo/status").await["connections"] == 6).await;

    let banner = dev.process.stdout();
    let pid = banner.lines().find(|line| line.contains("bid-api-1")).unwrap().rsplit(' ').next().unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert!(dev.get("/v1/auctions?status=open").await["items"][0].is_object());
    eventually("the restart", async || dev.process.stderr().contains("bid-api-1 had stopped")).await;

    let family = dev.process.descendants();
    dev.process.signal(Signal::INT);
    assert_eq!(dev.process.finished().await.code, Some(0));
    all_end(&family).await;
}
