//! Outcry's bid API: it decides bids in Postgres, closes auctions, runs flash sales and settles their orders.
//!
//! A request goes from `http` (status codes) through `actions` (one function for each thing that can be done), which
//! ask `rules` (pure) and commit through `store` (all the SQL). `jobs` do what nobody asks for, and `outbound` speaks
//! to Redis, Stripe and webhook receivers.

mod actions;
mod app;
mod database_clock;
mod http;
mod jobs;
mod options;
mod outbound;
mod restore;
mod rules;
mod server;
mod store;

pub use options::Options;
pub use restore::{LiftOptions, Lifted, lift_versions};
pub use server::{BidApi, run};
pub use store::DatabaseOptions;
