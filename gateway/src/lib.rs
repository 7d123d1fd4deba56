//! Outcry's push gateway: live prices over WebSocket, SSE and polling.
//!
//! A state goes from the `feed` into the `hub`, and from there to each `shard`, whose `flow` decides who is written to.

mod admission;
mod feed;
mod flow;
mod frames;
mod http;
mod hub;
mod options;
mod server;
mod shard;
mod stats;

pub use options::Options;
pub use server::{LocalBidApi, run, serve};
