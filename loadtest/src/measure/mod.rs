//! Instruments: a clock, histograms, request accounting and the cost of a process.

pub mod clock;
mod latency;
pub mod machine;
mod requests;
pub(crate) mod sightings;
mod timeline;
pub mod usage;

pub use latency::{Latencies, Latency};
pub use requests::{Counts, Outcome, Requests};
pub use timeline::{Second, Timeline};
