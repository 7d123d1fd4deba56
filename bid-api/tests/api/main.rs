//! The bid API as its users meet it: over HTTP, on real Postgres and Redis.

mod auctions;
mod bidding;
mod closing;
mod closing_hold;
mod database;
mod ebay;
mod groups;
mod isolation;
mod outages;
mod overload;
mod plans;
mod races;
mod relay;
mod sale_faults;
mod sale_gate;
mod sales;
mod schemathesis;
mod secrets;
mod settlement;
mod staff;
mod support;
mod voids;
mod webhooks;
