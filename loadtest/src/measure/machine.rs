//! What the machine has, from Linux's `/proc`. Elsewhere the answers are `None`.

use std::fs::read_to_string;
use std::sync::LazyLock;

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
pub fn describe() -> String {
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    format!("{} × {processor}, {}", cores(), std::env::consts::OS)
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().to_owned())
}

pub(super) fn kilobytes(file: &str, name: &str) -> Option<u64> {
    field(file, name)?.strip_suffix(" kB")?.parse().ok()
}
