//! Finds opencode's configuration, and reads from it where else skills are.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::home;
use crate::handwritten::read_typed;
use crate::project::{Project, resolve};
use crate::settings::{Settings, expand_tilde};

const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

/// Whether one of opencode's switches is on in the environment.
pub fn flag(name: &str, settings: &Settings) -> bool {
    settings.var(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

/// `dir` and its ancestors: up to the root of its repository, or all of them if it has none.
pub fn levels(dir: &Path) -> Vec<PathBuf> {
    let dir = resolve(dir);
    let project = Project::of_resolved(&dir);
    let is_inside = |level: &&Path| project.git_dir.is_none() || level.starts_with(&project.root);
    dir.ancestors().take_while(is_inside).map(Into::into).collect()
}

fn project_levels(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    if flag("OPENCODE_DISABLE_PROJECT_CONFIG", settings) { Vec::new() } else { levels(dir) }
}

/// The configuration folders for a session in `dir`. The user's is first, and later ones win.
pub fn folders(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let levels = project_levels(dir, settings).into_iter().chain([settings.home.clone()]);
    let dotted = levels.map(|level| level.join(".opencode"));
    let named = settings.path_var("OPENCODE_CONFIG_DIR");
    [home(settings)].into_iter().chain(dotted).chain(named).collect()
}

/// Where the configuration for a session in `dir` may be. Later files win.
pub fn files(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let files_in = |folder: &PathBuf| FILES.map(|name| folder.join(name));
    let folders = folders(dir, settings);
    let mut files = vec![home(settings).join("config.json")];
    files.extend(folders.iter().take(1).flat_map(files_in));
    files.extend(settings.path_var("OPENCODE_CONFIG"));
    files.extend(project_levels(dir, settings).iter().rev().flat_map(files_in));
    files.extend(folders.iter().skip(1).flat_map(files_in));
    files
}

fn texts(dir: &Path, settings: &Settings) -> Vec<String> {
    let texts = files(dir, settings).into_iter().filter_map(|file| read_typed(&file).ok()?);
    texts.chain(settings.var("OPENCODE_CONFIG_CONTENT").map(Into::into)).collect()
}

/// Those of the texts that parse.
pub fn parsed(dir: &Path, settings: &Settings) -> Vec<Value> {
    let parse = |text: &String| jsonc_parser::parse_to_serde_value(text, &Default::default()).ok();
    texts(dir, settings).iter().filter_map(parse).collect()
}

/// The folders in `skills.paths`, and the one that `skills.urls` are downloaded into.
pub fn skill_folders(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let configs = parsed(dir, settings);
    // A later list replaces an earlier one.
    let list = |key: &str| {
        let latest = configs.iter().rev().find_map(|config| config["skills"][key].as_array());
        latest.into_iter().flatten().filter_map(Value::as_str)
    };
    // opencode 2 also takes one list of both.
    let both = configs.iter().filter_map(|config| config["skills"].as_array()).flatten();
    let (urls, paths): (Vec<_>, Vec<_>) =
        both.filter_map(Value::as_str).partition(|entry| entry.contains("://"));
    let paths = list("paths").chain(paths);
    let paths = paths.map(|path| skill_folder(&with_variables(path, settings), dir, settings));
    let cache = settings.path_var("XDG_CACHE_HOME").unwrap_or_else(|| settings.home.join(".cache"));
    paths.chain(list("urls").chain(urls).next().map(|_| cache.join("opencode/skills"))).collect()
}

/// The folder that an entry of `skills.paths` names, for a session in `dir`.
pub fn skill_folder(path: &str, dir: &Path, settings: &Settings) -> PathBuf {
    dir.join(expand_tilde(Path::new(path), &settings.home))
}

/// Replaces each `{env:NAME}` with the value of that variable.
fn with_variables(text: &str, settings: &Settings) -> String {
    let mut pieces = text.split("{env:");
    let start = pieces.next().unwrap_or_default().to_owned();
    let named = pieces.filter_map(|piece| piece.split_once('}'));
    named.fold(start, |text, (name, rest)| text + settings.var(name).unwrap_or_default() + rest)
}
