//! The skills that are installed for a host.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::{claude, codex, opencode};
use crate::event::Host;
use crate::project::{Project, resolve};
use crate::settings::{Settings, read_typed};

pub const FILE_NAME: &str = "SKILL.md";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstalledSkill {
    /// As the host names it, with any plugin's prefix.
    pub name: String,
    pub file: PathBuf,
}

/// What a session in `dir` can use, by name. The skills that are built into a host are not files,
/// and are not listed.
pub fn installed_skills(host: Host, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let mut skills = match host {
        Host::Claude => claude::skills::installed(dir, settings),
        Host::Codex => codex::skills::installed(dir, settings),
        Host::Opencode => opencode::installed_skills(dir, settings),
    };
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    skills.dedup_by(|a, b| a.name == b.name);
    skills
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

pub(super) fn name_in(text: &str) -> Option<&str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    lines.next().filter(|line| *line == "---")?;
    let value = lines.take_while(|line| *line != "---").find_map(|l| l.strip_prefix("name:"))?;
    let name = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!name.is_empty()).then_some(name)
}
