//! `outcry loadtest plan`: sizes a fleet, keeping arithmetic, measurements and extrapolations apart.

mod model;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::ensure;
use serde_json::{Value, json};

use crate::options::Output;
use crate::report::{Report, Table, Verdict, bytes, grouped, read_reports, rounded};
use crate::site::Server;
use crate::site::preflight::KERNEL_BYTES_PER_SOCKET;
use model::{Arithmetic, Model};

/// Ethernet, IP and TCP headers and a TLS record's, on each send.
const PACKET_OVERHEAD_BYTES: f64 = 14.0 + 20.0 + 32.0 + 22.0;

const FEWEST_WATCHERS_TO_A_LOT: f64 = 10.0;

#[derive(Clone, clap::Args)]
pub struct PlanOptions {
    /// Reports of runs that passed. The one with most bids sizes the back end. Of those like `auction`, the one with
    /// most watchers sizes the gateways
    #[arg(value_name = "REPORT")]
    pub reports: Vec<PathBuf>,
    /// Write the plan as JSON. With `-` it goes to standard output
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// A TOML file of settings, named as the flags are. Flags and variables override it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub model: Model,
}

/// Figures of one kind, for people and for programs.
struct Section {
    table: Table,
    figures: BTreeMap<&'static str, f64>,
}

impl Section {
    fn new(title: &str) -> Self {
        Self { table: Table::new(&[title, ""]), figures: BTreeMap::new() }
    }

    fn add(&mut self, name: &'static str, label: &str, figure: f64, show: fn(f64) -> String) -> f64 {
        self.table.row(label, [show(figure)]);
        self.figures.insert(name, figure);
        figure
    }
}

struct Plan<'a> {
    model: &'a Model,
    needs: Arithmetic,
    measured: Section,
    extrapolated: Section,
    cautions: Vec<String>,
}

pub fn run(options: &PlanOptions) -> anyhow::Result<()> {
    let reports = read_reports(&options.reports)?;
    for report in &reports {
        let verdict = report.judge().verdict;
        ensure!(verdict == Verdict::Passed, "{} is {}: plan only from runs that passed", report.run_id, verdict.name());
    }
    let mut plan = Plan {
        model: &options.model,
        needs: options.model.arithmetic(),
        measured: Section::new("Measured"),
        extrapolated: Section::new("Extrapolated in a straight line from what was measured"),
        cautions: Vec::new(),
    };
    if let Some(report) =
        reports.iter().filter(|report| shows_the_cost_of_a_send(report)).max_by_key(|report| report.crowd.watchers)
    {
        plan.size_gateways(report);
    }
    let bidding = reports.iter().filter_map(|report| Some((report, report.requests.get(Report::BIDS)?)));
    if let Some((report, bids)) =
        bidding.filter(|(_, bids)| bids.accepted > 0).max_by_key(|(_, bids)| bids.accepted_per_second() as u64)
    {
        plan.size_back_end(report, bids.accepted);
    }
    if !plan.extrapolated.figures.contains_key("gateway_cores") {
        plan.cautions
            .push("gateway cores and memory need an `auction` report from a private stack on Linux".to_owned());
    }
    if reports.iter().any(|report| report.debug_build) {
        plan.cautions.push("a report is from a debug build, which costs many times what a release does".to_owned());
    }

    let json = json!({
        "model": plan.model, "arithmetic": plan.needs, "measured": plan.measured.figures,
        "extrapolated": plan.extrapolated.figures, "cautions": plan.cautions,
    });
    Output { json: options.json.clone(), html: None }.write(&plan.text(), &json, String::new)
}

/// A storm's handshakes and a poll are no sends, several lots on one connection share a write, and with few watchers
/// to a lot the cost is mostly the event's.
fn shows_the_cost_of_a_send(report: &Report) -> bool {
    let setting = |name| report.settings.get(name).and_then(Value::as_f64).unwrap_or(f64::NAN);
    let is_steady = report.crowd.updates > 0 && report.latencies.get("recovery").is_none();
    let has_one_lot_each = setting("lots_per_watcher").min(setting("lots")) == 1.0;
    let has_crowds = setting("watchers") >= FEWEST_WATCHERS_TO_A_LOT * setting("lots");
    is_steady && has_one_lot_each && has_crowds && setting("poll_percent") == 0.0
}

impl Plan<'_> {
    fn cores_for(&self, cores_busy: f64) -> f64 {
        cores_busy / (self.model.utilisation_percent / 100.0)
    }

    fn size_gateways(&mut self, report: &Report) {
        let (crowd, needs, each) = (&report.crowd, self.needs, self.model.watchers_per_gateway);
        let sends = crowd.updates as f64;
        self.measured.add("watchers", &format!("watchers in {}", report.run_id), crowd.watchers as f64, rounded);
        let send_bytes = self.measured.add("bytes_per_send", "size of a send", crowd.bytes as f64 / sends, bytes);
        let egress = needs.peak_sends_per_second * (send_bytes + PACKET_OVERHEAD_BYTES) * 8.0;
        let gigabits = |bits| format!("{} Gbit/s", rounded(bits / 1e9));
        self.extrapolated.add(
            "egress_bits_per_second",
            "egress at the peak, with packet and TLS headers",
            egress,
            gigabits,
        );

        let (Some(cost), Some(growth)) = (report.costs.get(&Server::Gateway), report.bytes_per_watcher()) else {
            return;
        };
        let send_us =
            self.measured.add("gateway_us_per_send", "gateway CPU for a send", 1e6 * cost.cpu_seconds / sends, micros);
        self.measured.add("gateway_bytes_per_watcher", "gateway memory for a watcher", growth, bytes);
        let cores = self.cores_for(each * self.model.sends_per_watcher * send_us / 1e6);
        let own = cost.idle_memory_bytes as f64 / cost.processes as f64 + each * growth;
        let kernel = each * KERNEL_BYTES_PER_SOCKET as f64;
        let (fleet, add) = (needs.gateways_with_spares, &mut self.extrapolated);
        add.add("cores_per_gateway", "cores for each gateway, without TLS", cores, rounded);
        add.add("gateway_cores", "cores for all gateways and spares", cores * fleet, rounded);
        add.add("process_bytes_per_gateway", "memory of each gateway process", own, bytes);
        add.add("kernel_bytes_per_gateway", "its sockets in the kernel, at an assumed 4 KiB each", kernel, bytes);
        add.add("gateway_bytes", "memory for all gateways and spares", (own + kernel) * fleet, bytes);

        let held = crowd.watchers / cost.processes as u64;
        if (held as f64) < each {
            self.cautions.push(format!(
                "a gateway was measured with {} watchers, not {}",
                grouped(held),
                rounded(each)
            ));
        }
    }

    fn size_back_end(&mut self, report: &Report, accepted: u64) {
        let (needs, bids) = (self.needs, accepted as f64);
        let label = format!("bids a second in {}", report.run_id);
        let rate = self.measured.add("bids_per_second", &label, report.per_second(accepted), rounded);
        let writes = needs.peak_bids_per_second + needs.peak_closes_per_second;
        for (server, measured, extrapolated) in [
            (Server::BidApi, "bid_api_us_per_bid", "bid_api_cores"),
            (Server::Postgres, "postgres_us_per_bid", "postgres_cores"),
            (Server::Redis, "redis_us_per_bid", "redis_cores"),
        ] {
            let Some(cost) = report.costs.get(&server) else { continue };
            let (name, cores) = (server.label(), self.cores_for(writes * cost.cpu_seconds / bids));
            self.measured.add(measured, &format!("{name} CPU for a bid"), 1e6 * cost.cpu_seconds / bids, micros);
            self.extrapolated.add(extrapolated, &format!("{name} cores, taking a close as a bid"), cores, rounded);
        }
        if let Some(growth) = report.figures.get(Report::DATABASE_GROWTH) {
            let label = "database growth for a bid, with keys, events and indexes";
            let each = self.measured.add("database_bytes_per_bid", label, *growth as f64 / bids, bytes);
            let label = "database growth a year, if nothing were pruned";
            self.extrapolated.add("database_bytes_per_year", label, each * needs.bids_per_year, bytes);
        }
        if rate < needs.peak_bids_per_second {
            let peak = rounded(needs.peak_bids_per_second);
            self.cautions
                .push(format!("bids were measured at {} a second, not {peak}: add a `bidding` report", rounded(rate)));
        }
        if !report.costs.is_empty() {
            self.cautions.push(
                "Redis was measured with few gateways, and each one that follows a lot adds a delivery".to_owned(),
            );
        }
    }

    fn text(&self) -> String {
        let (needs, mut arithmetic) = (self.needs, Table::new(&["From the traffic model alone", ""]));
        for (label, figure) in [
            ("gateways", needs.gateways),
            ("gateways with spares", needs.gateways_with_spares),
            ("sends a second at the peak", needs.peak_sends_per_second),
            ("bids a second at the peak", needs.peak_bids_per_second),
            ("closes a second in the busiest minute", needs.peak_closes_per_second),
            ("Postgres writes and Redis publishes a second", needs.peak_bids_per_second + needs.peak_closes_per_second),
            ("Redis deliveries a second, at most", needs.redis_deliveries_per_second),
        ] {
            arithmetic.row(label, [rounded(figure)]);
        }
        arithmetic.row("bid log a year", [bytes(needs.log_bytes_per_year)]);
        let tables = [&arithmetic, &self.measured.table, &self.extrapolated.table];
        let tables = tables.into_iter().filter(|table| !table.rows.is_empty()).map(|table| format!("{table}\n"));
        tables.chain(self.cautions.iter().map(|caution| format!("Caution: {caution}\n"))).collect()
    }
}

fn micros(us: f64) -> String {
    format!("{} µs", rounded(us))
}
