//! Outcry's load tester.
