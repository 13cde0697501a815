//! Finds sessions by project, and chooses the one to show, among however many logs there are.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use super::focus::Focus;
use super::live::{self, Live};
use super::{Log, Store, read};
use crate::event::{Millis, SessionId};
use crate::host::Host;
use crate::project::Project;

pub struct Catalog {
    store: Store,
    idle: Millis,
}

/// A session of the project in focus.
struct Candidate {
    id: SessionId,
    active: Millis,
    live: bool,
    /// Whether it is of the host in focus, and whether it is attended.
    preference: (bool, bool),
}

impl Catalog {
    pub fn new(store: Store, idle: Millis) -> Self {
        Catalog { store, idle }
    }

    /// The session in the focused pane, else the latest of the focused directory's project.
    pub fn choose(&self, focus: &Focus) -> Result<Option<SessionId>> {
        let live = self.store.live(self.idle);
        if let Some(found) = focus.pane.as_ref().and_then(|pane| live::in_pane(&live, pane)) {
            return Ok(Some(found.id.clone()));
        }
        let Some(dir) = &focus.dir else { return Ok(None) };
        let candidates = self.candidates(&Project::of(Path::new(dir)), focus.host, live)?;
        let newest = candidates.iter().map(|candidate| candidate.active).max().unwrap_or(0);
        // Only live and recent sessions compete, so last week's cannot win by being of the right host.
        let best = (candidates.into_iter())
            .filter(|candidate| candidate.live || newest - candidate.active <= self.idle)
            .min_by_key(|candidate| Reverse((candidate.preference, candidate.active)));
        Ok(best.map(|candidate| candidate.id))
    }

    /// The project's live sessions, its newest log, and those within the idle time of that.
    fn candidates(
        &self,
        project: &Project,
        host: Option<Host>,
        live: Vec<Live>,
    ) -> Result<Vec<Candidate>> {
        let mut found = Vec::new();
        for Live { id, state, active, .. } in
            live.into_iter().filter(|it| self.belongs(&it.id, &it.state.cwd, project))
        {
            let preference = (host.is_some() && state.host == host, !state.unattended);
            found.push(Candidate { id, active, live: true, preference });
        }
        let mut newest = found.iter().map(|candidate| candidate.active).max();
        for Log { id, modified, .. } in self.logs_around(project)? {
            if newest.is_some_and(|newest| newest - modified > self.idle) {
                break;
            }
            let origin = read::origin(&self.store.log_path(&id));
            let Some((_, its_host)) = origin.filter(|(cwd, _)| self.belongs(&id, cwd, project))
            else {
                continue;
            };
            newest = newest.max(Some(modified));
            let attended = self.store.state(&id).is_none_or(|state| !state.unattended);
            let preference = (host.is_some_and(|host| host.name() == its_host), attended);
            found.push(Candidate { id, active: modified, live: false, preference });
        }
        Ok(found)
    }

    /// The newest logs of the project that `dir` is in, newest first.
    pub fn newest_of(&self, dir: &Path, count: usize) -> Result<Vec<Log>> {
        let project = Project::of(dir);
        let belongs = |log: &Log| {
            let origin = read::origin(&self.store.log_path(&log.id));
            origin.is_some_and(|(cwd, _)| self.belongs(&log.id, &cwd, &project))
        };
        Ok(self.logs_around(&project)?.into_iter().filter(belongs).take(count).collect())
    }

    /// Whether a session that started in `cwd` is the project's.
    fn belongs(&self, id: &SessionId, cwd: &str, project: &Project) -> bool {
        // An agent can move into a linked worktree, from anywhere in the repository.
        let moved_here = || {
            Project::of(Path::new(cwd)).repo() == project.repo()
                && read::names_worktree(&self.store.log_path(id), &project.root)
        };
        is_in(cwd, project) || (project.repo() != project.root && !cwd.is_empty() && moved_here())
    }

    /// Newest first: the project's recent logs, and perhaps others.
    fn logs_around(&self, project: &Project) -> Result<Vec<Log>> {
        let indexed = self.store.ask_index(|index| {
            let root = project.root.to_string_lossy();
            let mut logs = index.started_in(&root)?;
            // Outside git, every directory is a project of its own.
            if project.git_dir.is_some() {
                for dir in index.start_dirs_below(&root)?.iter().filter(|dir| is_in(dir, project)) {
                    logs.extend(index.started_in(dir)?);
                }
            }
            if project.repo() != project.root {
                let repo = project.repo().to_string_lossy().into_owned();
                for dir in index.start_dirs_below(&repo)?.into_iter().chain([repo.clone()]) {
                    logs.extend(index.started_in(&dir)?);
                }
            }
            Ok(logs)
        });
        self.store.as_they_are(indexed)
    }
}

fn is_in(dir: &str, project: &Project) -> bool {
    !dir.is_empty() && Project::of(Path::new(dir)).root == project.root
}
