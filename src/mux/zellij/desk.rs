//! The folders among zellij's temporary files where running plugins and this program leave word.
//!
//! Each instance has one, named `SERVER-PLUGIN-CLIENT`, for as long as it runs. It keeps `tab.json`
//! and the ticket of its `wait` there, and closes when it finds a file named `close`. The other
//! half is `integrations/zellij/src/desk.rs`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, getuid, test_kill_process};
use serde::Deserialize;

use super::client::PaneId;
use super::within;
use crate::settings::Settings;
use crate::store::files::open_private;

/// Those of one zellij server.
pub struct Desks {
    dir: PathBuf,
    server: u32,
}

#[derive(Deserialize)]
pub struct Desk {
    #[serde(skip)]
    dir: PathBuf,
    #[serde(skip)]
    pub plugin: u32,
    /// Whether the user denied it its permissions.
    refused: bool,
    /// Those of its tab, which it learns once it has its permissions.
    terminals: Vec<u32>,
}

/// `temp` is the `TMPDIR` of zellij's server.
fn folder(temp: Option<&str>) -> PathBuf {
    Path::new(temp.unwrap_or("/tmp")).join(format!("zellij-{}/skill-audit", getuid().as_raw()))
}

/// Where a plugin's ticket is, for a process that zellij's server has started.
pub fn ticket(name: &str, settings: &Settings) -> Result<PathBuf> {
    let ticket = folder(settings.var("TMPDIR")).join(name);
    // Else every wait would end at once, and the plugin would never rest.
    ensure!(ticket.parent().is_some_and(Path::is_dir), "no folder for {}", ticket.display());
    Ok(ticket)
}

impl Desks {
    pub fn of(server: u32, temp: Option<&str>) -> Self {
        Desks { dir: folder(temp), server }
    }

    pub fn all(&self) -> Vec<Desk> {
        let read = |dir: PathBuf| {
            let (_, plugin) = owner(&dir).filter(|(server, _)| *server == self.server)?;
            let desk: Desk = serde_json::from_slice(&fs::read(dir.join("tab.json")).ok()?).ok()?;
            Some(Desk { dir, plugin, ..desk })
        };
        entries(&self.dir).filter_map(read).collect()
    }

    /// Those of the plugins in the tab of `pane`.
    pub fn beside(&self, pane: PaneId) -> Vec<Desk> {
        let is_beside = |desk: &Desk| match pane {
            PaneId::Terminal(id) => desk.terminals.contains(&id),
            PaneId::Plugin(id) => desk.plugin == id,
        };
        self.all().into_iter().filter(is_beside).collect()
    }

    /// Waits for any other opening or closing in this session, and holds up the next until the
    /// file is dropped. Also removes what sessions that have ended left behind.
    pub fn take_turn(&self) -> Result<File> {
        for entry in entries(&self.dir) {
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

impl Desk {
    /// Whether the plugin got its permissions; `None` while zellij is asking for them.
    pub fn answer(&self) -> Option<bool> {
        (self.refused || !self.terminals.is_empty()).then_some(!self.refused)
    }
}

/// Asks plugins to close, and waits until they have.
pub fn close(desks: &[Desk]) -> Result<()> {
    // Long enough for one that looks once a second.
    const PATIENCE: Duration = Duration::from_secs(3);
    let is_ticket = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("wait-"))
    };
    for Desk { dir, .. } in desks {
        match File::create(dir.join("close")) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            word => word.with_context(|| format!("cannot write in {}", dir.display()))?,
        };
        // The plugin looks for the word after it writes a ticket, so one of the two sees the other.
        entries(dir).filter(is_ticket).for_each(|ticket| drop(fs::remove_file(ticket)));
    }
    within(PATIENCE, || desks.iter().all(|desk| !desk.dir.exists()).then_some(()));
    // One that has crashed must not keep the next from opening.
    desks.iter().for_each(|desk| drop(fs::remove_dir_all(&desk.dir)));
    Ok(())
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The server and the plugin in an entry's name.
fn owner(entry: &Path) -> Option<(u32, u32)> {
    let mut numbers = entry.file_name()?.to_str()?.split('-').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
