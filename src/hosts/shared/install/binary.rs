//! Chooses the path by which hooks call this binary, so that they still work after an upgrade.
//!
//! A Python environment or `node_modules` may be somewhere else after an upgrade, and what npm puts
//! on `PATH` is a script that takes longer to start than a hook may. So for a binary in such a
//! folder, hooks call a copy that we keep.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::program;
use crate::project::resolve;
use crate::settings::Settings;
use crate::store::files::{remove, replace_with};

/// The absolute path for hooks. A link on `PATH` is preferred, because package managers keep the
/// link across upgrades and remove the versioned folder that it points to.
pub fn binary(settings: &Settings) -> Result<String> {
    let running = running()?;
    let is_lasting = |link: &PathBuf| {
        resolve(link) == running && link.parent().is_some_and(|dir| !is_in_package(&resolve(dir)))
    };
    let path = match program::find("skill-audit", settings).filter(is_lasting) {
        Some(link) => link,
        None if running.parent().is_some_and(is_in_package) => copy(settings),
        None => running,
    };
    let path = path.into_os_string().into_string();
    path.ok().context("the path of this binary is not UTF-8, so no host's settings can hold it")
}

/// This binary's real path.
pub fn running() -> Result<PathBuf> {
    Ok(resolve(&std::env::current_exe().context("cannot tell where this binary is")?))
}

/// Whether a folder of programs belongs to a Python environment or an npm package.
fn is_in_package(dir: &Path) -> bool {
    dir.iter().any(|name| name == "node_modules") || dir.with_file_name("pyvenv.cfg").exists()
}

pub fn copy(settings: &Settings) -> PathBuf {
    settings.plugin_dir().join("bin/skill-audit")
}

/// A link to the binary that the copy was made of.
fn original(settings: &Settings) -> PathBuf {
    copy(settings).with_file_name("original")
}

/// Whether hooks need a copy, and it is missing or is of another binary.
pub fn is_copy_due(settings: &Settings) -> Result<bool> {
    Ok(Path::new(&binary(settings)?) == copy(settings) && !is_copied(&running()?, settings))
}

/// For `install`: makes the copy, if hooks need one.
pub fn make_copy(settings: &Settings) -> Result<()> {
    if is_copy_due(settings)? { write_copy(&running()?, settings) } else { Ok(()) }
}

/// For every command: renews the copy if this binary has replaced its original. A second
/// installation, such as one project's own, leaves it alone.
pub fn follow_upgrade(settings: &Settings) -> Result<()> {
    let Ok(original) = fs::read_link(original(settings)) else { return Ok(()) };
    let running = running()?;
    let has_moved = || !original.exists() && running.parent().is_some_and(is_in_package);
    if (original == running || has_moved()) && !is_copied(&running, settings) {
        write_copy(&running, settings)?;
    }
    Ok(())
}

fn is_copied(running: &Path, settings: &Settings) -> bool {
    let stamp = |file: &Path| file.metadata().map(|it| (it.len(), it.modified().ok())).ok();
    let is_from_here = resolve(&copy(settings)) == running
        || fs::read_link(original(settings)).is_ok_and(|original| original == running);
    is_from_here && stamp(running) == stamp(&copy(settings))
}

fn write_copy(running: &Path, settings: &Settings) -> Result<()> {
    let (copy, original) = (copy(settings), original(settings));
    let write = || -> Result<()> {
        let about = running.metadata()?;
        let as_original = |file: &File| {
            file.set_permissions(about.permissions())?;
            file.set_modified(about.modified()?)
        };
        replace_with(&copy, &fs::read(running)?, as_original)?;
        remove(&original)?;
        Ok(symlink(running, &original)?)
    };
    write().with_context(|| format!("cannot copy this binary to {}", copy.display()))
}
