//! Codex has no skill tool: the user mentions a skill as `$name`, or the model reads its SKILL.md.

mod obstacles;
mod plugins;
mod reads;
mod shown;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
pub use obstacles::{obstacles, start_hooks};
pub use reads::read_by;
use serde_json::Value;

use super::{config, home};
use crate::hosts::shared::front_matter::{name_in, text_in};
use crate::hosts::shared::json::items;
use crate::hosts::shared::obstacles::Cause;
use crate::hosts::shared::skills::{InstalledSkill, declared_name, nested, project_folders};
use crate::project::resolve;
use crate::settings::Settings;
use crate::shell::options::listed;
use crate::store::files::read_whole;

const PROJECT_FOLDERS: [&str; 2] = [".agents/skills", ".codex/skills"];
const LONGEST_NAME: usize = 64;

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    installed_among(dir, settings, |_| true)
}

/// Looking up a skill's plugin prefix is the slow part, so `wanted` filters the files first.
fn installed_among(
    dir: &Path,
    settings: &Settings,
    wanted: impl Fn(&PathBuf) -> bool,
) -> Vec<InstalledSkill> {
    let config = config(settings).unwrap_or_default();
    let files = files(dir, &config, settings).into_iter();
    let files = files.filter(|file| wanted(file) && unloadable(file).is_none());
    let skills = files.map(|file| InstalledSkill { name: name_of(&file), file });
    skills.filter(|skill| !is_off(skill, &config)).collect()
}

/// Every SKILL.md that Codex looks at.
fn files(dir: &Path, config: &Value, settings: &Settings) -> Vec<PathBuf> {
    let home = home(settings);
    let mut roots = project_folders(dir, &PROJECT_FOLDERS);
    roots.push(settings.home.join(".agents/skills"));
    roots.extend([home.join("skills"), home.join("skills/.system"), "/etc/codex/skills".into()]);
    let mut files: Vec<PathBuf> = roots.iter().flat_map(|root| nested(root)).collect();
    files.extend(plugins::roots(config, true, settings).flat_map(|it| plugins::skill_files(&it)));
    // Codex unpacks this skill of its own for everyone, but offers it only with that feature.
    let gated = home.join("skills/.system/match-settings-to-the-task");
    files.retain(|file| !file.starts_with(&gated) || config["features"]["config_tools"] == true);
    files
}

fn is_off(skill: &InstalledSkill, config: &Value) -> bool {
    items(&config["skills"]["config"]).filter(|rule| rule["enabled"] == false).any(|rule| {
        let path = rule["path"].as_str().map(|path| resolve(Path::new(path)));
        rule["name"] == *skill.name || path == Some(resolve(&skill.file))
    })
}

/// Why Codex skips the file, if it does. Nothing may come before the front matter, not even a byte
/// order mark.
fn unloadable(file: &Path) -> Option<(Cause, String)> {
    let text = read_whole(file).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let text = text.unwrap_or_default();
    let mut is_fence = text.lines().map(|line| line.trim() == "---");
    let (cause, why) = if file.is_symlink() {
        (Cause::Rejected, "its SKILL.md is a symlink")
    } else if text.starts_with('\u{feff}') {
        (Cause::Rejected, "its SKILL.md starts with a byte order mark")
    } else if is_fence.next() != Some(true) || !is_fence.any(|is_fence| is_fence) {
        (Cause::Rejected, "its SKILL.md does not start with a front matter")
    } else if text_in(&text, "description").is_none() {
        (Cause::NoDescription, "it has no description")
    } else if name_in(&text).is_some_and(|name| name.chars().count() > LONGEST_NAME) {
        (Cause::Rejected, "its name is too long")
    } else {
        return None;
    };
    Some((cause, why.into()))
}

/// A skill whose real file is inside a plugin gets that plugin's prefix, even through a symlink.
fn name_of(file: &Path) -> String {
    let name = declared_name(file).split_whitespace().collect::<Vec<_>>().join(" ");
    match plugins::owner(file, &resolve(file)) {
        Some(plugin) => format!("{plugin}:{name}"),
        None => name,
    }
}

/// The skills that Codex will load for a prompt, in order. Only a session with no rollout needs
/// this, since a rollout tells what was loaded.
pub fn mentioned(prompt: &str, dir: &Path, settings: &Settings) -> Vec<String> {
    const VARIABLES: &str = "PATH HOME USER SHELL PWD TMPDIR TEMP TMP LANG TERM XDG_CONFIG_HOME";
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':');
    // Each `$name`, with the path if it is written as the link `[$name](path)`.
    let mentions = prompt.split('$').skip(1).map(|rest| {
        let (name, rest) = rest.split_at(rest.find(|c| !in_name(c)).unwrap_or(rest.len()));
        (name, rest.strip_prefix("](").and_then(|rest| Some(rest.split_once(')')?.0)))
    });
    let is_name = |name: &str| !name.is_empty() && !listed(VARIABLES, &name.to_ascii_uppercase());
    let mentions: IndexSet<_> = mentions.filter(|(name, _)| is_name(name)).collect();
    if mentions.is_empty() {
        return Vec::new();
    }
    let installed = installed_among(dir, settings, |file| {
        let declared = declared_name(file);
        mentions.iter().any(|(name, _)| name.ends_with(&declared))
    });
    let loaded = mentions.into_iter().filter(|(name, link)| {
        let named = installed.iter().filter(|skill| skill.name == *name);
        let files: IndexSet<PathBuf> = named.map(|skill| resolve(&skill.file)).collect();
        // A bare name that two skills have loads neither.
        link.map_or(files.len() == 1, |link| {
            files.contains(&resolve(Path::new(link.trim_start_matches("skill://"))))
        })
    });
    loaded.map(|(name, _)| name.to_owned()).collect::<IndexSet<_>>().into_iter().collect()
}
