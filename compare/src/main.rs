//! Benchmarks Outcry beside its peers, in one run and with the same crowd. `scripts/compare` sets it up.

mod bare;
mod bids;
mod chart;
mod client;
mod others;
mod priority;
mod proxies;
mod publisher;
mod push;
mod pusher;
mod server;
mod table;
mod workloads;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Context;
use chart::Panel;
use clap::Parser;
use server::Contender;
use table::Table;
use workloads::{CONTESTS, CORES, Contest, EXTENSION, MEMORY};

#[derive(Parser)]
struct Options {
    /// What to run [default: all]
    #[arg(value_parser = [CONTESTS.map(|contest| contest.name).as_slice(), &["bids", "others", "proxies"]].concat())]
    workloads: Vec<String>,

    /// The servers to run [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Contender>,

    /// Runs of each server, taken in turns
    #[arg(long, default_value_t = 3)]
    repeats: u32,

    /// Measured time of each run
    #[arg(long, default_value_t = 6.0)]
    seconds: f64,

    /// Where to draw the chart of `hot` and `write`
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,

    #[arg(long, hide = true)]
    serve_bare: Option<u16>,
}

impl Options {
    fn wants(&self, workload: &str) -> bool {
        self.workloads.is_empty() || self.workloads.iter().any(|wanted| wanted == workload)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    outcry_shared::service::open_files::raise_limit();
    if let Some(port) = options.serve_bare {
        return bare::serve(port);
    }
    let outcry = std::env::current_exe()?.with_file_name("outcry");
    println!(
        "{}; median (least–greatest) of {} runs.\n",
        outcry_loadtest::measure::machine::describe(),
        options.repeats
    );
    if options.wants("bids") {
        println!("{}", bids::compare(&outcry, options.repeats, options.seconds).await?);
    }
    if options.wants("others") {
        let mut table = Table::new("**Other work,** in a closed loop that shares both cores with the local fleet.");
        for _ in 0..options.repeats {
            others::measure(&outcry, &mut table, options.seconds).await?;
        }
        println!("{table}");
    }
    if options.wants("proxies") {
        let mut table = Table::new("**Ways in.** 4,000 watchers of one lot on three gateways, 30 bids a second.");
        for _ in 0..options.repeats {
            proxies::measure(&outcry, &mut table, options.seconds).await?;
        }
        println!("{table}");
    }
    let mut tables = BTreeMap::new();
    for contest in CONTESTS.iter().filter(|contest| options.wants(contest.name)) {
        let table = hold(contest, &options, &outcry).await?;
        println!("{table}");
        tables.insert(contest.name, table);
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, draw(&tables)?)?;
    }
    Ok(())
}

async fn hold(contest: &Contest, options: &Options, outcry: &std::path::Path) -> anyhow::Result<Table> {
    let mut table = Table::new(contest.title);
    let contenders = contest.contenders.iter().filter(|it| options.only.is_empty() || options.only.contains(it));
    let mut runs: Vec<_> = (1..=options.repeats).flat_map(|run| contenders.clone().map(move |it| (*it, run))).collect();
    // Last, since whoever ran just after it had freed its gigabytes had late extensions.
    runs.sort_by_key(|(contender, _)| *contender == Contender::Sockudo);
    for (contender, run) in runs {
        eprintln!("{}: {}, run {run}", contest.name, contender.name());
        let Some(measured) = push::run(contender, contest.workload, options.seconds, outcry).await? else { continue };
        for column in contest.columns {
            (column.read)(&measured).into_iter().for_each(|value| table.add(contender.name(), column.name, value));
        }
    }
    Ok(table)
}

fn draw(tables: &BTreeMap<&str, Table>) -> anyhow::Result<String> {
    let panel = |workload, column, title, note| {
        let mut bars = tables.get(workload).context("the chart needs `hot` and `write`")?.medians(column);
        bars.retain(|(name, _)| {
            ![Contender::OutcrySend, Contender::OutcryPlain, Contender::Bare].map(Contender::name).contains(name)
        });
        anyhow::Ok(Panel { title, note, bars })
    };
    Ok(chart::draw(&[
        panel("hot", CORES.name, "CPU, in cores", "4,000 watchers, 30 bids a second")?,
        panel("write", MEMORY.name, "Process memory a watcher, in bytes", "19,000 watchers")?,
        panel("write", EXTENSION.name, "An extension's delay, p99, in ms", "while 19,000 others are written to")?,
    ]))
}
