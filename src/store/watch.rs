//! Reports changes to the store and to single files, with no polling.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Store;
use super::files::file_id;
use crate::event::SessionId;
use crate::project::resolve;

/// What changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Changed {
    Log(SessionId),
    /// A session's state, or a watched file.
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

pub struct Watcher {
    store: Store,
    inner: RecommendedWatcher,
    targets: Arc<Mutex<Targets>>,
    /// Each watched folder, with the device and inode that it had then.
    watched: BTreeMap<PathBuf, (u64, u64)>,
}

impl Watcher {
    /// `report` is called from another thread, once [`Self::watch`] has been called.
    pub fn new(store: &Store, report: impl Fn(Changed) + Send + 'static) -> Result<Self> {
        let targets = Arc::new(Mutex::new(Targets::default()));
        let shared = Arc::clone(&targets);
        let handler = move |event: notify::Result<notify::Event>| match (event, shared.lock()) {
            (Ok(event), Ok(targets)) if !event.need_rescan() => {
                event.paths.iter().filter_map(|path| targets.classify(path)).for_each(&report);
            }
            _ => report(Changed::Everything),
        };
        // Leave out read events: our own reads would wake us.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let inner = RecommendedWatcher::new(handler, config).context("cannot watch for changes")?;
        Ok(Watcher { store: store.clone(), inner, targets, watched: BTreeMap::new() })
    }

    /// Watches the store and `files`. For a folder that is missing, its nearest ancestor is watched.
    /// Returns whether the watch on the logs is new, in which case they must be listed again.
    pub fn watch(&mut self, files: &[PathBuf]) -> Result<bool> {
        let mut logs_are_new = false;
        loop {
            let targets = Targets {
                logs: resolve(self.store.dir()),
                folders: vec![resolve(&self.store.sessions_dir()), resolve(&self.store.live_dir())],
                files: files.iter().map(|file| resolve(file)).collect(),
            };
            let parents = targets.files.iter().filter_map(|file| file.parent());
            let folders = targets.folders.iter().chain([&targets.logs]).map(PathBuf::as_path);
            let wanted: BTreeMap<_, _> =
                folders.chain(parents).filter_map(nearest_folder).collect();
            let logs = nearest_folder(&targets.logs);
            logs_are_new |= logs.is_none_or(|(dir, id)| self.watched.get(&dir) != Some(&id));
            if let Ok(mut shared) = self.targets.lock() {
                *shared = targets;
            }
            // A folder may appear before the watch on its parent does, so repeat until none is new.
            if wanted == self.watched {
                return Ok(logs_are_new);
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

fn nearest_folder(dir: &Path) -> Option<(PathBuf, (u64, u64))> {
    dir.ancestors().find_map(|dir| {
        let found = dir.metadata().ok().filter(|found| found.is_dir())?;
        Some((dir.to_owned(), file_id(&found)))
    })
}
