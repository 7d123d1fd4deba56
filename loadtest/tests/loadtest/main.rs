//! Tests the tester, against a server whose faults are known. Only lower bounds are asserted.

mod known_faults;
mod toy_server;
