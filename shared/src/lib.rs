//! What Outcry's parts have in common: the shapes they exchange, and the plumbing that both servers need.

pub mod service;
pub mod wire;
