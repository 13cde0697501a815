//! The rows for zellij.

pub fn run() {}
