//! Which skills an installed plugin has, and which plugin a skill belongs to.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::hosts::codex::home;
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::skills::{FILE_NAME, files_under, nested};
use crate::settings::Settings;
use crate::store::files::paths_in;

/// In the order in which Codex looks for them.
const MANIFESTS: [&str; 3] =
    [".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json"];
/// Where Codex puts the skills that it makes of a plugin's slash commands.
const FROM_COMMANDS: &str = ".codex-plugin/migrated-command-skills";

/// The folder of each plugin that is `enabled`, or else of each that is not.
pub fn roots(config: &Value, enabled: bool, settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let plugins = config["plugins"].as_object().into_iter().flatten();
    let wanted = plugins.filter(move |(_, plugin)| (plugin["enabled"] != false) == enabled);
    wanted.filter_map(|(id, _)| {
        let (name, market) = id.split_once('@')?;
        let cached = home(settings).join("plugins/cache").join(market).join(name);
        paths_in(cached).filter(|dir| dir.is_dir()).max_by_key(|dir| rank(dir))
    })
}

/// The SKILL.md files of the plugin in this folder.
///
/// When a plugin has no manifest, Codex writes one from its marketplace entry as it installs it.
pub fn skill_files(root: &Path) -> Vec<PathBuf> {
    if portable_manifest(root).is_some() {
        return files_under(&root.join("skills"), 2).filter(|f| f.ends_with(FILE_NAME)).collect();
    }
    let listed = manifest(root).unwrap_or_default()["skills"].take();
    let listed = listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice);
    let listed = listed.iter().filter_map(|path| path.as_str()?.strip_prefix("./"));
    let mut folders: Vec<&str> =
        listed.filter(|path| !path.is_empty() && !path.split('/').any(|it| it == "..")).collect();
    if folders.is_empty() {
        folders.push("skills");
    }
    folders.into_iter().chain([FROM_COMMANDS]).flat_map(|it| nested(&root.join(it))).collect()
}

/// Codex uses the version `local` if there is one, and else the highest.
fn rank(dir: &Path) -> (bool, Vec<u64>, bool, PathBuf) {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    let numbers = name.split(['-', '+']).next().unwrap_or_default().split('.');
    let numbers = numbers.map_while(|number| number.parse().ok()).collect();
    (name == "local", numbers, !name.contains('-'), dir.to_owned())
}

fn manifest(root: &Path) -> Option<Value> {
    let mut found = MANIFESTS.iter().filter_map(|path| read_json(&root.join(path)).ok());
    found.find(Value::is_object)
}

/// A manifest in the Agent Plugins format, which has no setting for where its skills are.
fn portable_manifest(root: &Path) -> Option<Value> {
    let manifest = read_json(&root.join("plugin.json")).ok()?;
    manifest["$schema"].as_str()?.contains("agent-plugins.org").then_some(manifest)
}

/// The plugin that a skill is in. `real` is its file with all symlinks resolved.
pub fn owner(file: &Path, real: &Path) -> Option<String> {
    let mut folders = real.ancestors().skip(1);
    let manifest = folders.find_map(|dir| portable_manifest(dir).or_else(|| manifest(dir)));
    manifest.and_then(|it| it["name"].as_str().map(Into::into)).or_else(|| {
        // `plugins/cache/<marketplace>/<plugin>/…` still tells after an update removed the folder.
        let cache = file.ancestors().find(|dir| dir.ends_with("plugins/cache"))?;
        Some(file.strip_prefix(cache).ok()?.iter().nth(1)?.to_string_lossy().into_owned())
    })
}
