//! The plugins that are turned on, and where each keeps its skills, commands and agents.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{home, setting, settings_layers};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::json::items;
use crate::hosts::shared::skills::{FILE_NAME, InstalledSkill, declared_name};
use crate::hosts::shared::start_hooks;
use crate::settings::Settings;

const MANIFEST: &str = ".claude-plugin/plugin.json";

pub struct Plugin {
    /// The prefix of its skills. The manifest may give another name than the marketplace does.
    pub name: String,
    folder: PathBuf,
    manifest: Value,
    /// What its marketplace says of it.
    entry: Value,
}

/// The id and the cached folder of each plugin that is enabled in the project at `root`.
pub fn enabled(root: &Path, settings: &Settings) -> Vec<(String, PathBuf)> {
    installed(root, true, settings)
}

/// The same for those that are `enabled`, or else for those that are not.
fn installed(root: &Path, enabled: bool, settings: &Settings) -> Vec<(String, PathBuf)> {
    let listed = read(&home(settings).join("plugins/installed_plugins.json"));
    let Some(listed) = listed["plugins"].as_object() else { return Vec::new() };
    let layers = settings_layers(root, settings);
    let plugin = |(id, installs): (&String, &Value)| {
        // Each project may have a version of its own.
        let here = |install: &&Value| install["projectPath"].as_str() == root.to_str();
        let install = installs.as_array()?.iter().find(here).unwrap_or(&installs[0]);
        let is_on = setting(&layers, |layer| &layer["enabledPlugins"][id]) == true;
        Some((id.clone(), install["installPath"].as_str().filter(|_| is_on == enabled)?.into()))
    };
    listed.iter().filter_map(plugin).collect()
}

impl Plugin {
    /// The plugins from marketplaces that are `enabled` in the project at `root`, or that are not.
    pub fn all(root: &Path, enabled: bool, settings: &Settings) -> Vec<Plugin> {
        let installed = installed(root, enabled, settings);
        if installed.is_empty() {
            return Vec::new();
        }
        let known = read(&home(settings).join("plugins/known_marketplaces.json"));
        let mut catalogs = foldhash::HashMap::<&str, Value>::default();
        let mut plugins = Vec::new();
        for (id, cached) in &installed {
            let Some((name, market)) = id.split_once('@') else { continue };
            let location = Path::new(known[market]["installLocation"].as_str().unwrap_or("/"));
            let catalog = (catalogs.entry(market))
                .or_insert_with(|| read(&location.join(".claude-plugin/marketplace.json")));
            let entry = items(&catalog["plugins"])
                .find(|entry| entry["name"] == name)
                .cloned()
                .unwrap_or_default();
            // A plugin of a local marketplace runs from there, and not from its copy in the cache.
            let is_local = known[market]["source"]["source"] == "directory";
            let source = entry["source"].as_str().filter(|_| is_local).map(|it| location.join(it));
            let folder = source.filter(|dir| dir.is_dir()).unwrap_or_else(|| cached.clone());
            let manifest = read(&folder.join(MANIFEST));
            let name = manifest["name"].as_str().unwrap_or(name).to_owned();
            plugins.push(Plugin { name, folder, manifest, entry });
        }
        plugins
    }

    /// A folder among the user's or the project's skills is a plugin if it has a manifest.
    pub fn in_folder(folder: PathBuf) -> Option<Plugin> {
        let manifest = read(&folder.join(MANIFEST));
        Some(Plugin {
            name: manifest["name"].as_str()?.into(),
            folder,
            manifest,
            entry: Value::Null,
        })
    }

    /// Its skills and commands, without the prefix.
    pub fn skills(&self) -> Vec<InstalledSkill> {
        let mut folders = self.listed("skills");
        // Several plugins can share the marketplace's own folder. Each then has only what it lists.
        let shares_folder = matches!(self.entry["source"].as_str(), Some("./" | "."));
        if !shares_folder || self.entry["skills"].is_null() {
            folders.insert(0, self.folder.join("skills"));
        }
        if matches!(&folders[..], [usual] if !usual.exists()) {
            folders =
                Vec::from_iter(Some(self.folder.clone()).filter(|it| it.join(FILE_NAME).exists()));
        }
        let mut skills = Vec::new();
        for folder in folders {
            let file = folder.join(FILE_NAME);
            if file.is_file() {
                skills.push(InstalledSkill { name: declared_name(&file), file });
            } else {
                skills.extend(super::skills::in_folder(&folder));
            }
        }
        skills.extend(
            self.instead_of_usual("commands").iter().flat_map(|it| super::skills::commands(it)),
        );
        for (name, command) in [&self.manifest, &self.entry]
            .iter()
            .filter_map(|it| it["commands"].as_object())
            .flatten()
        {
            let file = self.folder.join(command["source"].as_str().unwrap_or(MANIFEST));
            skills.push(InstalledSkill { name: name.clone(), file });
        }
        skills
    }

    /// What its SessionStart hooks run.
    pub fn start_hooks(&self, settings: &Settings) -> Vec<String> {
        let files = self.listed("hooks").into_iter().chain([self.folder.join("hooks/hooks.json")]);
        let hooks = files.map(|file| read(&file)).chain([self.manifest.clone()]);
        hooks.flat_map(|hooks| start_hooks::texts(&hooks, &self.folder, settings)).collect()
    }

    /// The files and folders that define its agents.
    pub fn agents(&self) -> Vec<PathBuf> {
        self.instead_of_usual("agents")
    }

    /// A list in the manifest takes the place of the folder that is named like its key.
    fn instead_of_usual(&self, key: &str) -> Vec<PathBuf> {
        let usual = self.manifest[key].is_null().then(|| self.folder.join(key));
        usual.into_iter().chain(self.listed(key)).collect()
    }

    /// The path or paths that the manifest and the marketplace give under this key.
    fn listed(&self, key: &str) -> Vec<PathBuf> {
        let values = [&self.manifest[key], &self.entry[key]].into_iter();
        let paths =
            values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        // Collecting the components drops each `./`.
        paths
            .filter_map(|path| Some(self.folder.join(path.as_str()?).components().collect()))
            .collect()
    }
}

fn read(file: &Path) -> Value {
    read_json(file).unwrap_or_default()
}
