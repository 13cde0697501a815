//! Backfills, and questions across sessions.

mod clear;
mod outputs;
mod questions;
mod scan;
mod sources;
mod transcript;
