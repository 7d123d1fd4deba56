//! The TLS record layer under libFuzzer, on the scripts that its property test also plays.

#![no_main]

#[path = "../tests/tls/clients.rs"]
mod clients;
#[path = "../tests/tls/script.rs"]
mod script;

libfuzzer_sys::fuzz_target!(|script: &[u8]| script::play(script));
