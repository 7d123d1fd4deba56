//! The report as one page, with no script and nothing to fetch.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{Chart, Series, linear_ticks};
use super::table::{label, milliseconds};
use super::{Report, Table, grouped, rounded};
use crate::measure::Second;

/// The percentile chart runs to the slowest in ten thousand.
const NINES: u32 = 4;
const POINTS_PER_NINE: u32 = 20;
const MOST_HEADLINES: usize = 6;

/// A name, and how to read its value off a second.
type Line<'a> = (&'a str, fn(&Second) -> f64);

impl Report {
    /// The page, with `first` shown ahead of the report's own parts.
    pub fn to_html(&self, first: &[Table]) -> String {
        let (judgement, tables) = (self.judge(), self.tables());
        let verdict = judgement.verdict.name();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { "Outcry load test: " (self.scenario) ", " (verdict) }
                    style { (PreEscaped(include_str!("report.css"))) }
                }
                body {
                    header {
                        p.brand { "Outcry load test · " (self.started_at.to_string()) }
                        h1 { (self.scenario) " " span class={ "verdict " (verdict) } { (verdict) } }
                        p { (self.subtitle()) }
                        @for doubt in &judgement.inconclusive_because { p.doubt { (doubt) } }
                    }
                    @for part in first { (table(part)) }
                    section.tiles {
                        @for (name, figure) in self.headlines() { div.card { strong { (figure) } span { (name) } } }
                    }
                    section.pairs { @for chart in self.charts() { (chart.render()) } }
                    section.card {
                        table {
                            tr { th { h2 { "Checks" } } th {} }
                            @for check in &judgement.checks {
                                @let (class, mark) = if check.passed { ("passed", "✓") } else { ("failed", "✗") };
                                tr {
                                    td { b class=(class) aria-label=(class) { (mark) } (check.claim) }
                                    td.found { (check.found) }
                                }
                            }
                        }
                    }
                    @for part in tables.iter().take(1) { (table(part)) }
                    section.pairs { @for part in tables.iter().skip(1) { (table(part)) } }
                    footer {
                        @for (name, value) in self.settings.iter().filter(|(_, value)| !value.is_null()) {
                            @let value = value.to_string().replace(['"', '[', ']'], "");
                            code { "--" (name.replace('_', "-")) " " (value.trim_end_matches(".0")) } " "
                        }
                    }
                }
            }
        };
        page.into_string()
    }

    fn headlines(&self) -> Vec<(String, String)> {
        let mut tiles = Vec::new();
        if self.crowd.watchers > 0 {
            tiles.push(("watchers".to_owned(), grouped(self.crowd.watchers)));
            tiles.push(("sends a second".to_owned(), rounded(self.per_second(self.crowd.updates))));
        }
        for (name, requests) in &self.requests {
            let orders = if name == Self::BIDS { "" } else { " orders" };
            tiles.push((format!("{name}{orders} a second"), rounded(requests.accepted_per_second())));
        }
        for limit in &self.limits.latencies {
            let found = self.latencies.get(&limit.name).map(|latency| milliseconds(latency.ms_at(limit.percentile)));
            tiles.extend(found.map(|found| (limit.label(), found)));
        }
        tiles.truncate(MOST_HEADLINES);
        tiles
    }

    fn charts(&self) -> Vec<Chart> {
        let delivery = if self.requests.contains_key(Self::BIDS) { "bid to screen" } else { "fulfilment" };
        let slowest: [Line; 2] = [
            ("answer", |second| second.slowest_answer_us as f64 / 1000.0),
            (delivery, |second| second.slowest_delivery_us as f64 / 1000.0),
        ];
        let requests: [Line; 2] =
            [("accepted", |it| it.accepted as f64), ("failed or never sent", |it| it.errors as f64)];
        let crowd: [Line; 2] =
            [("sends a second", |it| it.updates as f64), ("fewest watching", |it| it.watching as f64)];
        let mut charts = vec![
            self.percentile_chart(),
            self.time_chart("Slowest in each second, ms", slowest),
            self.time_chart("Requests a second", requests),
        ];
        charts.extend((self.crowd.watchers > 0).then(|| self.time_chart("The crowd", crowd)));
        charts
    }

    fn time_chart(&self, title: &'static str, lines: [Line; 2]) -> Chart {
        // What follows the load is a part of a second, or idle, and would read as a collapse.
        let loaded = self.requests.get(Self::BIDS).map_or(usize::MAX, |bids| bids.seconds.ceil() as usize);
        let seconds = &self.timeline.0[..loaded.min(self.timeline.0.len())];
        let series = lines.map(|(name, value)| Series {
            name: name.to_owned(),
            points: (0..).zip(seconds).map(|(index, second)| (f64::from(index) + 0.5, value(second))).collect(),
        });
        let x_end = seconds.len().max(1) as f64;
        let x_ticks =
            linear_ticks(x_end).into_iter().filter(|at| *at <= x_end).map(|at| (at, format!("{} s", rounded(at))));
        Chart { title, series: series.into(), x_ticks: x_ticks.collect(), x_end, logarithmic: false }
    }

    fn percentile_chart(&self) -> Chart {
        let percentile = |nines: f64| 100.0 - 100.0 / 10_f64.powf(nines);
        let places = || (0..=NINES * POINTS_PER_NINE).map(|step| f64::from(step) / f64::from(POINTS_PER_NINE));
        let shown =
            |name: &str| name == "extension_to_screen" || self.limits.latencies.iter().any(|it| it.name == name);
        let series = self.latencies.iter().filter(|(name, _)| shown(name)).map(|(name, latency)| Series {
            name: label(name),
            points: places().map(|nines| (nines, latency.ms_at(percentile(nines)))).collect(),
        });
        let x_ticks = [(2_f64.log10(), "p50"), (1.0, "p90"), (2.0, "p99"), (3.0, "p99.9"), (4.0, "p99.99")];
        let x_ticks = x_ticks.map(|(place, name)| (place, name.to_owned())).into();
        Chart {
            title: "Latency by percentile, ms",
            series: series.collect(),
            x_ticks,
            x_end: NINES.into(),
            logarithmic: true,
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        section.card {
            table {
                tr { th { h2 { (table.headings[0]) } } @for heading in &table.headings[1..] { th { (heading) } } }
                @for row in &table.rows { tr { @for cell in row { td { (cell) } } } }
            }
        }
    }
}
