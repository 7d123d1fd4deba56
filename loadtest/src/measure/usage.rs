//! What processes cost and what the machine has, from Linux's `/proc`. Elsewhere the answers are `None`.

use std::fs::read_to_string;
use std::sync::LazyLock;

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

/// Free memory, within the container's limit if there is one.
pub fn available_memory_bytes() -> Option<u64> {
    let container = read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|limit| limit.trim().parse().ok());
    Some((kilobytes("/proc/meminfo", "MemAvailable")? * 1024).min(container.unwrap_or(u64::MAX)))
}

/// How many connections one source address can have.
pub fn ephemeral_ports() -> Option<u32> {
    let range = read_to_string("/proc/sys/net/ipv4/ip_local_port_range").ok()?;
    let mut ends = range.split_whitespace().filter_map(|end| end.parse::<u32>().ok());
    let (low, high) = (ends.next()?, ends.next()?);
    Some(high - low + 1)
}

/// The cores that this process had when first asked, before it confined itself to some of them.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Such as `2 × AMD EPYC 7B13, linux`.
pub fn describe_machine() -> String {
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    format!("{} × {processor}, {}", cores(), std::env::consts::OS)
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().to_owned())
}

fn kilobytes(file: &str, name: &str) -> Option<u64> {
    field(file, name)?.strip_suffix(" kB")?.parse().ok()
}
