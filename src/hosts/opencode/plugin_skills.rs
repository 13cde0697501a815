//! Remembers the skill folders that other plugins add to opencode's configuration as it starts.
//!
//! No file names these folders, so our plugin reports them with each session.

use std::path::{Path, PathBuf};

use super::config;
use crate::project::Project;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::files::{read_whole, replace};

const MOST_PROJECTS: usize = 32;

/// The root of each project with its folders, the latest project first.
type Remembered = Vec<(PathBuf, Vec<PathBuf>)>;

fn file(settings: &Settings) -> PathBuf {
    Store::new(&settings.dir).state_dir().join("opencode-skills.json")
}

fn read(settings: &Settings) -> Remembered {
    let bytes = read_whole(&file(settings)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn root(dir: &Path) -> PathBuf {
    Project::of(dir).root
}

/// Takes `skills.paths` as the running opencode has it.
pub fn remember(paths: &[String], dir: &Path, settings: &Settings) -> std::io::Result<()> {
    let mut remembered = read(settings);
    if paths.is_empty() && remembered.is_empty() {
        return Ok(());
    }
    let configured = config::skill_folders(dir, settings);
    let folders = paths.iter().map(|path| config::skill_folder(path, dir, settings));
    let latest = (root(dir), folders.filter(|folder| !configured.contains(folder)).collect());
    if remembered.first() == Some(&latest) {
        return Ok(());
    }
    remembered.retain(|(root, _)| *root != latest.0);
    remembered.insert(0, latest);
    remembered.truncate(MOST_PROJECTS);

    replace(&file(settings), &serde_json::to_vec(&remembered)?)
}

/// A project in which opencode has not run gets the latest project's folders that lie outside it.
pub fn folders(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let (mut remembered, own) = (read(settings), root(dir));
    if remembered.is_empty() {
        return Vec::new();
    }
    let index = remembered.iter().position(|(root, _)| *root == own);
    let (root, mut folders) = remembered.swap_remove(index.unwrap_or(0));
    folders.retain(|folder| index.is_some() || !folder.starts_with(&root));
    folders
}
