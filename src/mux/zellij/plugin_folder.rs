//! The folders through which running plugins and this program talk, in zellij's temporary folder.
//!
//! Each instance of the plugin has one, named `SERVER-PLUGIN-CLIENT`, for as long as it runs:
//! - `tab.json`, written by the plugin, says which terminals are in its tab, and in every tab.
//! - `wait-N` exists for as long as the plugin needs its pending `skill-audit wait`.
//! - `close`, written by us, asks the plugin to close.
//!
//! The plugin's side is `integrations/zellij/src/folder.rs`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, getuid, test_kill_process};
use serde::Deserialize;

use super::client::PaneId;
use super::retry::within;
use crate::settings::Settings;
use crate::store::files::{open_private, paths_in};

/// The folders of one zellij server's plugins.
pub struct PluginFolders {
    dir: PathBuf,
    server: u32,
}

#[derive(Deserialize)]
pub struct PluginFolder {
    #[serde(skip)]
    dir: PathBuf,
    #[serde(skip)]
    pub plugin: u32,
    /// Whether the user denied it its permissions.
    refused: bool,
    /// The terminals of its tab, which it learns once it has its permissions.
    terminals: Vec<u32>,
    /// All tabs of the session, in order.
    #[serde(default)]
    tabs: Vec<Tab>,
}

#[derive(Deserialize)]
pub struct Tab {
    /// With its number, such as `2:api`.
    pub name: String,
    pub terminals: Vec<u32>,
}

/// `temp` is the `TMPDIR` of zellij's server.
pub fn root(temp: Option<&str>) -> PathBuf {
    Path::new(temp.unwrap_or("/tmp")).join(format!("zellij-{}/skill-audit", getuid().as_raw()))
}

// The option of `wait` that only the plugin passes: zellij cannot end a command that it has run.
#[derive(clap::Args)]
pub struct WaitFile {
    /// Also return when the zellij plugin removes this file
    #[arg(long, hide = true, requires = "since")]
    zellij_ticket: Option<String>,
}

impl WaitFile {
    pub fn path(&self, settings: &Settings) -> Result<Option<PathBuf>> {
        let Some(name) = &self.zellij_ticket else { return Ok(None) };
        let file = root(settings.var("TMPDIR")).join(name);
        // Without the folder every wait would end at once, and the plugin would loop.
        ensure!(file.parent().is_some_and(Path::is_dir), "no folder for {}", file.display());
        Ok(Some(file))
    }
}

impl PluginFolders {
    pub fn of(server: u32, dir: PathBuf) -> Self {
        PluginFolders { dir, server }
    }

    pub fn all(&self) -> Vec<PluginFolder> {
        let read = |dir: PathBuf| {
            let (_, plugin) = owner(&dir).filter(|(server, _)| *server == self.server)?;
            let folder: PluginFolder =
                serde_json::from_slice(&fs::read(dir.join("tab.json")).ok()?).ok()?;
            Some(PluginFolder { dir, plugin, ..folder })
        };
        paths_in(&self.dir).filter_map(read).collect()
    }

    /// The session's tabs as a plugin last saw them. One in a background tab may be out of date.
    pub fn tabs(&self) -> Vec<Tab> {
        let written =
            |folder: &PluginFolder| folder.dir.join("tab.json").metadata().ok()?.modified().ok();
        self.all().into_iter().max_by_key(written).map(|folder| folder.tabs).unwrap_or_default()
    }

    /// The folders of the plugins in the tab of `pane`.
    pub fn beside(&self, pane: PaneId) -> Vec<PluginFolder> {
        let is_beside = |folder: &PluginFolder| match pane {
            PaneId::Terminal(id) => folder.terminals.contains(&id),
            PaneId::Plugin(id) => folder.plugin == id,
        };
        self.all().into_iter().filter(is_beside).collect()
    }

    /// Takes the lock for opening or closing a side pane in this session, until the file is dropped.
    /// Also removes the folders of zellij sessions that have ended.
    pub fn lock(&self) -> Result<File> {
        for entry in paths_in(&self.dir) {
            let server = owner(&entry).and_then(|(server, _)| Pid::from_raw(server.cast_signed()));
            if server.is_some_and(|server| test_kill_process(server).is_err()) {
                // Another session may be sweeping too.
                let _ = fs::remove_dir_all(&entry).or_else(|_| fs::remove_file(&entry));
            }
        }
        let path = self.dir.join(format!("{}-0-turn", self.server));
        let locked = open_private(&path, File::options().append(true))
            .and_then(|(file, _)| file.lock().map(|()| file));
        locked.with_context(|| format!("cannot lock {}", path.display()))
    }
}

impl PluginFolder {
    /// Whether the plugin got its permissions; `None` while zellij is asking for them.
    pub fn has_permissions(&self) -> Option<bool> {
        (self.refused || !self.terminals.is_empty()).then_some(!self.refused)
    }
}

/// Asks plugins to close, and waits until they have.
pub fn close(folders: &[PluginFolder]) -> Result<()> {
    // Long enough for a plugin that has fallen back to polling once a second.
    const TIMEOUT: Duration = Duration::from_secs(3);
    let is_wait_file = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("wait-"))
    };
    for PluginFolder { dir, .. } in folders {
        match File::create(dir.join("close")) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            created => created.with_context(|| format!("cannot write in {}", dir.display()))?,
        };
        // This ends the plugin's wait. If it is just starting a new one, it checks for `close` next.
        paths_in(dir).filter(is_wait_file).for_each(|file| drop(fs::remove_file(file)));
    }
    within(TIMEOUT, || folders.iter().all(|folder| !folder.dir.exists()).then_some(()));
    // The folder of a plugin that has crashed would make the side pane seem open.
    folders.iter().for_each(|folder| drop(fs::remove_dir_all(&folder.dir)));
    Ok(())
}

/// The server and the plugin in an entry's name.
fn owner(entry: &Path) -> Option<(u32, u32)> {
    let mut numbers = entry.file_name()?.to_str()?.split('-').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
