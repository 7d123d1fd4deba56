//! The bid API as its users meet it: over HTTP, on real Postgres and Redis.

mod bidding;
mod support;
