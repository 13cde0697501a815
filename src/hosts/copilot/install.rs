//! Copies our hooks and our report skill into Copilot's folder, and sets its status line.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::cst::CstObject;
use jsonc_parser::json;

use super::{Copilot, home, settings_files, user_settings};
use crate::hosts::shared::config::{edited, read_jsonc, unusable};
use crate::hosts::shared::install::bundle::{Bundle, PLUGIN, quoted, replace};
use crate::hosts::shared::install::{Installer, Problem, Setup, binary};
use crate::project::Project;
use crate::store::files;

/// Both have the same path in our plugin and in Copilot's folder.
pub const HOOKS: &str = "hooks/skill-audit.json";
const SKILL: &str = "skills/skill-audit/SKILL.md";
const STATUS_LINE: &str = "statusLine";
/// How the status line that we set ends. One that the user wrote around `segment` is theirs.
const OUR_STATUS_LINE: &str = " segment --stdin; cat >/dev/null";

impl Installer for Copilot {
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()> {
        let (settings, file) = (setup.settings, user_settings(setup.settings));
        let has_own_line = !read_jsonc(&file)?[STATUS_LINE].is_null() && !has_our_line(&file)?;
        setup.program()?;
        bundle.unpack()?;
        for name in [HOOKS, SKILL] {
            replace(&home(settings).join(name), fs::read(setup.dir().join(PLUGIN).join(name))?)?;
        }
        if has_own_line {
            return Ok(());
        }
        let word = quoted(&binary(settings)?);
        let command = format!("[ -x {word} ] && exec {word}{OUR_STATUS_LINE}");
        let line = json!({"type": "command", "command": command});
        change(&file, |top| match top.get(STATUS_LINE) {
            Some(old) => old.set_value(line),
            None => drop(top.append(STATUS_LINE, line)),
        })
    }

    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool> {
        let (home, file) = (home(setup.settings), user_settings(setup.settings));
        if !setup.dir().exists() && !home.join(HOOKS).exists() {
            return Ok(false);
        }
        if has_our_line(&file)? {
            change(&file, |top| top.get(STATUS_LINE).into_iter().for_each(|line| line.remove()))?;
        }
        let skill = home.join(SKILL);
        files::remove(&skill)?;
        // This fails, as it should, if the user has put something there.
        let _ = skill.parent().map(fs::remove_dir);
        files::remove(&home.join(HOOKS))
    }

    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(home(setup.settings).join(HOOKS).is_file())
    }

    fn problems(&self, setup: &Setup<'_>, dir: &Path) -> Result<Vec<Problem>> {
        let mut hooks_off = None;
        for file in settings_files(&Project::of(dir).root, setup.settings) {
            if let Some(off) = read_jsonc(&file)?["disableAllHooks"].as_bool() {
                let fix = format!("remove \"disableAllHooks\" from {}", file.display());
                hooks_off = off.then(|| Problem::new("all hooks are turned off", fix));
            }
        }
        Ok(Vec::from_iter(hooks_off))
    }

    /// No earlier logger of our name supported Copilot.
    fn duplicate_loggers(&self, _: &Setup<'_>) -> Vec<Problem> {
        Vec::new()
    }

    fn running_copies(&self, setup: &Setup<'_>) -> Vec<PathBuf> {
        vec![home(setup.settings)]
    }
}

fn has_our_line(file: &Path) -> Result<bool> {
    let command = read_jsonc(file)?[STATUS_LINE]["command"].clone();
    Ok(command.as_str().is_some_and(|it| it.starts_with("[ -x ") && it.ends_with(OUR_STATUS_LINE)))
}

fn change(file: &Path, edit: impl FnOnce(&CstObject)) -> Result<()> {
    let before = if file.exists() { fs::read_to_string(file)? } else { String::new() };
    replace(file, edited(&before, edit).map_err(|error| unusable(file, error))?)
}
