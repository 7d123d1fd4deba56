//! Speaking to Redis and to the receivers of webhooks.

pub mod gate;
pub mod publish;
pub mod webhook;
