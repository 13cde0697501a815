//! The plugin's folder among zellij's temporary files, where it and `skill-audit` leave word.
//!
//! zellij cannot end a command that a plugin has run, so each `wait` lasts only as long as a ticket
//! file here. The other half is `src/mux/zellij/desk.rs` in the main crate.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use zellij_tile::prelude::PluginIds;

/// A plugin's `/tmp` is zellij's temporary folder.
const DESKS: &str = "/tmp/skill-audit";

/// Failures to write are let pass: `wait` then fails, and the plugin looks once a second.
#[derive(Default)]
pub struct Desk {
    /// `None` once it is cleared.
    name: Option<String>,
    posted: String,
    tickets: u64,
}

impl Desk {
    pub fn new(ids: &PluginIds) -> Self {
        let name = format!("{}-{}-{}", ids.zellij_pid, ids.plugin_id, ids.client_id);
        let desk = Desk { name: Some(name), ..Desk::default() };
        // A reloaded plugin has the name of the one before it.
        desk.path("").map(fs::remove_dir_all);
        desk
    }

    pub fn is_open(&self) -> bool {
        self.name.is_some()
    }

    /// Says whether the permissions were refused, and which terminals share the plugin's tab.
    pub fn post(&mut self, refused: bool, terminals: &[u32]) {
        let tab = json!({"refused": refused, "terminals": terminals}).to_string();
        if tab != self.posted {
            self.posted = tab;
            self.write_tab();
        }
    }

    /// Withdraws the last ticket, which ends its `wait`, and returns the name of the next.
    pub fn new_ticket(&mut self) -> String {
        // The system's cleaner of temporary files may have been here.
        if self.path("tab.json").is_some_and(|tab| !tab.exists()) {
            self.write_tab();
        }
        self.path(&format!("wait-{}", self.tickets)).map(fs::remove_file);
        self.tickets += 1;
        let ticket = format!("wait-{}", self.tickets);
        self.path(&ticket).map(fs::File::create);
        format!("{}/{ticket}", self.name.as_deref().unwrap_or_default())
    }

    /// `skill-audit pane close` leaves this word, then withdraws the ticket to have it read.
    pub fn is_asked_to_close(&self) -> bool {
        self.path("close").is_some_and(|word| word.exists())
    }

    pub fn clear(&mut self) {
        self.path("").map(fs::remove_dir_all);
        self.name = None;
    }

    fn write_tab(&self) -> Option<()> {
        fs::create_dir_all(self.path("")?).ok()?;
        fs::write(self.path("tab.new")?, &self.posted).ok()?;
        fs::rename(self.path("tab.new")?, self.path("tab.json")?).ok()
    }

    fn path(&self, file: &str) -> Option<PathBuf> {
        Some(
            [DESKS, self.name.as_ref()?, file]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect(),
        )
    }
}
