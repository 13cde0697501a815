//! The logs in other programs' formats.

mod csv;
mod ndjson;

pub use csv::csv;
pub(super) use ndjson::Logged;
pub use ndjson::ndjson;
