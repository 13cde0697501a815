//! Where Claude Code finds skills, and the commands that it treats as skills.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{home, settings_files};
use crate::hosts::read_json;
use crate::hosts::skills::{FILE_NAME, InstalledSkill, files_under, folder_name, project_folders};
use crate::project::Project;
use crate::settings::Settings;

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let own = project_folders(dir, &[".claude"]).into_iter().chain([home(settings)]);
    let plugins = enabled_plugins(&Project::of(dir).root, settings).into_iter();
    let plugins =
        plugins.filter_map(|(id, root)| Some((format!("{}:", id.split_once('@')?.0), root)));
    let roots = own.map(|root| (String::new(), root)).chain(plugins);
    let mut found = Vec::new();
    for (prefix, root) in roots {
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
