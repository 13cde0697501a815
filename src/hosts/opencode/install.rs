//! Puts our server plugin and our sidebar where opencode looks. One install serves both versions,
//! so that it outlasts an upgrade. Version 1 needs the sidebar listed in its `tui.json`, and version
//! 2 needs it in a folder of its own.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::tui_config::Document;
use super::{Opencode, home, plugin_file};
use crate::hosts::shared::config::unusable;
use crate::hosts::shared::install::bundle::{self, Bundle, PLUGIN};
use crate::hosts::shared::install::loader::{check_is_free, starts_with};
use crate::hosts::shared::install::{Installer, Problem, Setup};
use crate::settings::Settings;
use crate::store::files;

const MARK: &str = "// Written by `skill-audit install opencode`.";
/// The last line of our plugin file if `install` created `tui.json`. `uninstall` may then delete
/// that.
const MADE_TUI: &str = "// That also made tui.json.\n";
/// Starts the line of our plugin file that holds, as JSON, what `install` inserted into `tui.json`.
const ADDED: &str = "// Added to tui.json: ";
const SIDEBAR: &str = "sidebar.tsx";
const SIDEBAR_ID: &str = "skill-audit-sidebar";

/// A plugin file that loads the unpacked plugin. Users sync this file to machines where that is
/// missing, so it must do nothing there.
fn loader(setup: &Setup<'_>, file: &str, id: &str) -> String {
    let file = json!(setup.dir().join(PLUGIN).join(file).to_string_lossy());
    format!(
        "{MARK}\nconst absent = {{ default: {{ id: \"{id}\", server: async () => ({{}}), setup() {{}} }} }}\n\
         export default (await import({file}).catch(() => absent)).default\n"
    )
}

fn server_loader(setup: &Setup<'_>) -> String {
    loader(setup, "server.ts", "skill-audit")
}

fn sidebar_loader(setup: &Setup<'_>) -> String {
    loader(setup, SIDEBAR, SIDEBAR_ID)
}

fn sidebar_folder(settings: &Settings) -> PathBuf {
    home(settings).join("plugins").join(SIDEBAR_ID)
}

fn sidebar_file(settings: &Settings) -> PathBuf {
    sidebar_folder(settings).join("tui.ts")
}

fn sidebar(setup: &Setup<'_>) -> String {
    setup.dir().join(PLUGIN).join(SIDEBAR).to_string_lossy().into_owned()
}

/// Whether an entry is our sidebar, even one that was unpacked into another data folder.
fn is_sidebar(entry: &str) -> bool {
    Path::new(entry).ends_with(Path::new("skill-audit/opencode").join(PLUGIN).join(SIDEBAR))
}

/// Whether our server plugin is in place.
pub fn is_installed(settings: &Settings) -> bool {
    starts_with(&plugin_file(settings), MARK)
}

fn made_tui(settings: &Settings) -> bool {
    fs::read_to_string(plugin_file(settings)).is_ok_and(|text| text.ends_with(MADE_TUI))
}

fn added_to_tui(settings: &Settings) -> String {
    let text = fs::read_to_string(plugin_file(settings)).unwrap_or_default();
    let added = text.lines().find_map(|line| serde_json::from_str(line.strip_prefix(ADDED)?).ok());
    added.unwrap_or_default()
}

/// `NAME.json` and `NAME.jsonc`, those that exist.
fn documents(name: &str, settings: &Settings) -> Result<Vec<(PathBuf, Document)>> {
    let mut found = Vec::new();
    for file in ["json", "jsonc"].map(|kind| home(settings).join(format!("{name}.{kind}"))) {
        // Invalid UTF-8 is an error here, because the file is written back.
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            other => other.map_err(|error| unusable(&file, error))?,
        };
        let document = Document::parse(&text).map_err(|error| unusable(&file, error))?;
        found.push((file, document));
    }
    Ok(found)
}

impl Installer for Opencode {
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()> {
        let (settings, plugin) = (setup.settings, plugin_file(setup.settings));
        check_is_free(&plugin, MARK, "plugin")?;
        check_is_free(&sidebar_file(settings), MARK, "plugin")?;
        let found = documents("tui", settings)?.pop();
        let note = if found.is_none() || made_tui(settings) { MADE_TUI } else { "" };
        let (file, mut document) = match found {
            Some(found) => found,
            None => (home(settings).join("tui.json"), Document::parse("{}\n")?),
        };
        let (sidebar, mut added) = (sidebar(setup), added_to_tui(settings));
        document.remove(|entry| is_sidebar(entry) && entry != sidebar, &added);
        if !document.plugins().contains(&sidebar) {
            added = document.add(&sidebar)?;
        }
        bundle.unpack()?;
        let loader = server_loader(setup);
        bundle::replace(&plugin, format!("{loader}{ADDED}{}\n{note}", json!(added)))?;
        bundle::replace(&sidebar_file(settings), sidebar_loader(setup))?;
        bundle::replace(&file, document.text())
    }

    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool> {
        let mut listed = false;
        let documents = match documents("tui", setup.settings) {
            // If nothing is installed, a file that does not parse is no reason to fail.
            Err(_) if !setup.dir().exists() => Vec::new(),
            other => other?,
        };
        for (file, mut document) in documents {
            if !document.remove(is_sidebar, &added_to_tui(setup.settings)) {
                continue;
            }
            listed = true;
            if document.is_empty() && made_tui(setup.settings) && !file.is_symlink() {
                files::remove(&file)?;
            } else {
                bundle::replace(&file, document.text())?;
            }
        }
        // When opencode 2 first starts, it copies the entries of tui.json. It skips ours, so a
        // file that does not parse can stay as it is.
        for (file, document) in self::documents("cli", setup.settings).unwrap_or_default() {
            let mut document = document.of_version_2();
            if document.remove(is_sidebar, "") {
                bundle::replace(&file, document.text())?;
            }
        }
        if starts_with(&sidebar_file(setup.settings), MARK) {
            listed |= files::remove(&sidebar_file(setup.settings))?;
            let _ = fs::remove_dir(sidebar_folder(setup.settings));
        }
        let placed = is_installed(setup.settings) && files::remove(&plugin_file(setup.settings))?;
        if placed {
            // This fails, as it should, while the folder holds another plugin.
            let _ = fs::remove_dir(home(setup.settings).join("plugins"));
        }
        Ok(listed || placed)
    }

    fn problems(&self, setup: &Setup<'_>, _: &Path) -> Result<Vec<Problem>> {
        let loaded = starts_with(&plugin_file(setup.settings), &server_loader(setup));
        let has_sidebar = starts_with(&sidebar_file(setup.settings), &sidebar_loader(setup));
        let documents = documents("tui", setup.settings)?;
        let listed =
            documents.iter().any(|(_, document)| document.plugins().contains(&sidebar(setup)));
        let causes = [
            (!loaded).then_some("its plugin file is from another install or an older version"),
            (loaded && !has_sidebar).then_some("the sidebar for opencode 2 is missing"),
            (!listed).then_some("the sidebar is not listed in tui.json"),
        ];
        Ok(causes.into_iter().flatten().map(|cause| setup.needs_install(cause)).collect())
    }

    fn duplicate_loggers(&self, setup: &Setup<'_>) -> Vec<Problem> {
        let settings = setup.settings;
        let folders = ["plugins", "plugin"].map(|folder| home(settings).join(folder));
        let files = folders.iter().flat_map(files::paths_in).filter(|file| {
            file.file_name().is_some_and(|name| name.to_string_lossy().contains("skill-audit"))
                && !(*file == plugin_file(settings) && is_installed(settings))
                && *file != sidebar_folder(settings)
        });
        let mut loggers: Vec<Problem> = files.map(|file| Problem::duplicate_file(&file)).collect();
        for (file, document) in documents("opencode", settings).unwrap_or_default() {
            for name in document.plugins().iter().filter(|name| name.contains("skill-audit")) {
                let fix = format!("remove it from \"plugin\" in {}", file.display());
                loggers.push(Problem::duplicate_logger(&format!("the plugin {name}"), fix));
            }
        }
        loggers
    }

    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(is_installed(setup.settings))
    }
}
