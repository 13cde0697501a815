//! Registers our plugin through Codex's own commands. Trusting its hooks is left to the user.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Codex, config, home, trust};
use crate::hosts::shared::install::bundle::{Bundle, quoted};
use crate::hosts::shared::install::{Installer, Problem, Setup, has_our_name};
use crate::project::resolve;
use crate::store::files;

fn cached(setup: &Setup<'_>, marketplace: &str) -> Vec<PathBuf> {
    let cache = home(setup.settings).join("plugins/cache");
    files::paths_in(cache.join(marketplace).join("skill-audit")).collect()
}

/// The ids and folders of other enabled plugins of our name, such as the older shell tool's.
fn same_name_plugins(setup: &Setup<'_>) -> Vec<(String, Vec<PathBuf>)> {
    let config = config(setup.settings).unwrap_or_default();
    let plugins = config["plugins"].as_object().into_iter().flatten();
    let plugins = plugins.filter(|(id, plugin)| has_our_name(id) && plugin["enabled"] != false);
    plugins.filter_map(|(id, _)| Some((id.clone(), cached(setup, id.split_once('@')?.1)))).collect()
}

impl Installer for Codex {
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()> {
        let (config, marketplace) = (config(setup.settings)?, setup.marketplace());
        setup.program()?;
        bundle.unpack()?;
        let source = config["marketplaces"][&marketplace]["source"].as_str();
        if source.is_some_and(|source| resolve(source.as_ref()) != resolve(&setup.dir())) {
            setup.run(&["plugin", "marketplace", "remove", &marketplace])?;
        }
        setup.run(&["plugin", "marketplace", "add", &setup.dir().to_string_lossy()])?;
        setup.run(&["plugin", "add", &setup.plugin()])
    }

    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool> {
        let config = match config(setup.settings) {
            // If nothing is installed, a file that does not parse is no reason to fail.
            Err(_) if !setup.dir().exists() => return Ok(false),
            other => other?,
        };
        let marketplace = setup.marketplace();
        let added = config["plugins"].get(setup.plugin()).is_some();
        let known = config["marketplaces"].get(&marketplace).is_some();
        trust::forget(setup, &config)?;
        if added {
            setup.run(&["plugin", "remove", &setup.plugin()])?;
        }
        if known {
            setup.run(&["plugin", "marketplace", "remove", &marketplace])?;
        }
        files::remove(&home(setup.settings).join("plugins/cache").join(&marketplace))?;
        Ok(added || known)
    }

    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(config(setup.settings)?["plugins"][setup.plugin()]["enabled"] == true)
    }

    fn duplicate_loggers(&self, setup: &Setup<'_>) -> Vec<Problem> {
        let plugins = same_name_plugins(setup).into_iter().map(|(id, _)| {
            Problem::duplicate_logger(
                &format!("the plugin {id}"),
                format!("codex plugin remove {}", quoted(&id)),
            )
        });
        plugins.chain(Problem::duplicate_hook(&home(setup.settings).join("hooks.json"))).collect()
    }

    fn running_copies(&self, setup: &Setup<'_>) -> Vec<PathBuf> {
        cached(setup, &setup.marketplace())
    }

    fn same_name_folders(&self, setup: &Setup<'_>) -> Vec<PathBuf> {
        same_name_plugins(setup).into_iter().flat_map(|(_, folders)| folders).collect()
    }

    fn problems(&self, setup: &Setup<'_>, dir: &Path) -> Result<Vec<Problem>> {
        trust::problems(setup, dir)
    }
}
