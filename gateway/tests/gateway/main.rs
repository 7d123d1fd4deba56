//! The real gateway on real Redis, seen from its sockets.

mod alone;
mod api_source;
mod delivery;
mod drain;
mod handshakes;
mod limits;
mod nginx;
mod operators;
mod private_events;
mod redis_faults;
mod redis_topologies;
mod slow_readers;
mod support;
