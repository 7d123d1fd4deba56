//! Speaking to Redis and to the receivers of webhooks.

pub mod failed_bids;
pub mod gate;
pub mod publish;
pub mod webhook;
