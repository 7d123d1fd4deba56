//! Makes the load: bids in an open loop and purchases in a closed one.

mod api;
pub(crate) mod bids;
pub(crate) mod buyer;
mod open_loop;

pub use api::{Api, ServerClock};
pub use open_loop::{Driven, OpenLoop, Schedule};
