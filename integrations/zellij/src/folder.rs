//! The plugin's folder among zellij's temporary files, through which it talks to `skill-audit`.
//!
//! zellij cannot end a command that a plugin has run, so each `wait` lasts only as long as its
//! `wait-N` file here. The other side is `src/mux/zellij/plugin_folder.rs` in the main crate.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use zellij_tile::prelude::PluginIds;

use crate::tab::Tab;

/// A plugin's `/tmp` is zellij's temporary folder.
const ROOT: &str = "/tmp/skill-audit";

/// Failures to write are ignored: `wait` then fails, and the plugin polls once a second.
#[derive(Default)]
pub struct Folder {
    /// `None` once it is cleared.
    name: Option<String>,
    written: String,
    waits: u64,
}

impl Folder {
    pub fn new(ids: &PluginIds) -> Self {
        let name = format!("{}-{}-{}", ids.zellij_pid, ids.plugin_id, ids.client_id);
        let folder = Folder { name: Some(name), ..Folder::default() };
        // A reloaded plugin has the name of the one before it.
        folder.path("").map(fs::remove_dir_all);
        folder
    }

    pub fn is_open(&self) -> bool {
        self.name.is_some()
    }

    /// Says whether the permissions were refused, and which terminals are in which tab.
    pub fn publish(&mut self, refused: bool, tab: &Tab) {
        let tab = json!({"refused": refused, "terminals": tab.terminals(), "tabs": tab.all_tabs()});
        let tab = tab.to_string();
        if tab != self.written {
            self.written = tab;
            self.write_tab();
        }
    }

    /// Removes the last wait file, which ends its `wait`. Creates the next, and returns its name.
    pub fn new_wait_file(&mut self) -> String {
        // The system's cleaner of temporary files may have removed the folder.
        if self.path("tab.json").is_some_and(|tab| !tab.exists()) {
            self.write_tab();
        }
        self.path(&format!("wait-{}", self.waits)).map(fs::remove_file);
        self.waits += 1;
        let wait_file = format!("wait-{}", self.waits);
        self.path(&wait_file).map(fs::File::create);
        format!("{}/{wait_file}", self.name.as_deref().unwrap_or_default())
    }

    /// `skill-audit pane close` creates this file, then removes the wait file to wake the plugin.
    pub fn is_asked_to_close(&self) -> bool {
        self.path("close").is_some_and(|file| file.exists())
    }

    pub fn clear(&mut self) {
        self.path("").map(fs::remove_dir_all);
        self.name = None;
    }

    fn write_tab(&self) -> Option<()> {
        fs::create_dir_all(self.path("")?).ok()?;
        fs::write(self.path("tab.new")?, &self.written).ok()?;
        fs::rename(self.path("tab.new")?, self.path("tab.json")?).ok()
    }

    fn path(&self, file: &str) -> Option<PathBuf> {
        Some(
            [ROOT, self.name.as_ref()?, file].into_iter().filter(|part| !part.is_empty()).collect(),
        )
    }
}
