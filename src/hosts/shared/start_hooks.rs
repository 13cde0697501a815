//! Reads what a host's SessionStart hooks run, to tell which skills they put into the context.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::config::hook_commands;
use super::skills::read;
use crate::settings::{Settings, expand_tilde};

/// The SessionStart commands in a file of hooks or settings, each followed by the scripts that it
/// names. `folder` is the plugin's or the project's: what a variable that starts a path stands for.
pub fn texts(config: &Value, folder: &Path, settings: &Settings) -> Vec<String> {
    let mut texts = Vec::new();
    for command in hook_commands(&config["hooks"]["SessionStart"]) {
        texts.push(command.to_owned());
        let mut scripts: Vec<PathBuf> = Vec::new();
        for word in shlex::split(command).unwrap_or_default() {
            let path = match word.split_once('/') {
                Some(("$HOME" | "${HOME}", rest)) => settings.home.join(rest),
                Some((variable, rest)) if variable.starts_with('$') => folder.join(rest),
                _ => folder.join(expand_tilde(Path::new(&word), &settings.home)),
            };
            // As in `hooks/run.cmd session-start`, a launcher may name a script beside it.
            let beside = scripts.last().map(|launcher| launcher.with_file_name(&word));
            scripts.extend([path].into_iter().chain(beside).find(|file| file.is_file()));
        }
        // A skill that a command prints is no script, and may mention other skills.
        scripts.retain(|file| file.extension().is_none_or(|extension| extension != "md"));
        texts.extend(scripts.iter().filter_map(|file| read(file)));
    }
    texts
}
