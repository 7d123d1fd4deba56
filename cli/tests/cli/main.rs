//! Tests of the real binary.

mod commands;
mod demo;
mod harness;
mod lifecycle;
mod loadtest;
mod loadtest_target;
