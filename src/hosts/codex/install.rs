//! Registers our plugin through Codex's own commands. Trusting its hooks is left to the user.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Codex, config, home, trust};
use crate::hosts::shared::install::bundle::{Bundle, quoted};
use crate::hosts::shared::install::{Installer, Problem, Site, is_namesake};
use crate::project::resolve;
use crate::store::files;

fn cached(site: &Site<'_>, marketplace: &str) -> Vec<PathBuf> {
    let dir = home(site.settings).join("plugins/cache").join(marketplace).join("skill-audit");
    dir.read_dir().into_iter().flatten().flatten().map(|version| version.path()).collect()
}

/// The ids and folders of other enabled plugins of our name, such as the older shell tool's.
fn namesakes(site: &Site<'_>) -> Vec<(String, Vec<PathBuf>)> {
    let config = config(site.settings).unwrap_or_default();
    let plugins = config["plugins"].as_object().into_iter().flatten();
    let plugins = plugins.filter(|(id, plugin)| is_namesake(id) && plugin["enabled"] != false);
    plugins.filter_map(|(id, _)| Some((id.clone(), cached(site, id.split_once('@')?.1)))).collect()
}

impl Installer for Codex {
    fn install(&self, site: &Site<'_>, bundle: &Bundle) -> Result<()> {
        let (config, marketplace) = (config(site.settings)?, site.marketplace());
        site.program()?;
        bundle.unpack()?;
        let source = config["marketplaces"][&marketplace]["source"].as_str();
        if source.is_some_and(|source| resolve(source.as_ref()) != resolve(&site.dir())) {
            site.run(&["plugin", "marketplace", "remove", &marketplace])?;
        }
        site.run(&["plugin", "marketplace", "add", &site.dir().to_string_lossy()])?;
        site.run(&["plugin", "add", &site.plugin()])
    }

    fn uninstall(&self, site: &Site<'_>) -> Result<bool> {
        let config = match config(site.settings) {
            // With nothing installed, a file that does not parse is none of our business.
            Err(_) if !site.dir().exists() => return Ok(false),
            other => other?,
        };
        let marketplace = site.marketplace();
        let added = config["plugins"].get(site.plugin()).is_some();
        let known = config["marketplaces"].get(&marketplace).is_some();
        trust::forget(site, &config)?;
        if added {
            site.run(&["plugin", "remove", &site.plugin()])?;
        }
        if known {
            site.run(&["plugin", "marketplace", "remove", &marketplace])?;
        }
        files::remove(&home(site.settings).join("plugins/cache").join(&marketplace))?;
        Ok(added || known)
    }

    fn is_registered(&self, site: &Site<'_>) -> Result<bool> {
        Ok(config(site.settings)?["plugins"][site.plugin()]["enabled"] == true)
    }

    fn duplicate_loggers(&self, site: &Site<'_>) -> Vec<Problem> {
        let plugins = namesakes(site).into_iter().map(|(id, _)| {
            Problem::rival(
                &format!("the plugin {id}"),
                format!("codex plugin remove {}", quoted(&id)),
            )
        });
        plugins.chain(Problem::rival_hooks(&home(site.settings).join("hooks.json"))).collect()
    }

    fn running_copies(&self, site: &Site<'_>) -> Vec<PathBuf> {
        cached(site, &site.marketplace())
    }

    fn same_name_folders(&self, site: &Site<'_>) -> Vec<PathBuf> {
        namesakes(site).into_iter().flat_map(|(_, folders)| folders).collect()
    }

    fn problems(&self, site: &Site<'_>, dir: &Path) -> Result<Vec<Problem>> {
        trust::problems(site, dir)
    }
}
