//! Puts a file that loads our extension into Pi's `extensions` folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{Pi, home};

use crate::hosts::shared::config::read_json;
use crate::hosts::shared::install::bundle::{self, Bundle, PLUGIN};
use crate::hosts::shared::install::loader::{check_is_free, starts_with};
use crate::hosts::shared::install::{Installer, Problem, Setup};
use crate::hosts::shared::json::strings;
use crate::settings::Settings;
use crate::store::files::{self, paths_in};

const MARK: &str = "// Written by `skill-audit install pi`.";
const LOADER: &str = "extensions/skill-audit.ts";

pub fn loader_file(settings: &Settings) -> PathBuf {
    home(settings).join(LOADER)
}

/// Pi does not start if an extension fails to load, so the loader catches every error.
fn loader(setup: &Setup<'_>) -> String {
    let extension = json!(setup.dir().join(PLUGIN).join("extension.ts").to_string_lossy());
    format!(
        "{MARK}\nexport default async function (pi: unknown) {{\n  try {{\n    \
         const {{ register }} = await import({extension})\n    register(pi)\n  }} catch {{}}\n}}\n"
    )
}

impl Installer for Pi {
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()> {
        let file = loader_file(setup.settings);
        check_is_free(&file, MARK, "extension")?;
        bundle.unpack()?;
        bundle::replace(&file, loader(setup))
    }

    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(self.is_registered(setup)? && files::remove(&loader_file(setup.settings))?)
    }

    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(starts_with(&loader_file(setup.settings), MARK))
    }

    fn problems(&self, setup: &Setup<'_>, _: &Path) -> Result<Vec<Problem>> {
        let mut problems = Vec::new();
        if !fs::read_to_string(loader_file(setup.settings)).is_ok_and(|it| it == loader(setup)) {
            problems.push(setup.needs_install("its extension file leads to another install"));
        }
        let file = home(setup.settings).join("settings.json");
        let config = read_json(&file)?;
        let entries = strings(&config["extensions"]);
        let turned_off =
            entries.filter(|it| it.starts_with(['-', '!']) && it.contains("skill-audit"));
        problems.extend(turned_off.map(|entry| {
            let fix = format!("remove \"{entry}\" from \"extensions\" in {}", file.display());
            Problem::new("its settings turn our extension off", fix)
        }));
        Ok(problems)
    }

    fn duplicate_loggers(&self, setup: &Setup<'_>) -> Vec<Problem> {
        let ours = loader_file(setup.settings);
        let copies = paths_in(home(setup.settings).join("extensions")).filter(|file| {
            *file != ours
                && file.extension().is_some_and(|it| it == "ts" || it == "js")
                && starts_with(file, MARK)
        });
        copies.map(|file| Problem::duplicate_file(&file)).collect()
    }
}
