//! `outcry loadtest capacity`: repeats a scenario with more load until it breaks, then narrows the gap.

use std::path::Path;

use anyhow::{Context, bail};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::options::{Scenario, ScenarioOptions, above_zero};
use crate::report::{Report, Table, Verdict, grouped};

#[derive(Clone, clap::Args)]
pub struct CapacityOptions {
    /// What to raise, from the scenario's own value [default: bid-rate for bidding, buyers for sale, else watchers]
    #[arg(long, value_enum)]
    pub raise: Option<Load>,
    /// Each step multiplies the load by this
    #[arg(long, default_value = "2", value_name = "N", value_parser = factor)]
    pub factor: f64,
    /// Stop raising after this many steps
    #[arg(long, default_value_t = 12, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub steps: u32,
    /// How many times to halve the gap between what passed and what did not
    #[arg(long, default_value_t = 2, value_name = "N")]
    pub refinements: u32,
    #[command(subcommand)]
    pub scenario: Scenario,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Load {
    Watchers,
    BidRate,
    Lots,
    Buyers,
}

fn factor(text: &str) -> Result<f64, String> {
    above_zero(text).ok().filter(|factor| *factor > 1.0).ok_or_else(|| "expected a number above 1".to_owned())
}

impl Load {
    fn unit(self) -> &'static str {
        match self {
            Self::Watchers => "watchers",
            Self::BidRate => "bids a second",
            Self::Lots => "lots",
            Self::Buyers => "buyers",
        }
    }

    /// Sets this load in `scenario`, and gives what it was.
    fn replace(self, scenario: &mut Scenario, load: u32) -> anyhow::Result<u32> {
        use std::mem::replace;
        let name = scenario.name();
        Ok(match (self, scenario.options()) {
            (Self::Watchers, ScenarioOptions::Auctions(options)) => replace(&mut options.workload.watchers, load),
            (Self::Lots, ScenarioOptions::Auctions(options)) => replace(&mut options.workload.lots, load),
            (Self::BidRate, ScenarioOptions::Auctions(options)) => {
                replace(&mut options.workload.bid_rate, load.into()).ceil() as u32
            }
            (Self::Buyers, ScenarioOptions::Sale(options)) => replace(&mut options.buyers, load),
            _ => bail!("the {name} scenario has no {} to raise", self.unit()),
        })
    }
}

/// Chooses each load from the outcomes so far.
#[derive(Clone, Copy, Debug)]
struct Search {
    factor: f64,
    steps_left: u32,
    refinements_left: u32,
    passed: Option<u32>,
    not_passed: Option<u32>,
}

impl Search {
    fn next(&mut self, tried: u32, passed: bool) -> Option<u32> {
        *if passed { &mut self.passed } else { &mut self.not_passed } = Some(tried);
        let low = self.passed?;
        let (budget, next) = match self.not_passed {
            None => (&mut self.steps_left, (f64::from(low) * self.factor).ceil() as u32),
            Some(high) => (&mut self.refinements_left, low.midpoint(high)),
        };
        *budget = budget.checked_sub(1)?;
        (next > low).then_some(next)
    }
}

/// Passes if a load passed and a higher one missed a threshold: only then is a capacity known.
pub async fn run(options: CapacityOptions, outcry: &Path, stop: &CancellationToken) -> anyhow::Result<Verdict> {
    let CapacityOptions { raise, factor, steps, refinements, mut scenario } = options;
    let raise = raise.unwrap_or(match scenario {
        Scenario::Bidding(_) => Load::BidRate,
        Scenario::Sale(_) => Load::Buyers,
        _ => Load::Watchers,
    });
    if let ScenarioOptions::Auctions(options) = scenario.options()
        && (options.shards > 1 || options.run_id.is_some())
    {
        bail!("each step is a new run on one machine, so --shards and --run-id do not apply");
    }
    let output = scenario.run_options().output.clone();
    output.check()?;

    let mut search =
        Search { factor, steps_left: steps - 1, refinements_left: refinements, passed: None, not_passed: None };
    let mut next = Some(raise.replace(&mut scenario, 0)?.max(1));
    let (mut table, mut reports) = (Table::new(&["Steps", "verdict", ""]), Vec::<(u32, Report)>::new());
    while let Some(load) = next.filter(|_| !stop.is_cancelled()) {
        raise.replace(&mut scenario, load)?;
        let step = format!("{} {}", grouped(load.into()), raise.unit());
        let report = match crate::scenario::run(scenario.clone(), outcry, stop).await {
            Ok(report) => report,
            Err(error) if reports.is_empty() => return Err(error),
            Err(error) => {
                table.row(&step, ["could not run".to_owned(), format!("{error:#}")]);
                break;
            }
        };
        let judgement = report.judge();
        let failure =
            judgement.checks.iter().find(|check| !check.passed).map(|it| format!("{}: {}", it.claim, it.found));
        let why = judgement.inconclusive_because.first().cloned().or(failure).unwrap_or_default();
        eprintln!("{step}: {} {why}", judgement.verdict.name());
        table.row(&step, [judgement.verdict.name().to_owned(), why]);
        next = search.next(load, judgement.verdict == Verdict::Passed).filter(|_| !report.has_wrong_result());
        reports.push((load, report));
    }

    let report_of = |load| reports.iter().find(|(tried, _)| Some(*tried) == load).map(|(_, report)| report);
    let broke = report_of(search.not_passed).is_some_and(|report| report.judge().verdict == Verdict::Failed);
    let wrong = reports.last().map(|(_, report)| report).filter(|report| report.has_wrong_result());
    let (verdict, finding) = match (search.passed.map(|load| grouped(load.into())), broke) {
        _ if wrong.is_some() => {
            (Verdict::Failed, "The last step gave a wrong result, which no load excuses".to_owned())
        }
        (Some(load), true) => (Verdict::Passed, format!("Capacity: {load} {}", raise.unit())),
        (Some(load), false) => {
            (Verdict::Inconclusive, format!("Capacity: at least {load} {}; no limit was proved", raise.unit()))
        }
        (None, true) => (Verdict::Failed, "The first step failed: start lower".to_owned()),
        (None, false) => (Verdict::Inconclusive, "The first step was inconclusive".to_owned()),
    };
    let best = wrong.or(report_of(search.passed.or(search.not_passed))).context("interrupted before the first step")?;
    table.headings[0] = finding;
    // The best step's report stays at the top level, so that `plan` can read this file.
    let mut json = serde_json::to_value(best.judged())?;
    json["capacity"] =
        json!({ "verdict": verdict, "raised": raise.unit(), "passed": search.passed, "steps": table.rows });
    output.write(&format!("{best}\n{table}"), &json, || best.to_html(std::slice::from_ref(&table)))?;
    Ok(verdict)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads_tried(limit: u32) -> Vec<u32> {
        let mut search = Search { factor: 2.0, steps_left: 3, refinements_left: 2, passed: None, not_passed: None };
        std::iter::successors(Some(100), |load| search.next(*load, *load <= limit)).collect()
    }

    #[test]
    fn doubles_until_it_breaks_and_then_halves_the_gap() {
        assert_eq!(loads_tried(330), [100, 200, 400, 300, 350]);
        assert_eq!(loads_tried(50), [100]);
        assert_eq!(loads_tried(u32::MAX), [100, 200, 400, 800]);
    }
}
