//! Judges a report.

use std::process::ExitCode;

use serde::Serialize;

use super::table::milliseconds;
use super::{Audit, Report, grouped, rounded};

/// A generator that runs this late is measuring itself.
const MAX_GENERATOR_LAG_P99_MS: f64 = 50.0;
const MAX_WORKER_BUSY: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    Inconclusive,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Inconclusive => "inconclusive",
        }
    }

    pub fn exit_code(self) -> ExitCode {
        match self {
            Self::Passed => ExitCode::SUCCESS,
            Self::Failed => ExitCode::FAILURE,
            Self::Inconclusive => ExitCode::from(3),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub passed: bool,
    pub claim: String,
    pub found: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub checks: Vec<Check>,
    /// Why the timings cannot be trusted.
    pub inconclusive_because: Vec<String>,
}

impl From<&Audit> for Check {
    fn from(audit: &Audit) -> Self {
        let right = format!("{} of {}", grouped(audit.checked.saturating_sub(audit.wrong)), grouped(audit.checked));
        let found = match &audit.example {
            Some(example) => format!("{right}: {example}"),
            None if audit.checked == 1 && audit.wrong == 0 => "yes".to_owned(),
            None => right,
        };
        Self { passed: audit.wrong == 0, claim: audit.claim.clone(), found }
    }
}

impl Report {
    /// A wrong result fails whatever the generator did. A missed threshold fails only if the generator kept up.
    pub fn judge(&self) -> Judgement {
        let (results, thresholds, doubts) = (self.check_results(), self.check_thresholds(), self.doubts());
        let any_failed = |checks: &[Check]| checks.iter().any(|check| !check.passed);
        let verdict = if any_failed(&results) || doubts.is_empty() && any_failed(&thresholds) {
            Verdict::Failed
        } else if doubts.is_empty() {
            Verdict::Passed
        } else {
            Verdict::Inconclusive
        };
        Judgement { verdict, checks: [results, thresholds].concat(), inconclusive_because: doubts }
    }

    /// Whether it failed in a way that overload does not explain.
    pub fn has_wrong_result(&self) -> bool {
        let kept_up = self.audits.iter().all(|audit| !audit.is_of_keeping_up || audit.wrong == 0);
        kept_up && self.check_results().iter().any(|check| !check.passed)
    }

    fn of_watchers(&self, claim: &str, wrong: u64) -> Option<Check> {
        let audit = Audit { checked: self.crowd.watchers, wrong, ..Audit::new(claim) };
        (audit.checked > 0).then(|| Check::from(&audit))
    }

    fn check_results(&self) -> Vec<Check> {
        let audits = self.audits.iter().filter(|audit| audit.checked > 0).map(Check::from);
        audits.chain(self.of_watchers("watchers saw versions only rise", self.crowd.out_of_order)).collect()
    }

    fn check_thresholds(&self) -> Vec<Check> {
        let (crowd, limits) = (&self.crowd, &self.limits);
        let mut checks = Vec::from_iter(self.of_watchers("watchers ended on the last version", crowd.behind));
        checks.extend(
            self.of_watchers("watchers were connected at the end", crowd.watchers.saturating_sub(crowd.watching)),
        );
        let mut check = |passed, claim, found| checks.push(Check { passed, claim, found });
        if crowd.watchers > 0 {
            let dropped = crowd.dropped.total();
            check(
                dropped <= limits.max_dropped,
                format!("dropped connections ≤ {}", limits.max_dropped),
                grouped(dropped),
            );
        }
        let percent = |part: u64, rest: u64| (part + rest > 0).then(|| 100.0 * part as f64 / (part + rest) as f64);
        let mut shares = vec![
            ("joins: errors".to_owned(), percent(crowd.failed_calm_joins, crowd.watchers), limits.max_error_percent),
            ("polls: errors".to_owned(), percent(crowd.failed_polls.total(), crowd.polls), limits.max_error_percent),
        ];
        for (name, requests) in &self.requests {
            shares.push((format!("{name}: errors"), Some(requests.error_percent()), limits.max_error_percent));
            let refused = percent(requests.refused.total(), requests.accepted);
            shares.extend(limits.max_refused_percent.map(|most| (format!("{name}: refused"), refused, most)));
        }
        for (what, share, most) in shares {
            if let Some(share) = share {
                check(share <= most, format!("{what} ≤ {most}%"), format!("{}%", rounded(share)));
            }
        }
        for (name, requests) in &self.requests {
            let (rate, least) = (requests.accepted_per_second(), limits.min_accepted_per_second);
            if least > 0.0 {
                check(rate >= least, format!("{name}: accepted a second ≥ {least}"), rounded(rate));
            } else if requests.planned > 0 && requests.accepted == 0 {
                check(false, format!("{name}: some were accepted"), "none".to_owned());
            }
        }
        for limit in &limits.latencies {
            if let Some(found) = self.latencies.get(&limit.name).map(|latency| latency.ms_at(limit.percentile)) {
                let claim = format!("{} ≤ {}", limit.label(), milliseconds(limit.max_ms));
                check(found <= limit.max_ms, claim, milliseconds(found));
            }
        }
        checks
    }

    fn doubts(&self) -> Vec<String> {
        let mut doubts = self.doubts.clone();
        if self.interrupted {
            doubts.push("the run was interrupted".to_owned());
        }
        for (name, verb) in [("generator_send_lag", "sent requests"), ("generator_read_lag", "read its sockets")] {
            let lag = self.latencies.get(name).map_or(0.0, |lag| lag.ms_at(99.0));
            if lag > MAX_GENERATOR_LAG_P99_MS {
                doubts.push(format!("the generator was saturated: it {verb} {} late at p99", milliseconds(lag)));
            }
        }
        if self.crowd.busiest_worker > MAX_WORKER_BUSY {
            let busy = 100.0 * self.crowd.busiest_worker;
            doubts.push(format!("the generator was saturated: a crowd process was {busy:.0}% busy"));
        }
        let local_errors = self.crowd.local_errors.iter();
        doubts.extend(local_errors.map(|(cause, _)| format!("the generator could not connect: {cause}")));
        let unaccounted = self.requests.iter().filter(|(_, requests)| requests.planned != requests.accounted_for());
        doubts.extend(unaccounted.map(|(name, _)| format!("{name}: the outcomes do not add up to what was planned")));
        doubts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::{Latency, Requests};
    use crate::report::Limits;

    fn verdict(answer_ms: u64, lag_ms: u64, out_of_order: u64) -> Verdict {
        let limits = Limits::default().with_latency("bid_answer", 99.0, 100.0);
        let mut report = Report::new("auction", "run", String::new(), &(), limits);
        (report.crowd.watchers, report.crowd.watching, report.crowd.out_of_order) = (5, 5, out_of_order);
        for (name, ms) in [("bid_answer", answer_ms), ("generator_send_lag", lag_ms)] {
            let mut latency = Latency::default();
            latency.record(ms * 1000);
            report.latencies.add(name, &latency);
        }
        report.judge().verdict
    }

    #[test]
    fn failed_joins_and_polls_unsettled_orders_and_mostly_refused_bids_each_fail() {
        let spoilers: [fn(&mut Report); 4] = [
            |report| report.crowd.failed_calm_joins = 1,
            |report| report.crowd.failed_polls.add("429", 1),
            |report| report.requests.get_mut("bids").unwrap().unsettled = 1,
            |report| {
                let bids = report.requests.get_mut("bids").unwrap();
                bids.refused.add("bid_too_low", 9);
                bids.accepted = 1;
            },
        ];
        for spoil in spoilers {
            let limits = Limits { max_refused_percent: Some(50.0), ..Limits::default() };
            let mut report = Report::new("auction", "run", String::new(), &(), limits);
            (report.crowd.watchers, report.crowd.watching, report.crowd.polls) = (5, 5, 5);
            report.requests.insert("bids".to_owned(), Requests { planned: 10, accepted: 10, ..Requests::default() });
            assert_eq!(report.judge().verdict, Verdict::Passed);
            spoil(&mut report);
            assert_eq!((report.judge().verdict, report.has_wrong_result()), (Verdict::Failed, false));
        }
    }

    #[test]
    fn a_system_that_has_not_caught_up_has_not_given_a_wrong_result() {
        let mut report = Report::new("auction", "run", String::new(), &(), Limits::default());
        for (mut audit, is_wrong) in [(Audit::new("one order"), true), (Audit::of_keeping_up("closed"), false)] {
            audit.check(false, String::new);
            report.audits.push(audit);
            assert_eq!((report.judge().verdict, report.has_wrong_result()), (Verdict::Failed, is_wrong));
        }
    }

    #[test]
    fn a_saturated_generator_proves_nothing_about_speed_but_can_prove_a_wrong_result() {
        assert_eq!(verdict(10, 1, 0), Verdict::Passed);
        assert_eq!(verdict(500, 1, 0), Verdict::Failed);
        assert_eq!(verdict(10, 400, 0), Verdict::Inconclusive);
        assert_eq!(verdict(500, 400, 0), Verdict::Inconclusive);
        assert_eq!(verdict(10, 400, 1), Verdict::Failed);
    }
}
