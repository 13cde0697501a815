//! Reports changes to the store and to single files, with no polling.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::files::{create_private_dir, file_id};
use super::live::Live;
use super::{Store, shell_starts};
use crate::event::SessionId;
use crate::process;
use crate::project::resolve;

/// macOS has no way to watch a folder without everything below it.
const WATCHES_ARE_RECURSIVE: bool = cfg!(target_os = "macos");

/// What changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Changed {
    Log(SessionId),
    /// A session's state or a watched file changed, or a followed host has exited.
    Other,
    /// A watched folder came or went, or changes were lost: call [`Watcher::watch`] again.
    Everything,
}

#[derive(Default)]
struct Targets {
    logs: PathBuf,
    /// Every change in these counts.
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl Targets {
    /// The paths to give to the system, each with its device and inode.
    ///
    /// If one of our folders has been deleted, its nearest ancestor is watched until it is back.
    /// A file is watched through its folder, which also shows when it is created. But not if that
    /// would report every change in a whole project or home folder.
    fn to_watch(&self, recursive: bool) -> BTreeMap<PathBuf, (u64, u64)> {
        let found = |path: &Path| Some((path.to_owned(), file_id(&path.metadata().ok()?)));
        let nearest = |dir: &PathBuf| dir.ancestors().find(|dir| dir.is_dir()).and_then(found);
        let files = self
            .files
            .iter()
            .filter_map(|file| found(if recursive { file } else { file.parent()? }));
        self.folders.iter().chain([&self.logs]).filter_map(nearest).chain(files).collect()
    }

    fn classify(&self, path: &Path) -> Option<Changed> {
        let parents = self.files.iter().filter_map(|file| file.parent());
        let mut folders = self.folders.iter().map(PathBuf::as_path).chain(parents);
        if self.logs.starts_with(path) || folders.any(|folder| folder.starts_with(path)) {
            return Some(Changed::Everything);
        }
        let parent = path.parent()?;
        if parent == self.logs {
            return Store::session_of(path.file_name()?).map(Changed::Log);
        }
        let watched = self.files.iter().any(|file| file == path)
            || self.folders.iter().any(|folder| folder == parent);
        watched.then_some(Changed::Other)
    }
}

impl Store {
    /// Makes every open pane read its files again. It may not be watching one that is new.
    pub(crate) fn wake_panes(&self) {
        // Without the folder, no pane is open.
        let _ = fs::write(self.state_dir().join("wake"), "\n");
    }
}

pub struct Watcher {
    store: Store,
    inner: RecommendedWatcher,
    targets: Arc<Mutex<Targets>>,
    /// Each watched folder, with the device and inode that it had then.
    watched: BTreeMap<PathBuf, (u64, u64)>,
    report: Arc<dyn Fn(Changed) + Send + Sync>,
    files: Vec<PathBuf>,
    host_files: Vec<PathBuf>,
    /// The processes for whose exit a thread waits.
    hosts: Arc<Mutex<BTreeSet<u32>>>,
    shells: Option<RecommendedWatcher>,
}

impl Watcher {
    /// `report` is called from another thread, once [`Self::watch`] has been called.
    pub fn new(store: &Store, report: impl Fn(Changed) + Send + 'static) -> Result<Self> {
        // Otherwise the folder above would have to be watched, which may be the whole home folder.
        // If this fails, `Store::trouble` says why.
        let _ = create_private_dir(&store.live_dir());
        let targets = Arc::new(Mutex::new(Targets::default()));
        let shared = Arc::clone(&targets);
        let report = Mutex::new(report);
        let kept = Arc::new(move |changed| drop(report.lock().map(|report| report(changed))));
        let report = Arc::clone(&kept);
        let handler = move |event: notify::Result<notify::Event>| match (event, shared.lock()) {
            (Ok(event), Ok(targets)) if !event.need_rescan() => {
                event.paths.iter().filter_map(|path| targets.classify(path)).for_each(&*report);
            }
            _ => report(Changed::Everything),
        };
        // Leave out read events: our own reads would wake us.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let inner = RecommendedWatcher::new(handler, config).context("cannot watch for changes")?;
        let (watched, files, host_files, hosts, shells) = Default::default();
        let (store, report) = (store.clone(), kept);
        Ok(Watcher { store, inner, targets, watched, report, files, host_files, hosts, shells })
    }

    /// Also reports what changes the status of these sessions without a hook: a change in one of
    /// the host's files, the start of a command that waited, and the exit of the host's process.
    pub fn follow_hosts(&mut self, sessions: &[Live]) {
        for pid in sessions.iter().filter_map(|live| live.presence.pid.or(live.presence.server)) {
            if self.hosts.lock().is_ok_and(|mut hosts| hosts.insert(pid)) {
                let (hosts, report) = (Arc::clone(&self.hosts), Arc::clone(&self.report));
                process::on_exit(pid, move || {
                    drop(hosts.lock().map(|mut hosts| hosts.remove(&pid)));
                    report(Changed::Other);
                });
            }
        }
        if !sessions.iter().any(|live| live.awaits_command) {
            self.shells = None;
        } else if self.shells.is_none() {
            let report = Arc::clone(&self.report);
            self.shells = shell_starts::watch(move || report(Changed::Other));
        }
        let files: Vec<_> = sessions.iter().flat_map(|live| live.host_files.clone()).collect();
        let has_new = files.iter().any(|file| !self.host_files.contains(file));
        self.host_files = files;
        // The caller's own `watch` shows a failure.
        if has_new && self.watch(&self.files.clone()).is_ok() {
            // A file may have changed since it was read.
            (self.report)(Changed::Other);
        }
    }

    /// Watches the store and `files`.
    pub fn watch(&mut self, files: &[PathBuf]) -> Result<()> {
        self.files = files.to_vec();
        let store = &self.store;
        let folders = [store.state_dir(), store.sessions_dir(), store.live_dir()];
        loop {
            let targets = Targets {
                logs: resolve(self.store.dir()),
                folders: folders.iter().map(|folder| resolve(folder)).collect(),
                files: files.iter().chain(&self.host_files).map(|file| resolve(file)).collect(),
            };
            let wanted = targets.to_watch(WATCHES_ARE_RECURSIVE);
            if let Ok(mut shared) = self.targets.lock() {
                *shared = targets;
            }
            // A folder may appear before the watch on its parent does, so repeat until none is new.
            if wanted == self.watched {
                return Ok(());
            }
            self.watch_only(wanted)?;
        }
    }

    /// Drops every watch after a folder came or went. A new folder can get the inode number of a
    /// deleted one, so comparing the numbers would not show that it needs a new watch.
    pub fn note_change(&mut self, changed: &Changed) {
        if *changed == Changed::Everything {
            // Only adding a watch can fail.
            let _ = self.watch_only(BTreeMap::new());
        }
    }

    fn watch_only(&mut self, wanted: BTreeMap<PathBuf, (u64, u64)>) -> Result<()> {
        for (stale, _) in self.watched.extract_if(.., |dir, id| wanted.get(dir) != Some(id)) {
            // The watch on a deleted folder is gone already.
            let _ = self.inner.unwatch(&stale);
        }
        for (dir, id) in wanted {
            if self.watched.contains_key(&dir) {
                continue;
            }
            match self.inner.watch(&dir, RecursiveMode::NonRecursive) {
                Ok(()) => drop(self.watched.insert(dir, id)),
                Err(_) if !dir.exists() => {}
                Err(error) => return Err(error).context("cannot watch for changes"),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_of_a_host_is_reported() {
        let scratch = tempfile::tempdir().unwrap();
        let (store, id) = (Store::new(scratch.path()), SessionId::new("s"));
        let mut host = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let presence = serde_json::json!({"pid": host.id(), "seen": crate::event::now()});
        let mut locked = store.lock_state(&id);
        locked.state.presence = serde_json::from_value(presence).unwrap();
        locked.save().1.and_then(|()| Ok(store.mark_live(&id)?)).unwrap();

        let (sender, changes) = std::sync::mpsc::channel();
        let mut watcher = Watcher::new(&store, move |changed| drop(sender.send(changed))).unwrap();
        watcher.follow_hosts(&store.live(0));
        host.kill().and_then(|()| host.wait()).unwrap();
        assert_eq!(changes.recv_timeout(std::time::Duration::from_secs(60)), Ok(Changed::Other));
        assert!(store.live(0).is_empty());
    }

    #[test]
    fn the_home_folder_is_never_watched_nor_a_project_where_watches_are_recursive() {
        let scratch = tempfile::tempdir().unwrap();
        let home = resolve(scratch.path());
        let (rules, grant) =
            (home.join("project/rules.toml"), home.join(".kanoniv/grants/a.token"));
        fs::create_dir(home.join("project")).and_then(|()| fs::write(&rules, "")).unwrap();
        let mut watcher = Watcher::new(&Store::new(home.join("logs")), drop).unwrap();
        watcher.watch(&[rules, grant]).unwrap();
        let watched = |recursive| {
            let paths = watcher.targets.lock().unwrap().to_watch(recursive).into_keys();
            let paths = paths.map(|path| path.strip_prefix(&home).unwrap().display().to_string());
            paths.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(watched(false), "logs logs/state logs/state/live project");
        assert_eq!(watched(true), "logs logs/state logs/state/live project/rules.toml");
    }
}
