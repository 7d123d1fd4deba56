//! Speaking to Redis and to the receivers of webhooks.

pub mod publish;
