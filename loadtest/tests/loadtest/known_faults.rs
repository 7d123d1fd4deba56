use std::ops::Range;
use std::time::Duration;

use outcry_loadtest::crowd::{Change, Crowd, Final, Share, Workers};
use outcry_loadtest::drive::{OpenLoop, Schedule};
use outcry_loadtest::measure::Outcome;
use outcry_loadtest::measure::clock::{self, MILLISECOND};
use outcry_loadtest::report::{Limits, Report, Verdict};
use outcry_local::testing::{DEADLINE, eventually};
use tokio_util::sync::CancellationToken;

use crate::toy_server::ToyServer;

const WATCHERS: u32 = 6;
/// Bid `n` is due after `10 n` ms and makes version `n + 2`.
const BIDS: u64 = 200;
/// The server stands still from 0.5 s to 1.5 s.
const STALLED_BIDS: Range<u64> = 50..150;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    AnswersStall,
    PushesStall,
    LastPushIsLost,
    GeneratorFreezes,
}

async fn run(fault: Fault, max_in_flight: u32) -> Report {
    let server = ToyServer::start().await;
    let crowd = Crowd::start(&server.crowd_of(WATCHERS), &Workers::Threads(2)).unwrap();
    eventually("everyone subscribes", async || server.version.receiver_count() == WATCHERS as usize).await;
    let schedule =
        Schedule { start: clock::now(), per_second: 100.0, seconds: 2.0, share: Share::WHOLE, max_in_flight };
    let (stall_ends, published) = (schedule.start + STALLED_BIDS.end * 10 * MILLISECOND, server.version.clone());
    crowd.measure(schedule.start..schedule.end());

    let bid = move |number| {
        let (published, version, stalled) = (published.clone(), number + 2, STALLED_BIDS.contains(&number));
        async move {
            match fault {
                Fault::AnswersStall if stalled => clock::sleep_until(stall_ends).await,
                Fault::GeneratorFreezes if stalled => std::thread::sleep(clock::until(stall_ends)),
                _ => {}
            }
            if !(fault == Fault::PushesStall && stalled || fault == Fault::LastPushIsLost && number == BIDS - 1) {
                published.send_if_modified(|newest| version > std::mem::replace(newest, version.max(*newest)));
            }
            Outcome::Accepted(Change { lot: 0, version, extension: false })
        }
    };
    let limits = Limits::default().with_latency("bid_answer", 99.0, 500.0).with_latency("bid_to_screen", 99.0, 500.0);
    let mut report = Report::new("toy", "run", "<script>".to_owned(), &(), limits);
    report.add_bids(OpenLoop::default().run(schedule, crowd.causes(), CancellationToken::new(), bid).await);

    let (version, patience) = match fault {
        Fault::LastPushIsLost => (BIDS + 1, Duration::from_millis(300)),
        _ => (*server.version.borrow(), DEADLINE),
    };
    report.add_crowd(crowd.finish(vec![Final { version, closed_at: None }], patience).await.unwrap());
    report
}

/// Half the bids fall in the stall and wait from 10 ms to 1 s, so a quarter wait over half a second.
/// A closed loop would have shown one slow bid in a hundred.
fn assert_shows_the_stall(report: &Report, name: &str, samples: u64) {
    let latency = report.latencies.get(name).unwrap();
    assert_eq!(latency.count(), samples, "{report}");
    assert!(latency.ms_at(76.0) >= 500.0 && latency.ms_at(100.0) >= 1000.0, "{report}");
    assert_ne!(report.judge().verdict, Verdict::Passed);
}

#[tokio::test]
async fn a_stall_in_answers_is_charged_to_every_bid_that_was_due() {
    let report = run(Fault::AnswersStall, 1000).await;
    assert_shows_the_stall(&report, "bid_answer", BIDS);
    assert_shows_the_stall(&report, "bid_to_screen", BIDS * u64::from(WATCHERS));
}

#[tokio::test]
async fn a_stall_in_pushes_is_charged_to_bids_whose_versions_were_never_sent() {
    let report = run(Fault::PushesStall, 1000).await;
    assert_shows_the_stall(&report, "bid_to_screen", BIDS * u64::from(WATCHERS));
    assert_eq!((report.crowd.behind, report.crowd.out_of_order), (0, 0));
}

#[tokio::test]
async fn bids_that_could_not_be_sent_are_counted() {
    let report = run(Fault::AnswersStall, 10).await;
    let bids = &report.requests[Report::BIDS];
    assert!(bids.never_sent.total() > 0, "{report}");
    assert_eq!((bids.planned, bids.accepted + bids.never_sent.total()), (BIDS, BIDS));
    assert!(report.judge().checks.iter().any(|check| !check.passed && check.claim.contains("errors")));
}

#[tokio::test]
async fn watchers_that_miss_the_last_version_are_found() {
    let report = run(Fault::LastPushIsLost, 1000).await;
    assert_eq!(report.crowd.behind, u64::from(WATCHERS));
    assert_ne!(report.judge().verdict, Verdict::Passed);
}

#[tokio::test]
async fn a_generator_that_falls_behind_blames_itself_and_not_the_server() {
    let report = run(Fault::GeneratorFreezes, 1000).await;
    assert_eq!(report.judge().verdict, Verdict::Inconclusive, "{report}");
    let page = report.to_html(&[]);
    assert!(page.contains("the generator was saturated") && !page.contains("<script>"));
}
