//! The real gateway on real Redis, seen from its sockets.

mod alone;
mod api_source;
mod delivery;
mod drain;
mod handshakes;
mod limits;
mod nginx;
mod openssl;
mod operators;
mod private_events;
mod proxy_protocol;
mod redis_faults;
mod redis_topologies;
mod slow_readers;
mod support;
mod tls;
