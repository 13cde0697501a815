//! Backfills, questions across sessions, and their outputs.

pub mod api;
pub mod blame;
pub mod clear;
pub mod dashboard;
pub mod export;
pub mod filter;
pub mod findings;
pub mod first_rules;
pub mod pool;
pub mod repository;
mod runs;
pub mod scan;
pub mod skill_report;
pub mod stats;
pub mod survey;
pub mod usage;
pub mod views;
