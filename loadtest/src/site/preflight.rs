//! Checks files, ports and memory before a run, and spreads the crowd to fit them.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::ensure;
use outcry_shared::service::open_files;

use crate::measure::machine;

/// The kernel's memory for one end of an idle connection.
pub const KERNEL_BYTES_PER_SOCKET: u64 = 4096;
const WATCHER_BYTES: u64 = 512;
const BYTES_PER_FOLLOWED_LOT: u64 = 64;
const TLS_BYTES: u64 = 16 * 1024;
const STACK_BYTES: u64 = 400 << 20;
/// A further process is worth a spare core only above this many watchers for each.
const WATCHERS_WORTH_A_CORE: u64 = 10_000;

/// What a machine allows. `None` is unknown, and is not checked.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub sockets_per_process: u64,
    pub ports_per_address: Option<u64>,
    pub free_memory_bytes: Option<u64>,
    pub cores: u64,
    /// Linux answers to all of 127.0.0.0/8.
    pub has_many_loopbacks: bool,
}

/// What this machine's share of a run asks of it.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    pub watchers: u64,
    pub lots_per_watcher: u64,
    /// Sockets of the main process, for bids and buyers.
    pub requests_in_flight: u64,
    pub tls: bool,
    pub private_stack: bool,
    pub loopback_target: bool,
    pub processes: Option<u32>,
    pub gateways: Option<u32>,
    pub sources: Vec<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spread {
    pub processes: u32,
    pub gateways: u32,
    pub sources: Vec<IpAddr>,
}

impl Machine {
    pub fn this_one() -> Self {
        Self {
            sockets_per_process: open_files::client_capacity() as u64,
            ports_per_address: machine::ephemeral_ports().map(u64::from),
            free_memory_bytes: machine::available_memory_bytes(),
            cores: machine::cores() as u64,
            has_many_loopbacks: cfg!(target_os = "linux"),
        }
    }

    pub fn spread(&self, demand: &Demand) -> anyhow::Result<Spread> {
        let (watchers, sockets) = (demand.watchers, self.sockets_per_process);
        let limit = format!("a process can hold {sockets} sockets here (raise `ulimit -Hn` for more)");
        let requests = demand.requests_in_flight;
        ensure!(requests <= sockets, "--max-in-flight or --buyers needs {requests} sockets, but {limit}");
        self.check_memory(demand)?;

        let fewest = watchers.div_ceil(sockets).max(1);
        let spare_cores = if demand.private_stack { self.cores / 2 } else { self.cores - 1 };
        let processes =
            demand.processes.map_or(fewest.max(spare_cores.min(watchers / WATCHERS_WORTH_A_CORE)), u64::from);
        ensure!(processes >= fewest, "{watchers} watchers need --processes {fewest} or more: {limit}");

        // A gateway keeps a few sockets for handshakes, and the kernel shares a port unevenly, by hashing.
        let fewest = if watchers <= sockets * 49 / 50 { 1 } else { watchers.div_ceil(sockets * 19 / 20) };
        let gateways = demand.gateways.map_or(fewest, u64::from);
        let enough = gateways >= fewest || !demand.private_stack;
        ensure!(enough, "{watchers} watchers need --gateways {fewest} or more: {limit}");
        Ok(Spread { processes: processes as u32, gateways: gateways as u32, sources: self.sources(demand)? })
    }

    fn check_memory(&self, demand: &Demand) -> anyhow::Result<()> {
        let ends = 1 + u64::from(demand.loopback_target);
        let each = ends * (KERNEL_BYTES_PER_SOCKET + WATCHER_BYTES + demand.lots_per_watcher * BYTES_PER_FOLLOWED_LOT)
            + u64::from(demand.tls) * TLS_BYTES;
        let needed = (demand.watchers * each + u64::from(demand.private_stack) * STACK_BYTES) >> 20;
        let free = self.free_memory_bytes.unwrap_or(u64::MAX) >> 20;
        ensure!(
            needed <= free,
            "this needs about {needed} MiB and {free} MiB is free: use fewer watchers, or --shards"
        );
        Ok(())
    }

    fn sources(&self, demand: &Demand) -> anyhow::Result<Vec<IpAddr>> {
        let Some(ports) = self.ports_per_address else { return Ok(demand.sources.clone()) };
        // The kernel's search for a free port slows sharply once half of them are taken.
        let comfortable = demand.watchers.div_ceil((ports * 2 / 5).max(1));
        if demand.sources.is_empty() && demand.loopback_target && self.has_many_loopbacks && comfortable > 1 {
            let first = Ipv4Addr::new(127, 1, 0, 1).to_bits();
            return Ok((0..comfortable as u32).map(|offset| Ipv4Addr::from_bits(first + offset).into()).collect());
        }
        let needed = demand.watchers.div_ceil(ports);
        ensure!(
            needed <= demand.sources.len().max(1) as u64,
            "one address has {ports} ports, so {} watchers need {needed} of --source-address, more --shards \
             or a wider net.ipv4.ip_local_port_range",
            demand.watchers
        );
        Ok(demand.sources.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: Machine = Machine {
        sockets_per_process: 19_744,
        ports_per_address: Some(28_232),
        free_memory_bytes: Some(4 << 30),
        cores: 2,
        has_many_loopbacks: true,
    };

    fn local(watchers: u64) -> Demand {
        Demand { watchers, private_stack: true, loopback_target: true, ..Demand::default() }
    }

    #[test]
    fn a_crowd_is_spread_to_fit() {
        let counts = |watchers| SMALL.spread(&local(watchers)).map(|it| (it.processes, it.gateways, it.sources.len()));
        assert_eq!([0, 19_000, 50_000].map(|watchers| counts(watchers).unwrap()), [(1, 1, 0), (1, 1, 2), (3, 3, 5)]);
    }

    #[test]
    fn what_cannot_fit_is_refused_by_cause() {
        for (demand, cause) in [
            (local(1_000_000), "MiB is free"),
            (Demand { processes: Some(2), ..local(50_000) }, "--processes 3"),
            (Demand { gateways: Some(2), ..local(50_000) }, "--gateways 3"),
            (Demand { watchers: 50_000, ..Demand::default() }, "2 of --source-address"),
            (Demand { requests_in_flight: 20_000, ..local(1) }, "20000 sockets"),
        ] {
            let error = SMALL.spread(&demand).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
