//! Private Postgres and Redis servers for Outcry's demo, load tester and tests.
