//! The rows for handoff.

pub fn run() {}
