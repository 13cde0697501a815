//! opencode.

pub mod run;

use std::path::PathBuf;

use crate::settings::Settings;

/// Its configuration folder.
pub fn home(settings: &Settings) -> PathBuf {
    settings.config_home().join("opencode")
}

/// Where our server plugin goes.
pub fn plugin_file(settings: &Settings) -> PathBuf {
    home(settings).join("plugins/skill-audit.ts")
}

/// Whether our server plugin is in place.
pub fn is_installed(settings: &Settings) -> bool {
    plugin_file(settings).is_file()
}
