//! Backfills, and questions across sessions.

mod clear;
mod handoff;
mod outputs;
mod questions;
mod scan;
mod skill_report;
mod sources;
mod team;
pub mod transcript;
