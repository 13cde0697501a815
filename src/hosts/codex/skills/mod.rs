//! Codex has no skill tool: the user mentions a skill as `$name`, or the model reads its SKILL.md.

mod plugins;
mod reads;
mod shown;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
pub use reads::read_by;

use super::{config, home};
use crate::hosts::shared::skills::{
    InstalledSkill, declared_name, name_in, nested, project_folders, text_in,
};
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
    let (home, config) = (home(settings), config(settings).unwrap_or_default());
    let mut roots = project_folders(dir, &PROJECT_FOLDERS);
    roots.push(settings.home.join(".agents/skills"));
    roots.extend([home.join("skills"), home.join("skills/.system"), "/etc/codex/skills".into()]);
    let mut files: Vec<PathBuf> = roots.iter().flat_map(|root| nested(root)).collect();
    for (id, plugin) in config["plugins"].as_object().into_iter().flatten() {
        if let Some((name, market)) = id.split_once('@').filter(|_| plugin["enabled"] != false) {
            files.extend(plugins::skill_files(&home.join("plugins/cache").join(market).join(name)));
        }
    }
    let rules = config["skills"]["config"].as_array().map_or(&[][..], Vec::as_slice);
    // Codex unpacks this skill of its own for everyone, but offers it only with that feature.
    let gated = home.join("skills/.system/match-settings-to-the-task");
    files.retain(|file| !file.starts_with(&gated) || config["features"]["config_tools"] == true);
    let is_off = |skill: &InstalledSkill| {
        rules.iter().filter(|rule| rule["enabled"] == false).any(|rule| {
            let path = rule["path"].as_str().map(|path| resolve(Path::new(path)));
            rule["name"] == *skill.name || path == Some(resolve(&skill.file))
        })
    };
    let files = files.into_iter().filter(|file| wanted(file) && is_loadable(file));
    files.map(|file| InstalledSkill { name: name_of(&file), file }).filter(|s| !is_off(s)).collect()
}

/// Whether Codex accepts the file. It skips a symlink, and a front matter that has no description
/// or has anything before it, even a byte order mark.
fn is_loadable(file: &Path) -> bool {
    let text = read_whole(file).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let text = text.unwrap_or_default();
    let mut is_fence = text.lines().map(|line| line.trim() == "---");
    !file.is_symlink()
        && is_fence.next() == Some(true)
        && is_fence.any(|is_fence| is_fence)
        && text_in(&text, "description").is_some()
        && name_in(&text).is_none_or(|name| name.chars().count() <= LONGEST_NAME)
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
