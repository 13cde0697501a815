//! Finds SKILL.md files, and tells their names and versions.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use sha2::{Digest, Sha256};

use super::front_matter::{name_in, patterns_in, split_front_matter};
use super::transcript::tokens;
use crate::action::Action;
use crate::event::Source;
use crate::handwritten::read_typed;
use crate::project::{Project, resolve};

pub const FILE_NAME: &str = "SKILL.md";
/// The name, on every host, of the typed skill that the hook answers with the report.
pub const REPORT_SKILL: &str = "skill-audit:skill-audit";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstalledSkill {
    /// As the host names it, with any plugin's prefix.
    pub name: String,
    pub file: PathBuf,
}

/// What a SKILL.md holds at this moment.
#[derive(Clone, Debug)]
pub struct SkillText {
    /// A short hash of it, which is the same with any line endings.
    pub version: String,
    /// About how many tokens follow its front matter.
    pub tokens: Option<u32>,
    /// The patterns of the files that it says it is for.
    pub paths: Vec<String>,
}

impl SkillText {
    pub fn of(file: &Path) -> Option<SkillText> {
        let text = read(file)?.replace("\r\n", "\n");
        let body = split_front_matter(&text).map_or(&*text, |(_, body)| body);
        let version = hex::encode(&Sha256::digest(text.trim())[..4]);
        Some(SkillText { version, tokens: tokens(body), paths: patterns_in(&text, "paths") })
    }
}

/// The action of a skill that takes effect with no arguments and no call of a skill tool.
pub fn load(name: impl Into<String>, source: Source, id: Option<String>) -> Action {
    Action::Skill { name: name.into(), args: String::new(), source, id }
}

pub fn read(file: &Path) -> Option<String> {
    read_typed(file).ok().flatten()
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
    name_in(&read(file).unwrap_or_default()).unwrap_or_else(|| folder_name(file))
}
