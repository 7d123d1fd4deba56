//! What `ps` knows about the fleet's processes.

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;

pub struct Entry {
    pub pid: u32,
    parent: u32,
    pub resident_kib: u32,
}

pub async fn list() -> anyhow::Result<Vec<Entry>> {
    let ps = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="]).output().await;
    let text = String::from_utf8(ps.context("cannot run ps")?.stdout)?;
    let entry = |line: &str| {
        let mut fields = line.split_whitespace().flat_map(str::parse);
        Some(Entry { pid: fields.next()?, parent: fields.next()?, resident_kib: fields.next()? })
    };
    Ok(text.lines().filter_map(entry).collect())
}

/// Each Postgres session is a process in a group of its own. `parent` must be frozen, so that it reaps none of them
/// and their pids stay theirs.
pub async fn signal_children(parent: u32, signal: Signal) -> anyhow::Result<()> {
    for child in list().await?.iter().filter(|entry| entry.parent == parent) {
        kill_process(Pid::from_raw(child.pid.try_into()?).context("a child has pid 0")?, signal).ok();
    }
    Ok(())
}
