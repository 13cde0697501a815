//! Backfills, questions across sessions, and their outputs.

/// The part of history that the library offers.
pub mod api {}
