//! Chooses the session to show, among however many logs there are.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use super::files::{read_whole, replace};
use super::focus::Focus;
use super::live::{self, Live};
use super::{Log, Store, read};
use crate::event::{Millis, SessionId};
use crate::host::Host;
use crate::project::Project;

/// The store's logs and their projects, remembered between questions.
pub struct Catalog {
    store: Store,
    idle: Millis,
    /// Newest first; `None` until they are needed.
    logs: Option<Vec<Log>>,
    origins: HashMap<SessionId, Origin>,
    projects: HashMap<String, PathBuf>,
}

/// A log's time and size when it was read, and its session's starting directory and host.
type Origin = ((Millis, u64), String, Option<Host>);

/// The answer is usually among the newest few logs. Past these, all are read at once.
const ONE_BY_ONE: usize = 64;

/// A session of the project in focus.
struct Candidate {
    id: SessionId,
    active: Millis,
    live: bool,
    /// Whether it is of the host in focus, and whether it is attended.
    preference: (bool, bool),
}

impl Store {
    /// Where each log's [`Origin`] is kept for the next process.
    pub(super) fn origins_path(&self) -> PathBuf {
        self.state_dir().join("memos/origins")
    }
}

impl Catalog {
    pub fn new(store: Store, idle: Millis) -> Self {
        Catalog {
            store,
            idle,
            logs: None,
            origins: HashMap::default(),
            projects: HashMap::default(),
        }
    }

    /// Takes note that one session's log changed.
    pub fn touch(&mut self, id: &SessionId) {
        let Some(logs) = &mut self.logs else { return };
        logs.retain(|log| log.id != *id);
        if let Some(log) = self.store.log(id) {
            logs.insert(logs.partition_point(|other| other.modified > log.modified), log);
        }
    }

    /// Takes note that anything may have changed.
    pub fn reset(&mut self) {
        self.logs = None;
    }

    /// Newest first.
    pub fn logs(&mut self) -> Result<&[Log]> {
        if self.logs.is_none() {
            self.logs = Some(self.store.logs()?);
        }
        Ok(self.logs.as_deref().unwrap_or_default())
    }

    /// The session in the focused pane, else the latest of the focused directory's project.
    pub fn choose(&mut self, focus: &Focus) -> Result<Option<SessionId>> {
        let live = self.store.live(self.idle);
        if let Some(found) = focus.pane.as_ref().and_then(|pane| live::in_pane(&live, pane)) {
            return Ok(Some(found.id.clone()));
        }
        let Some(dir) = &focus.dir else { return Ok(None) };
        self.projects.clear(); // `git init` makes a project at any time.
        let candidates = self.candidates(&Project::of(Path::new(dir)).root, focus.host, &live)?;
        let newest = candidates.iter().map(|candidate| candidate.active).max().unwrap_or(0);
        // Only live and recent sessions compete, so last week's cannot win by being of the right host.
        let best = (candidates.into_iter())
            .filter(|candidate| candidate.live || newest - candidate.active <= self.idle)
            .min_by_key(|candidate| Reverse((candidate.preference, candidate.active)));
        Ok(best.map(|candidate| candidate.id))
    }

    /// The project's live sessions, its newest log, and those within the idle time of that.
    fn candidates(
        &mut self,
        root: &Path,
        host: Option<Host>,
        live: &[Live],
    ) -> Result<Vec<Candidate>> {
        let of_host = |other: Option<Host>| host.is_some() && other == host;
        let mut found = Vec::new();
        for Live { id, state, active, .. } in live {
            if project_of(&mut self.projects, &state.cwd) == root {
                let preference = (of_host(state.host), !state.unattended);
                found.push(Candidate { id: id.clone(), active: *active, live: true, preference });
            }
        }
        let mut newest = found.iter().map(|candidate| candidate.active).max();
        for index in 0..self.logs()?.len() {
            let log = &self.logs.as_deref().unwrap_or_default()[index];
            if newest.is_some_and(|newest| newest - log.modified > self.idle) {
                break;
            }
            match self.knows(log) {
                true => {}
                false if index < ONE_BY_ONE => self.origins.extend([origin(&self.store, log)]),
                false => self.read_all_origins()?,
            }
            let log = &self.logs.as_deref().unwrap_or_default()[index];
            let Some((_, cwd, log_host)) = self.origins.get(&log.id) else { continue };
            if !cwd.is_empty() && project_of(&mut self.projects, cwd) == root {
                newest = newest.max(Some(log.modified));
                let attended = self.store.state(&log.id).is_none_or(|state| !state.unattended);
                let (id, preference) = (log.id.clone(), (of_host(*log_host), attended));
                found.push(Candidate { id, active: log.modified, live: false, preference });
            }
        }
        Ok(found)
    }

    fn knows(&self, log: &Log) -> bool {
        self.origins.get(&log.id).is_some_and(|(then, ..)| *then == (log.modified, log.size))
    }

    /// Learns where every log's session started, so that no later question has to.
    pub fn read_all_origins(&mut self) -> Result<()> {
        if self.logs()?.len() <= ONE_BY_ONE {
            return Ok(());
        }
        if self.origins.len() <= ONE_BY_ONE {
            let kept = read_whole(&self.store.origins_path()).unwrap_or_default();
            self.origins = serde_json::from_slice(&kept).unwrap_or_default();
        }
        let unknown: Vec<&Log> =
            self.logs.iter().flatten().filter(|log| !self.knows(log)).collect();
        let many = unknown.len() > ONE_BY_ONE;
        let read = |log| origin(&self.store, log);
        let read: Vec<_> = if many {
            unknown.into_par_iter().map(read).collect()
        } else {
            unknown.into_iter().map(read).collect()
        };
        self.origins.extend(read);
        if many {
            // A folder that does not take it only costs the next process some time.
            let _ = replace(&self.store.origins_path(), &serde_json::to_vec(&self.origins)?);
        }
        Ok(())
    }
}

fn origin(store: &Store, log: &Log) -> (SessionId, Origin) {
    let (cwd, host) = read::origin(&store.log_path(&log.id)).unwrap_or_default();
    let host = (!host.is_empty()).then(|| Host::from_stored(&host));
    (log.id.clone(), ((log.modified, log.size), cwd, host))
}

fn project_of<'p>(projects: &'p mut HashMap<String, PathBuf>, cwd: &str) -> &'p Path {
    if !projects.contains_key(cwd) {
        projects.insert(cwd.to_owned(), Project::of(Path::new(cwd)).root);
    }
    &projects[cwd]
}
