//! Breaks a local fleet while it is under load, then audits what it did.

pub mod audit;
mod faults;
mod gather;
mod load;
mod memory;
mod options;
mod processes;
mod report;
mod round;

pub use options::Options;
pub use report::Report;
pub use round::{Round, run};

fn now_ms() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
