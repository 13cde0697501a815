//! Tests of what is read from hosts.
