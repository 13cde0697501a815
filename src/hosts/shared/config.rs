//! Reads and changes a host's own configuration files.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::Value;

use super::json::items;
use crate::error::hinted;
use crate::handwritten::read_typed;

/// One of a host's JSON files; `null` if there is none.
pub fn read_json(file: &Path) -> Result<Value> {
    match read_typed(file).map_err(|error| unusable(file, error))? {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|error| unusable(file, error))
        }
        _ => Ok(Value::Null),
    }
}

/// The same for a file that may have comments.
pub fn read_jsonc(file: &Path) -> Result<Value> {
    let text = read_typed(file).map_err(|error| unusable(file, error))?.unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).map_err(|it| unusable(file, it))
}

/// Changes the object at the top of a JSON text, and keeps its comments and layout.
pub fn edited(text: &str, edit: impl FnOnce(&CstObject)) -> Result<String> {
    let plain = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(plain, &Default::default())?;
    edit(&root.object_value_or_create().context("it does not hold an object")?);
    Ok(format!("{}{root}", &text[..text.len() - plain.len()]))
}

/// The commands in a hooks file's list for one event.
pub fn hook_commands(groups: &Value) -> impl Iterator<Item = &str> {
    items(groups).flat_map(|group| items(&group["hooks"])).filter_map(|it| it["command"].as_str())
}

/// The error for a host's file that cannot be read or does not parse.
pub fn unusable(file: &Path, cause: impl Display) -> anyhow::Error {
    hinted(format!("{}: {cause}", file.display()), "fix that file, which was left as it is")
}
