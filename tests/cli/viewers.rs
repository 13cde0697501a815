//! Tests of viewers.
