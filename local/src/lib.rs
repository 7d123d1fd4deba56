//! Private Postgres and Redis servers, started from the binaries that are installed, and Outcry's own servers.
//!
//! Each listens on loopback, the stores behind a password, and never outlives the process that started it.

mod certificate;
mod port;
mod postgres;
mod process;
mod programs;
mod redis;
mod secret;
mod service;
pub mod testing;

pub use certificate::Certificate;
pub use port::Port;
pub use postgres::Postgres;
pub use process::{Process, scratch_directory};
pub use programs::find_program;
pub use redis::{Redis, RedisConfig};
pub use rustix::process::Signal;
pub use secret::{random_secret, stored_secret};
pub use service::{Service, wait_until_served};
