//! What both servers need, once.

pub mod admin;
pub mod http;
pub mod open_files;
pub mod redis;
pub mod shutdown;
pub mod tls;
pub mod tokens;
