//! Registers our plugin through Claude Code's own commands, so that we never write its settings.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Claude, home, settings_files, skills};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::install::bundle::{Bundle, quoted};
use crate::hosts::shared::install::{Installer, Problem, Site, is_namesake};
use crate::project::Project;
use crate::store::files;

/// The `project` scope would put this machine's paths into a file that the team shares.
fn scope(site: &Site<'_>) -> &'static str {
    if site.project.is_some() { "local" } else { "user" }
}

/// The project, or else a folder whose settings add nothing to the user's.
fn root<'s>(site: &'s Site<'_>) -> &'s Path {
    site.project.as_ref().unwrap_or(&site.settings.home)
}

fn settings_file(site: &Site<'_>) -> PathBuf {
    let [user, _, local] = settings_files(root(site), site.settings);
    if site.project.is_some() { local } else { user }
}

/// The ids and folders of other enabled plugins of our name, such as the older shell tool's.
fn namesakes(site: &Site<'_>) -> Vec<(String, PathBuf)> {
    let mut plugins = skills::enabled_plugins(root(site), site.settings);
    plugins.retain(|(id, _)| is_namesake(id));
    plugins
}

impl Installer for Claude {
    fn install(&self, site: &Site<'_>, bundle: &Bundle) -> Result<()> {
        // With settings that do not parse, the host's command fails halfway.
        read_json(&settings_file(site))?;
        site.program()?;
        bundle.unpack()?;
        let dir = site.dir();
        site.run(&[
            "plugin",
            "marketplace",
            "add",
            &dir.to_string_lossy(),
            "--scope",
            scope(site),
        ])?;
        site.run(&["plugin", "install", &site.plugin(), "--scope", scope(site)])
    }

    fn uninstall(&self, site: &Site<'_>) -> Result<bool> {
        let (plugins, marketplace) = (home(site.settings).join("plugins"), site.marketplace());
        let settings = match read_json(&settings_file(site)) {
            // With nothing installed, a file that does not parse is none of our business.
            Err(_) if !site.dir().exists() => return Ok(false),
            other => other?,
        };
        let enabled = settings["enabledPlugins"].get(site.plugin()).is_some();
        let known = settings["extraKnownMarketplaces"].get(&marketplace).is_some()
            || read_json(&plugins.join("known_marketplaces.json"))?.get(&marketplace).is_some();
        if known {
            // This uninstalls its plugin too.
            site.run(&["plugin", "marketplace", "remove", &marketplace])?;
        } else if enabled {
            site.run(&["plugin", "uninstall", &site.plugin(), "--scope", scope(site)])?;
        }
        files::remove(&plugins.join("cache").join(&marketplace))?;
        // Where the in-app pane remembers that it was toggled: `<plugin>_<marketplace>-<hash>.json`.
        for file in plugins.join("store").read_dir().into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if name
                .rsplit_once('-')
                .is_some_and(|(id, _)| id == format!("skill-audit_{marketplace}"))
            {
                files::remove(&file.path())?;
            }
        }
        Ok(known || enabled)
    }

    fn is_registered(&self, site: &Site<'_>) -> Result<bool> {
        Ok(read_json(&settings_file(site))?["enabledPlugins"][site.plugin()] == true)
    }

    fn problems(&self, site: &Site<'_>, dir: &Path) -> Result<Vec<Problem>> {
        let (mut hooks_off, mut plugin_off) = (None, None);
        for file in settings_files(&Project::of(dir).root, site.settings) {
            let (settings, shown) = (read_json(&file)?, file.display());
            if let Some(off) = settings["disableAllHooks"].as_bool() {
                let fix = format!("remove \"disableAllHooks\" from {shown}");
                hooks_off = off.then(|| Problem::new("all hooks are turned off", fix));
            }
            if let Some(on) = settings["enabledPlugins"][site.plugin()].as_bool() {
                let fix = format!("remove \"{}\" from {shown}", site.plugin());
                plugin_off = (!on).then(|| Problem::new("our plugin is off in this project", fix));
            }
        }
        Ok(hooks_off.into_iter().chain(plugin_off).collect())
    }

    fn duplicate_loggers(&self, site: &Site<'_>) -> Vec<Problem> {
        let plugins = namesakes(site).into_iter().map(|(id, _)| {
            let fix = format!("claude plugin uninstall {}", quoted(&id));
            Problem::rival(&format!("the plugin {id}"), fix)
        });
        let mut files = settings_files(root(site), site.settings).to_vec();
        files.dedup();
        plugins.chain(files.iter().filter_map(|file| Problem::rival_hooks(file))).collect()
    }

    fn same_name_folders(&self, site: &Site<'_>) -> Vec<PathBuf> {
        namesakes(site).into_iter().map(|(_, folder)| folder).collect()
    }
}
