//! Registers our plugin through Claude Code's own commands, so that we never write its settings.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::home;
use crate::error::hinted;
use crate::hosts::install::bundle::{self, Bundle, quoted};
use crate::hosts::install::{Problem, Site};
use crate::settings::read_typed;

/// The `project` scope would put this machine's paths into a file that the team shares.
fn scope(site: &Site<'_>) -> &'static str {
    if site.project.is_some() { "local" } else { "user" }
}

fn settings_file(site: &Site<'_>) -> PathBuf {
    match &site.project {
        Some(project) => project.join(".claude/settings.local.json"),
        None => home(site.settings).join("settings.json"),
    }
}

/// One of the host's JSON files; `null` if there is none.
pub fn read(file: &Path) -> Result<Value> {
    let refusal = |cause: String| {
        hinted(format!("{}: {cause}", file.display()), "fix that file; nothing was changed")
    };
    match read_typed(file).map_err(|error| refusal(error.to_string()))? {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|error| refusal(error.to_string()))
        }
        _ => Ok(Value::Null),
    }
}

pub fn install(site: &Site<'_>, bundle: &Bundle) -> Result<()> {
    // With settings that do not parse, the host's command fails halfway.
    read(&settings_file(site))?;
    site.program()?;
    bundle.unpack()?;
    let dir = site.dir();
    site.run(&["plugin", "marketplace", "add", &dir.to_string_lossy(), "--scope", scope(site)])?;
    site.run(&["plugin", "install", &site.plugin(), "--scope", scope(site)])
}

pub fn uninstall(site: &Site<'_>) -> Result<bool> {
    let (plugins, marketplace) = (home(site.settings).join("plugins"), site.marketplace());
    let settings = read(&settings_file(site))?;
    let enabled = settings["enabledPlugins"].get(site.plugin()).is_some();
    let known = settings["extraKnownMarketplaces"].get(&marketplace).is_some()
        || read(&plugins.join("known_marketplaces.json"))?.get(&marketplace).is_some();
    if known {
        // This uninstalls its plugin too.
        site.run(&["plugin", "marketplace", "remove", &marketplace])?;
    } else if enabled {
        site.run(&["plugin", "uninstall", &site.plugin(), "--scope", scope(site)])?;
    }
    bundle::remove(&plugins.join("cache").join(&marketplace))?;
    Ok(known || enabled)
}

/// Other plugins of our name, such as the older shell tool's.
pub fn rivals(site: &Site<'_>) -> Vec<Problem> {
    let settings = read(&settings_file(&Site::user(site.host, site.settings))).unwrap_or_default();
    let plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    plugins
        .filter(|(id, on)| **on == true && id.starts_with("skill-audit@"))
        .filter(|(id, _)| !id.starts_with("skill-audit@skill-audit-local"))
        .map(|(id, _)| Problem {
            cause: format!("the plugin {id} writes the same logs, which doubles every event"),
            fix: format!("claude plugin uninstall {}", quoted(id)),
        })
        .collect()
}
