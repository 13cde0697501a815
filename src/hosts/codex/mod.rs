//! Codex CLI.

pub mod install;
pub mod payload;
pub mod skills;
pub mod trust;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::unusable;
use crate::project::resolve;
use crate::settings::{Settings, read_typed, toml_problem};

/// Its configuration folder.
pub fn home(settings: &Settings) -> PathBuf {
    settings.path_var("CODEX_HOME").unwrap_or_else(|| settings.home.join(".codex"))
}

/// The user's `config.toml`, in the form of JSON; empty if there is none.
pub fn config(settings: &Settings) -> Result<serde_json::Value> {
    let file = home(settings).join("config.toml");
    let text = read_typed(&file).map_err(|error| unusable(&file, error))?.unwrap_or_default();
    let table = text.parse::<toml::Table>();
    Ok(serde_json::to_value(table.map_err(|error| unusable(&file, toml_problem(&text, &error)))?)?)
}

/// The notes that it keeps for itself.
pub fn is_scratch(file: &Path, settings: &Settings) -> bool {
    file.iter().any(|part| part == "memories")
        && file.starts_with(resolve(&home(settings)).join("memories"))
}
