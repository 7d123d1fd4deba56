//! The live line: a spinner on a terminal, and a line now and then in a log.

use std::time::Duration;

use indicatif::ProgressBar;

use crate::crowd::Crowd;
use crate::drive::OpenLoop;
use crate::measure::clock::{self, Micros, SECOND};
use crate::report::grouped;

const REDRAW_EVERY: Duration = Duration::from_secs(1);
const REDRAWS_PER_LOG_LINE: u64 = 5;

/// Shows `status` on standard error until `work` is done.
pub async fn showing<T>(mut status: impl FnMut() -> String, work: impl Future<Output = T>) -> T {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    let draw = async {
        for redraw in 0_u64.. {
            let line = status();
            if spinner.is_hidden() && redraw % REDRAWS_PER_LOG_LINE == 1 {
                eprintln!("{line}");
            }
            spinner.set_message(line);
            tokio::time::sleep(REDRAW_EVERY).await;
        }
    };
    tokio::select! {
        result = work => result,
        () = draw => unreachable!("drawing never ends"),
    }
}

pub async fn saying<T>(status: &str, work: impl Future<Output = T>) -> T {
    showing(|| status.to_owned(), work).await
}

pub fn bidding_status(crowd: &Crowd, bids: &OpenLoop, start: Micros, seconds: f64) -> impl FnMut() -> String {
    let mut last = (clock::now(), crowd.progress().updates);
    move || {
        let (now, progress, bids) = (clock::now(), crowd.progress(), bids.requests());
        let rate = (progress.updates - last.1) * SECOND / (now - last.0).max(1);
        last = (now, progress.updates);
        format!(
            "{:.0} of {seconds} s: {} watching, {} sends/s; bids {} accepted, {} refused, {} failed",
            clock::to_seconds(now.saturating_sub(start)),
            grouped(progress.watching),
            grouped(rate),
            grouped(bids.accepted),
            grouped(bids.refused.total()),
            grouped(bids.failed.total() + bids.never_sent.total()),
        )
    }
}
