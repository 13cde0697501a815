//! The rows for shell.

pub fn run() {}
