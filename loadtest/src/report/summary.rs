//! Lays a report out as tables, and as text.

use std::fmt;

use super::table::{label, milliseconds};
use super::{Report, Table, bytes, grouped, rounded};
use crate::measure::{Counts, Requests};

impl Report {
    pub(super) fn subtitle(&self) -> String {
        let shards = match self.shard_count {
            1 => String::new(),
            count if self.shards.len() == count as usize => format!(", {count} shards"),
            count => format!(", shards {:?} of {count}", self.shards),
        };
        let build = if self.debug_build { " (a debug build: far slower than a release)" } else { "" };
        format!("{} against {}{shards}, from {}{build}", self.run_id, self.target, self.machine)
    }

    pub(super) fn tables(&self) -> Vec<Table> {
        let tables =
            [self.latency_table(), self.request_table(), self.crowd_table(), self.cost_table(), self.figure_table()];
        tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
    }

    fn latency_table(&self) -> Table {
        let mut table = Table::new(&["Latency", "samples", "median", "p95", "p99", "max"]);
        let (own, measured): (Vec<_>, Vec<_>) =
            self.latencies.iter().partition(|(name, _)| name.starts_with("generator"));
        for (name, latency) in measured.into_iter().chain(own) {
            let points = [50.0, 95.0, 99.0, 100.0].map(|percentile| milliseconds(latency.ms_at(percentile)));
            table.row(&label(name), std::iter::once(grouped(latency.count())).chain(points));
        }
        table
    }

    /// A column for each kind of request, so that a sale's modes stand side by side.
    fn request_table(&self) -> Table {
        let mut table = Table::new(&["Requests"]);
        table.headings.extend(self.requests.keys().cloned());
        let all = || self.requests.values();
        table.row("planned", all().map(|requests| grouped(requests.planned)));
        table.row("accepted", all().map(|requests| grouped(requests.accepted)));
        if all().any(|requests| requests.unsettled > 0) {
            table.row("· neither confirmed nor declined", all().map(|requests| grouped(requests.unsettled)));
        }
        let mut by_cause = |outcome, counts: fn(&Requests) -> &Counts| {
            table.row(outcome, all().map(|requests| grouped(counts(requests).total())));
            let mut causes = Counts::default();
            all().for_each(|requests| causes.merge(counts(requests)));
            for (cause, _) in causes.iter() {
                table.row(&format!("· {cause}"), all().map(|requests| grouped(counts(requests).of(cause))));
            }
        };
        by_cause("refused", |requests| &requests.refused);
        by_cause("failed", |requests| &requests.failed);
        by_cause("never sent", |requests| &requests.never_sent);
        table.row("accepted a second", all().map(|requests| rounded(requests.accepted_per_second())));
        table
    }

    fn crowd_table(&self) -> Table {
        let (mut table, crowd) = (Table::new(&["Crowd", ""]), &self.crowd);
        if crowd.watchers == 0 {
            return table;
        }
        let sends = self.per_second(crowd.updates);
        table.row("watchers", [grouped(crowd.watchers)]);
        table.row("sends a second (states received)", [rounded(sends)]);
        table.row("· for each watcher", [rounded(sends / crowd.watchers as f64)]);
        table.row("received a second", [bytes(self.per_second(crowd.bytes))]);
        if crowd.polls > 0 {
            table.row("polls a second", [rounded(self.per_second(crowd.polls))]);
        }
        let failed_polls =
            (crowd.polls + crowd.failed_polls.total() > 0).then_some(("polls failed", &crowd.failed_polls));
        let losses = [("dropped", &crowd.dropped), ("joins tried again", &crowd.failed_joins)];
        for (what, counts) in losses.into_iter().chain(failed_polls) {
            table.row(what, [grouped(counts.total())]);
            counts.iter().for_each(|(cause, count)| table.row(&format!("· {cause}"), [grouped(count)]));
        }
        if crowd.slow_readers_dropped > 0 {
            table.row("slow readers cut off", [grouped(crowd.slow_readers_dropped)]);
        }
        table.row("busiest crowd process", [format!("{:.0}%", 100.0 * crowd.busiest_worker)]);
        table
    }

    fn cost_table(&self) -> Table {
        let mut table = Table::new(&["Servers", "CPU time", "cores", "memory"]);
        for (server, cost) in &self.costs {
            let name = match cost.processes {
                1 => server.label().to_owned(),
                count => format!("{} × {count}", server.label()),
            };
            table.row(
                &name,
                [format!("{:.2} s", cost.cpu_seconds), rounded(cost.cores), bytes(cost.memory_bytes as f64)],
            );
        }
        if let Some(each) = self.bytes_per_watcher() {
            table.row("gateway growth for each watcher", [String::new(), String::new(), bytes(each)]);
        }
        table
    }

    fn figure_table(&self) -> Table {
        let mut table = Table::new(&["Other figures", ""]);
        self.figures.iter().for_each(|(name, figure)| table.row(&label(name), [rounded(*figure as f64)]));
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "outcry loadtest {}\n{}\n", self.scenario, self.subtitle())?;
        self.tables().iter().try_for_each(|table| writeln!(f, "{table}"))?;
        let (judgement, mut checks) = (self.judge(), Table::new(&["Checks", ""]));
        for check in judgement.checks {
            checks.row(&format!("{}  {}", if check.passed { "ok  " } else { "FAIL" }, check.claim), [check.found]);
        }
        writeln!(f, "{checks}\nVerdict: {}", judgement.verdict.name())?;
        judgement.inconclusive_because.iter().try_for_each(|doubt| writeln!(f, "  {doubt}"))
    }
}
