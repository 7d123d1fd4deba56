//! What processes cost, from Linux's `/proc`. Elsewhere the answers are `None`.

use std::fs::read_to_string;

use super::machine::kilobytes;

/// A process and its children, at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu_seconds: f64,
    /// Resident memory of the processes' own: not code, shared buffers or the kernel's sockets.
    pub memory_bytes: u64,
}

impl Usage {
    /// The sum over `pids` and their direct children, such as the backends of Postgres.
    pub fn of(pids: &[u32]) -> Option<Self> {
        let mut total = Self::default();
        for entry in std::fs::read_dir("/proc").ok()?.flatten() {
            let pid = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if let Some(usage) = pid.and_then(|pid| Self::if_in_family(pid, pids)) {
                total.cpu_seconds += usage.cpu_seconds;
                total.memory_bytes += usage.memory_bytes;
            }
        }
        Some(total)
    }

    fn if_in_family(pid: u32, family: &[u32]) -> Option<Self> {
        // proc_pid_stat(5): after the name come the state and the parent; 11 to 14 are own and reaped children's times.
        let stat = read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        if !family.contains(&pid) && !family.contains(&fields.get(1)?.parse().ok()?) {
            return None;
        }
        let ticks: f64 = fields.get(11..15)?.iter().filter_map(|field| field.parse::<f64>().ok()).sum();
        Some(Self {
            cpu_seconds: ticks / rustix::param::clock_ticks_per_second() as f64,
            memory_bytes: kilobytes(&format!("/proc/{pid}/status"), "RssAnon").unwrap_or(0) * 1024,
        })
    }
}
