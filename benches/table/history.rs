//! The rows for history.

pub fn run() {}
