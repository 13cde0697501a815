//! The rows for guard.

pub fn run() {}
