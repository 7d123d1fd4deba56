//! Tests of the real binary.

mod chaos;
mod commands;
mod demo;
mod fleet;
mod gateway_process;
mod harness;
mod lifecycle;
mod loadtest;
mod loadtest_target;
mod released_data;
mod serve;
