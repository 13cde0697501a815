//! Where Claude Code finds skills, and the commands that it treats as skills.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{home, settings_files};
use crate::event::{bare_name, same_skill};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::skills::{
    FILE_NAME, InstalledSkill, files_under, folder_name, name_in, names_in, project_folders,
    text_in,
};
use crate::project::Project;
use crate::settings::{Settings, read_typed};

/// The folders that hold skills, commands and agents, with the prefix of their names.
fn roots(dir: &Path, settings: &Settings) -> impl Iterator<Item = (String, PathBuf)> {
    let own = project_folders(dir, &[".claude"]).into_iter().chain([home(settings)]);
    let plugins = enabled_plugins(&Project::of(dir).root, settings).into_iter();
    let plugins =
        plugins.filter_map(|(id, root)| Some((format!("{}:", id.split_once('@')?.0), root)));
    own.map(|root| (String::new(), root)).chain(plugins)
}

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let mut found = Vec::new();
    for (prefix, root) in roots(dir, settings) {
        let mut add = |name: String, file| {
            found.push(InstalledSkill { name: format!("{prefix}{name}"), file });
        };
        // The folder gives the name, whatever the front matter says.
        for file in files_under(&root.join("skills"), 2).filter(|file| file.ends_with(FILE_NAME)) {
            add(folder_name(&file), file);
        }
        let commands = root.join("commands");
        for file in files_under(&commands, 4) {
            let path = file.strip_prefix(&commands).unwrap_or(&file).to_string_lossy();
            if let Some(name) = path.strip_suffix(".md").map(|name| name.replace('/', ":")) {
                add(name, file);
            }
        }
    }
    found
}

/// The skills that an agent's definition lists, which the host loads when that agent starts. No
/// hook reports them.
pub fn preloaded(agent_type: &str, dir: &Path, settings: &Settings) -> Vec<String> {
    let read = |file: &Path| read_typed(file).ok().flatten();
    let definition = roots(dir, settings).find_map(|(prefix, root)| {
        let name = bare_name(agent_type.strip_prefix(&prefix)?);
        let mut texts = files_under(&root.join("agents"), 4).filter_map(|file| read(&file));
        texts.find(|text| {
            name_in(text).as_deref() == Some(name) && prefix.is_empty() != agent_type.contains(':')
        })
    });
    let words = definition.iter().flat_map(|text| names_in(text, "skills"));
    let installed = LazyCell::new(|| installed(dir, settings));
    let loaded = words.filter_map(|word| {
        let skill = installed.iter().find(|skill| same_skill(&skill.name, word))?;
        let text = read(&skill.file)?;
        let is_user_only = text_in(&text, "disable-model-invocation").as_deref() == Some("true");
        (!is_user_only).then(|| skill.name.clone())
    });
    loaded.collect()
}

/// The id and folder of each plugin that is enabled in the project at `root`.
pub fn enabled_plugins(root: &Path, settings: &Settings) -> Vec<(String, PathBuf)> {
    let read = |file: PathBuf| read_json(&file).unwrap_or_default();
    let layers = settings_files(root, settings).map(read);
    let enabled = |id: &str| layers.iter().rev().find_map(|l| l["enabledPlugins"][id].as_bool());
    let listed = read(home(settings).join("plugins/installed_plugins.json"));
    let plugin = |(id, installs): (&String, &Value)| {
        let folder = installs[0]["installPath"].as_str().filter(|_| enabled(id) == Some(true))?;
        Some((id.clone(), folder.into()))
    };
    listed["plugins"].as_object().into_iter().flatten().filter_map(plugin).collect()
}
