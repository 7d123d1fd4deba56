//! Each server's resident memory over time, and whether it is flat.

use std::{collections::BTreeMap, fmt, time::Duration};

use outcry_deploy::Node;

pub const SAMPLE_EVERY: Duration = Duration::from_secs(5);
/// Five minutes. In less, pools and tables are still filling.
const FEWEST_SAMPLES: usize = 60;
const ALLOWED_PERCENT: u32 = 10;
const ALLOWED_KIB: u32 = 1024;

pub struct Sample {
    pub second: u64,
    pub node: Node,
    pub pid: u32,
    pub resident_kib: u32,
}

/// The median of each quarter of one process's life, in KiB. Medians, because each fault makes a spike.
#[derive(Debug)]
pub struct Trend {
    node: Node,
    quarters: [u32; 4],
}

impl Trend {
    /// The first quarter is for warming up.
    pub fn is_flat(&self) -> bool {
        let [_, settled, _, last] = self.quarters;
        last <= settled + settled * ALLOWED_PERCENT / 100 + ALLOWED_KIB
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quarters = self.quarters.map(|kib| format!("{:.1}", f64::from(kib) / 1024.0)).join(", ");
        write!(f, "{} by quarter: {quarters} MiB: {}", self.node, if self.is_flat() { "flat" } else { "GROWING" })
    }
}

/// A trend for each process that lived long enough to show one.
pub fn trends(samples: &[Sample]) -> Vec<Trend> {
    let mut lives = BTreeMap::<_, Vec<_>>::new();
    for sample in samples {
        lives.entry((sample.node, sample.pid)).or_default().push(sample.resident_kib);
    }
    lives.retain(|_, sizes| sizes.len() >= FEWEST_SAMPLES);
    let median = |sizes: &[u32], quarter: usize| {
        let mut part = sizes[sizes.len() * quarter / 4..sizes.len() * (quarter + 1) / 4].to_vec();
        part.sort_unstable();
        part[part.len() / 2]
    };
    let trend = |((node, _), sizes): (_, Vec<_>)| Trend { node, quarters: std::array::from_fn(|n| median(&sizes, n)) };
    lives.into_iter().map(trend).collect()
}

pub fn to_csv(samples: &[Sample]) -> String {
    let line = |Sample { second, node, pid, resident_kib }: &Sample| format!("{second},{node},{pid},{resident_kib}\n");
    samples.iter().map(line).fold("second,server,pid,resident_kib\n".to_owned(), |text, line| text + &line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(count: u32, size: impl Fn(u32) -> u32) -> Vec<bool> {
        let sample = |n| Sample { second: u64::from(n) * 5, node: Node::Gateway(1), pid: 7, resident_kib: size(n) };
        trends(&(0..count).map(sample).collect::<Vec<_>>()).iter().map(Trend::is_flat).collect()
    }

    #[test]
    fn a_steady_leak_is_caught_and_warming_up_or_spikes_are_not() {
        assert_eq!(verdicts(360, |n| 20_000 + n * 25), [false]);
        assert_eq!(verdicts(360, |n| 5_000 + n.min(80) * 200), [true]);
        assert_eq!(verdicts(360, |n| if n > 200 && n % 5 == 0 { 90_000 } else { 20_000 }), [true]);
    }

    #[test]
    fn a_short_life_gets_no_verdict() {
        assert!(verdicts(59, |_| 20_000).is_empty());
    }
}
