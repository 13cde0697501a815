//! Reads a host's own configuration files.

use std::fmt::Display;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::error::hinted;
use crate::settings::read_typed;

/// One of a host's JSON files; `null` if there is none.
pub fn read_json(file: &Path) -> Result<Value> {
    match read_typed(file).map_err(|error| unusable(file, error))? {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|error| unusable(file, error))
        }
        _ => Ok(Value::Null),
    }
}

/// The error for a host's file that cannot be read or does not parse.
pub fn unusable(file: &Path, cause: impl Display) -> anyhow::Error {
    hinted(format!("{}: {cause}", file.display()), "fix that file, which was left as it is")
}
