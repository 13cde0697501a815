//! Notices a host that has been used while our hooks did not run, as after it has changed them.
//!
//! A transcript that merely grew proves nothing: hosts write when they start, exit or tidy up. So
//! the newest transcripts are read, for a prompt that the model worked on and no hook reported.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};

use super::install::Setup;
use super::transcripts::{self, PastStep, Reading, Transcript};
use crate::action::{Action, Step};
use crate::event::{Millis, now};
use crate::host::Host;
use crate::project::resolve;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::host_marks::Mark;

/// A host writes a row a little before or after it calls the hook for it.
const SLACK: Millis = 1000;
/// The other hooks of a prompt may take this long before the host writes its row.
const LONGEST_HOOKS: Millis = 60_000;
/// How many of a host's newest transcripts are read.
const MOST_READ: usize = 3;
/// A session's transcript of this size must have something in it that we understand.
const SURELY_USED: u64 = 256 * 1024;
/// The shortest time between two checks by the panes.
const PAUSE: Millis = 15_000;
const KEY: &str = "silent hosts";

/// Called with each step that a hook gets. A tool call costs nothing here.
pub fn note(step: &Step, settings: &Settings) {
    if step.actions.iter().any(|it| matches!(it, Action::Prompt { .. } | Action::TurnEnd(_))) {
        Store::new(&settings.dir).mark_host(step.host, Mark::Heard);
    }
}

/// A host whose hooks should run.
pub struct Watched<'w> {
    setup: Setup<'w>,
    store: Store,
    /// Where they should run, if not everywhere.
    projects: Option<Vec<PathBuf>>,
}

impl<'w> Watched<'w> {
    /// `None` if our plugin is not turned on in that host.
    pub fn new(setup: &Setup<'w>) -> Option<Self> {
        let user = Setup { project: None, ..setup.clone() };
        let is_on = |setup: &Setup<'_>| setup.is_registered().unwrap_or(false);
        let projects = (!is_on(&user) && !user.has_repository_plugin()).then(|| {
            let projects = user.projects().into_iter().map(PathBuf::from);
            let in_project = |dir: &PathBuf| Setup { project: Some(dir.clone()), ..user.clone() };
            Vec::from_iter(projects.filter(|dir| is_on(&in_project(dir))))
        });
        let store = Store::new(&setup.settings.dir);
        let is_anywhere = projects.as_ref().is_none_or(|projects| !projects.is_empty());
        is_anywhere.then_some(Watched { setup: user, store, projects })
    }

    fn host(&self) -> Host {
        self.setup.profile.host
    }

    /// The time of the last install or hook. Only later use of the host can have gone unrecorded.
    fn since(&self) -> Option<Millis> {
        let marked = |mark| self.store.host_marked(self.host(), mark);
        Some(marked(Mark::Expected).max(marked(Mark::Heard))? + SLACK)
    }

    /// The newest transcripts that were written after `since`, the newest first.
    fn newest(&self, since: Option<Millis>) -> Vec<Transcript> {
        let Some(since) = since else { return Vec::new() };
        let mut found = transcripts::written_by(self.setup.profile, self.setup.settings);
        found.retain(|file| file.modified > since);
        found.sort_unstable_by_key(|file| std::cmp::Reverse(file.modified));
        found.truncate(MOST_READ);
        found
    }

    /// When the host was last used without our hooks, unless they have run since.
    pub fn used_unheard(&self) -> Option<Millis> {
        self.used_in(&self.newest(self.since()))
    }

    fn used_in(&self, files: &[Transcript]) -> Option<Millis> {
        let since = self.since()?;
        files.iter().find_map(|file| {
            let reading = transcripts::read(&[file], self.setup.settings);
            if self.projects.is_none() && is_not_understood(file, &reading) {
                return Some(file.modified);
            }
            let recent = &reading.steps[reading.steps.partition_point(|past| past.at <= since)..];
            let mut prompts = recent.iter().enumerate().rev().filter(|(_, past)| is_prompt(past));
            let (_, prompt) = prompts.find(|&(at, prompt)| {
                recent[at + 1..].iter().any(|later| is_work_on(prompt, later))
                    && self.covers(&prompt.step.cwd)
                    && !self.has_heard(prompt)
            })?;
            Some(prompt.at)
        })
    }

    fn covers(&self, dir: &Path) -> bool {
        let mut projects = self.projects.iter().flatten();
        self.projects.is_none() || projects.any(|project| resolve(dir) == *project)
    }

    fn has_heard(&self, prompt: &PastStep) -> bool {
        let state = self.store.state(&prompt.step.session);
        state.is_some_and(|state| state.turn.at > prompt.at - LONGEST_HOOKS)
    }

    /// What we cannot read in the newest transcript since the install, and its path.
    pub fn unread(&self) -> Option<(PathBuf, String)> {
        let since = self.store.host_marked(self.host(), Mark::Expected);
        let file = self.newest(since.or(self.setup.installed_at())).into_iter().next()?;
        let mut reading = transcripts::read(&[&file], self.setup.settings);
        let nothing = is_not_understood(&file, &reading).then(|| "no row is understood".into());
        reading.problems.pop().or(nothing.map(|why| (file.path, why)))
    }
}

/// Whether a transcript that holds a session's work gives us none of it. A database is large
/// before its first session.
fn is_not_understood(file: &Transcript, reading: &Reading) -> bool {
    let is_database = (file.format.journal)(&file.path).is_some();
    reading.steps.is_empty() && !is_database && file.size >= SURELY_USED
}

fn is_prompt(past: &PastStep) -> bool {
    past.step.agent.is_none()
        && past.step.actions.iter().any(|action| matches!(action, Action::Prompt { .. }))
}

fn is_work_on(prompt: &PastStep, later: &PastStep) -> bool {
    let is_work = |it: &Action| matches!(it, Action::After(..) | Action::TurnEnd(_));
    later.step.session == prompt.step.session && later.step.actions.iter().any(is_work)
}

/// What the panes' last check found out about one host.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Found {
    host: Host,
    /// Of the transcripts that were read. They are not read again until they change.
    versions: Vec<[i64; 3]>,
    used: Option<Millis>,
}

/// The panes' warning, from their last check. It ends as soon as a hook runs.
pub fn warning(store: &Store, settings: &Settings) -> Option<String> {
    let (_, found) = store.recall::<(Millis, Vec<Found>)>(KEY)?;
    let is_silent = |setup: &Setup<'_>| {
        let used = found.iter().find(|it| it.host == setup.profile.host).and_then(|it| it.used);
        used.is_some() && Watched::new(setup).is_some_and(|watched| watched.since() < used)
    };
    let setup = super::setups(settings).find(is_silent)?;
    Some(format!("{} was used, but not recorded; run skill-audit doctor", setup.profile.title))
}

/// Starts a check in another thread, unless there was one just now. A pane calls this when it
/// is awake anyway, and is woken again only if the warning changes.
pub fn look_soon(settings: &Settings) {
    static LAST: AtomicI64 = AtomicI64::new(0);
    if now() - LAST.load(Ordering::Relaxed) >= PAUSE {
        LAST.store(now(), Ordering::Relaxed);
        let settings = settings.clone();
        std::thread::spawn(move || look(&settings));
    }
}

fn look(settings: &Settings) {
    let store = Store::new(&settings.dir);
    let (at, before) = store.recall::<(Millis, Vec<Found>)>(KEY).unwrap_or_default();
    if (0..PAUSE).contains(&(now() - at)) {
        return;
    }
    let (warned, live) = (warning(&store, settings), store.live(settings.idle));
    let look_at = |watched: Watched<'_>| {
        let (host, since) = (watched.host(), watched.since());
        if since.is_none() {
            // An older version installed it, or the store was deleted or moved.
            store.mark_host(host, Mark::Expected);
        }
        let known = before.iter().find(|found| found.host == host);
        if known.is_some_and(|known| known.used > since) {
            return known.cloned();
        }
        // A session is running and its hooks work, so its changing transcript need not be read.
        if live.iter().any(|it| it.state.host == Some(host) && it.presence.pid.is_some()) {
            return None;
        }
        let files = watched.newest(since);
        let versions = Vec::from_iter(files.iter().map(|file| file.version));
        let is_new = known.is_none_or(|known| known.versions != versions);
        Some(Found { host, versions, used: is_new.then(|| watched.used_in(&files)).flatten() })
    };
    let watched = super::setups(settings).filter_map(|setup| Watched::new(&setup));
    let found: Vec<Found> = watched.filter_map(look_at).collect();
    if !(found.is_empty() && before.is_empty()) {
        store.keep(KEY, &(now(), found));
    }
    if warning(&store, settings) != warned {
        store.wake_panes();
    }
}
