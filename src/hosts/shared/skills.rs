//! Finds SKILL.md files and reads their front matter.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::project::{Project, resolve};
use crate::settings::read_typed;

pub const FILE_NAME: &str = "SKILL.md";
/// The name, on every host, of the typed skill that the hook answers with the report.
pub const REPORT_SKILL: &str = "skill-audit:skill-audit";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstalledSkill {
    /// As the host names it, with any plugin's prefix.
    pub name: String,
    pub file: PathBuf,
}

/// Each of `folders` in `dir` and in its ancestors up to the project's root.
pub fn project_folders(dir: &Path, folders: &[&str]) -> Vec<PathBuf> {
    let dir = resolve(dir);
    let root = Project::of_resolved(&dir).root;
    let levels = dir.ancestors().take_while(|level| level.starts_with(&root));
    levels.flat_map(|level| folders.iter().map(|folder| level.join(folder))).collect()
}

/// The files under `root`, through symlinks, at most `depth` levels down.
pub fn files_under(root: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(depth));
    walk.filter_entry(|entry| entry.file_name() != "node_modules");
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

/// The SKILL.md files under `root`, in nested folders too.
pub fn nested(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files_under(root, 7).filter(|file| file.ends_with(FILE_NAME))
}

pub fn folder_name(file: &Path) -> String {
    file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

/// The `name` in a SKILL.md's front matter, else the name of its folder.
pub fn declared_name(file: &Path) -> String {
    let text = read_typed(file).ok().flatten().unwrap_or_default();
    name_in(&text).map_or_else(|| folder_name(file), str::to_owned)
}

pub fn name_in(text: &str) -> Option<&str> {
    let name = front_matter(text, "name").next()?.trim_matches(['"', '\'']);
    (!name.is_empty()).then_some(name)
}

/// The lines of one value in a front matter, without comments. A YAML parser would not do, because
/// hosts accept descriptions that are not valid YAML.
pub fn front_matter<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    let opens = lines.next() == Some("---");
    let mut lines = lines.take_while(move |line| opens && *line != "---");
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    let more = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let lines = first.into_iter().chain(more).filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| Some(line.split(" #").next()?.trim()))
}
