//! Registers our plugin through Claude Code's own commands.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Claude, home, plugins, settings_files, user_settings};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::install::bundle::{Bundle, quoted};
use crate::hosts::shared::install::{Installer, Problem, Setup, has_our_name};
use crate::hosts::shared::transcript::stem;
use crate::project::Project;
use crate::store::files;

/// The `project` scope would put this machine's paths into a file that the team shares.
fn scope(setup: &Setup<'_>) -> &'static str {
    if setup.project.is_some() { "local" } else { "user" }
}

/// The project. For the user's install it is the home folder, which adds no project settings.
fn root<'s>(setup: &'s Setup<'_>) -> &'s Path {
    setup.project.as_ref().unwrap_or(&setup.settings.home)
}

fn settings_file(setup: &Setup<'_>) -> PathBuf {
    let [user, _, local] = settings_files(root(setup), setup.settings);
    if setup.project.is_some() { local } else { user }
}

/// The ids and folders of other enabled plugins of our name, such as the older shell tool's.
fn same_name_plugins(setup: &Setup<'_>) -> Vec<(String, PathBuf)> {
    let mut plugins = plugins::enabled(root(setup), setup.settings);
    plugins.retain(|(id, _)| has_our_name(id));
    plugins
}

/// Runs `claude plugin ARGS`, and keeps it from changing any setting but our own.
fn plugin_command(setup: &Setup<'_>, args: &[&str]) -> Result<()> {
    let (plugin, marketplace) = (setup.plugin(), setup.marketplace());
    let ours = [("enabledPlugins", &*plugin), ("extraKnownMarketplaces", &*marketplace)];
    let files = settings_files(root(setup), setup.settings);
    user_settings::keeping(&files, &ours, || setup.run(&[&["plugin"], args].concat()))
}

impl Installer for Claude {
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()> {
        // With settings that do not parse, the host's command fails halfway.
        read_json(&settings_file(setup))?;
        setup.program()?;
        bundle.unpack()?;
        let dir = setup.dir();
        plugin_command(
            setup,
            &["marketplace", "add", &dir.to_string_lossy(), "--scope", scope(setup)],
        )?;
        plugin_command(setup, &["install", &setup.plugin(), "--scope", scope(setup)])
    }

    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool> {
        let (plugins, marketplace) = (home(setup.settings).join("plugins"), setup.marketplace());
        let settings = match read_json(&settings_file(setup)) {
            // If nothing is installed, a file that does not parse is no reason to fail.
            Err(_) if !setup.dir().exists() => return Ok(false),
            other => other?,
        };
        let enabled = settings["enabledPlugins"].get(setup.plugin()).is_some();
        let known = settings["extraKnownMarketplaces"].get(&marketplace).is_some()
            || read_json(&plugins.join("known_marketplaces.json"))?.get(&marketplace).is_some();
        if known {
            // This uninstalls its plugin too.
            plugin_command(setup, &["marketplace", "remove", &marketplace])?;
        } else if enabled {
            plugin_command(setup, &["uninstall", &setup.plugin(), "--scope", scope(setup)])?;
        }
        files::remove(&plugins.join("cache").join(&marketplace))?;
        // Where the in-app pane remembers that it was toggled: `<plugin>_<marketplace>-<hash>.json`.
        let ours = format!("skill-audit_{marketplace}");
        for file in files::paths_in(plugins.join("store")) {
            if stem(&file).rsplit_once('-').is_some_and(|(id, _)| id == ours) {
                files::remove(&file)?;
            }
        }
        Ok(known || enabled)
    }

    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(read_json(&settings_file(setup))?["enabledPlugins"][setup.plugin()] == true)
    }

    fn problems(&self, setup: &Setup<'_>, dir: &Path) -> Result<Vec<Problem>> {
        let (mut hooks_off, mut plugin_off) = (None, None);
        for file in settings_files(&Project::of(dir).root, setup.settings) {
            let (settings, shown) = (read_json(&file)?, file.display());
            if let Some(off) = settings["disableAllHooks"].as_bool() {
                let fix = format!("remove \"disableAllHooks\" from {shown}");
                hooks_off = off.then(|| Problem::new("all hooks are turned off", fix));
            }
            if let Some(on) = settings["enabledPlugins"][setup.plugin()].as_bool() {
                let fix = format!("remove \"{}\" from {shown}", setup.plugin());
                plugin_off = (!on).then(|| Problem::new("our plugin is off in this project", fix));
            }
        }
        Ok(hooks_off.into_iter().chain(plugin_off).collect())
    }

    fn duplicate_loggers(&self, setup: &Setup<'_>) -> Vec<Problem> {
        let plugins = same_name_plugins(setup).into_iter().map(|(id, _)| {
            let fix = format!("claude plugin uninstall {}", quoted(&id));
            Problem::duplicate_logger(&format!("the plugin {id}"), fix)
        });
        let mut files = settings_files(root(setup), setup.settings).to_vec();
        files.dedup();
        plugins.chain(files.iter().filter_map(|file| Problem::duplicate_hook(file))).collect()
    }

    fn same_name_folders(&self, setup: &Setup<'_>) -> Vec<PathBuf> {
        same_name_plugins(setup).into_iter().map(|(_, folder)| folder).collect()
    }
}
