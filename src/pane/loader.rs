//! Reads what the pane shows: which session, its log, its rules and grant, and the others.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::diff;
use super::earlier::earlier;
use super::scene::{Scene, Summary, Waiting};
use super::sessions::Sessions;
use super::state::{State, View};
use crate::commits::branch::{Branch, BranchReview};
use crate::event::{Millis, SessionId, now};
use crate::guard::{self, GrantStatus};
use crate::project::Project;
use crate::render::clock::Clock;
use crate::render::diff::Diff;
use crate::render::icons::Icons;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::catalog::Catalog;
use crate::store::focus::Focus;
use crate::store::watch::Changed;
use crate::{hosts, mux};

/// How many sessions stay loaded, so that switching back to one reads nothing.
const REVIEWS_KEPT: usize = 8;

pub struct Loader {
    pub settings: Settings,
    pub store: Store,
    catalog: Catalog,
    clock: Clock,
    /// Sessions that were shown earlier, the latest last.
    earlier: Vec<Review>,
    shown: Option<(Review, Summary)>,
    /// The session that the shown one follows, as after `/clear`.
    before: Option<Summary>,
    /// The serials of the edits whose detail is open, and their diffs.
    preview: (Vec<u32>, Result<Vec<Diff>, String>),
    /// The session, timeline generation and rules edition that are shown, and a counter of their
    /// changes, which becomes [`Scene::edition`].
    source: (Option<(SessionId, u32, u32)>, u64),
    branch: Option<Result<BranchReview, String>>,
    /// A counter of the changes of `branch`.
    branch_edition: u64,
    pub sessions: Sessions,
    waiting: Waiting,
    /// The focus that was last looked up in its multiplexer, and what was found.
    located: Option<(Focus, Focus)>,
    grant: Option<GrantStatus>,
    /// The errors from choosing a session, reading its log, and watching for changes, in that order.
    problems: [Option<String>; 3],
}

impl Loader {
    pub fn new(settings: Settings, clock: Clock) -> Self {
        let store = Store::new(&settings.dir);
        Loader {
            catalog: Catalog::new(store.clone(), settings.idle),
            settings,
            store,
            clock,
            earlier: Vec::new(),
            shown: None,
            before: None,
            preview: (Vec::new(), Ok(Vec::new())),
            source: (None, 0),
            branch: None,
            branch_edition: 0,
            sessions: Sessions::default(),
            waiting: Waiting::default(),
            located: None,
            grant: None,
            problems: Default::default(),
        }
    }

    pub fn note_change(&mut self, changed: &Changed) {
        match changed {
            Changed::Log(id) => {
                // The writer may be another program, which does not tell the index.
                self.store.mark_changed(id);
                self.sessions.note_change(Some(id));
            }
            Changed::Everything => self.sessions.note_change(None),
            Changed::Other => {}
        }
        self.located = None;
    }

    pub fn set_watch_problem(&mut self, problem: Option<String>) {
        self.problems[2] = problem;
    }

    /// The session that the state asks for.
    pub fn choose(&mut self, state: &State) -> Result<Option<SessionId>> {
        if state.pinned.is_some() {
            return Ok(state.pinned.clone());
        }
        let mut focus = state.focus.clone();
        let mut chosen = self.catalog.choose(&focus)?;
        if chosen.is_none() && focus.dir.is_none() {
            match self.located.take().filter(|(asked, _)| *asked == focus) {
                Some((_, found)) => focus = found,
                None => {
                    let found =
                        focus.pane.as_ref().and_then(|it| mux::describe(it, &self.settings));
                    focus = found.unwrap_or(focus);
                }
            }
            self.located = Some((state.focus.clone(), focus.clone()));
            chosen = self.catalog.choose(&focus)?;
        }
        let project = focus.dir.map(|dir| Project::of(Path::new(&dir)).root);
        self.waiting = Waiting {
            project: project.as_ref().map(|root| root.to_string_lossy().into_owned()),
            needs_install: chosen.is_none()
                && !self.store.sessions_dir().exists()
                && self.store.newest_logs(1)?.is_empty()
                && !self.is_installed(project),
        };
        Ok(chosen)
    }

    /// Whether any host is set up, for all of the user's projects or for this one.
    fn is_installed(&self, project: Option<PathBuf>) -> bool {
        hosts::setups(&self.settings).any(|mut setup| {
            let for_all = setup.receipt().is_some() || setup.has_repository_plugin();
            setup.project.clone_from(&project);
            for_all || setup.receipt().is_some()
        })
    }

    /// Brings the index up to date, so that the first change of focus does not have to.
    pub fn prepare(&mut self) {
        // A folder that cannot be listed is reported by the next refresh.
        let _ = self.store.newest_logs(1);
    }

    pub fn waiting(&self) -> &Waiting {
        &self.waiting
    }

    /// Chooses the session, and reads its new events and whatever else the current view needs.
    pub fn refresh(&mut self, state: &State) {
        let chosen = self.choose(state);
        let failure = chosen.as_ref().err().map(|error| format!("{error:#}"));
        self.problems[0] = failure
            .or_else(|| self.store.trouble())
            .or_else(|| hosts::silence::warning(&self.store, &self.settings));
        let chosen = chosen.unwrap_or_default();
        if self.shown.as_ref().map(|(review, _)| &review.id) != chosen.as_ref() {
            self.earlier.extend(self.shown.take().map(|(review, _)| review));
            self.shown = chosen.map(|id| {
                let kept = self.earlier.iter().position(|review| review.id == id);
                let review = kept.map(|index| self.earlier.remove(index));
                let review =
                    review.unwrap_or_else(|| Review::open(&self.store, id, &self.settings));
                let summary = Summary::of(&review, &self.store);
                (review, summary)
            });
            self.earlier.drain(..self.earlier.len().saturating_sub(REVIEWS_KEPT));
            self.branch = None;
            self.before = self.shown.as_ref().and_then(|(review, _)| {
                let id = earlier(&self.store, &review.id, &review.timeline)?;
                Some(Summary::of(&Review::load(&self.store, id, &self.settings).ok()?, &self.store))
            });
        }
        self.read_new_events(state);
        self.grant = self.start_dir().and_then(|dir| guard::grant_status(dir, &self.settings));
        let kept = self.branch.take().and_then(Result::ok);
        self.branch_edition += u64::from(kept.is_none() || state.view != View::Branch);
        if state.view == View::Branch {
            self.branch = Some(self.read_branch(kept).map_err(|error| format!("{error:#}")));
        }
        let dir = self.project_dir(state);
        let places = (&self.store, &self.catalog);
        self.sessions.read_ended(state, dir.as_deref(), places, &self.settings);
    }

    /// A directory of the project whose ended sessions the board lists first.
    fn project_dir(&self, state: &State) -> Option<PathBuf> {
        let followed = state.focus.dir.as_ref().map(PathBuf::from);
        followed.or_else(|| self.start_dir().map(Path::to_owned))
    }

    /// Reads only the shown session's new events and the state of the running ones, which is the
    /// quickest way to draw them.
    pub fn read_new_events(&mut self, state: &State) {
        self.problems[1] = None;
        if let Some((mut review, _)) = self.shown.take() {
            self.problems[1] = review.refresh(&self.store).err().map(|error| format!("{error:#}"));
            let summary = Summary::of(&review, &self.store);
            self.shown = Some((review, summary));
        }
        let source =
            self.shown.as_ref().map(|(r, _)| (r.id.clone(), r.timeline.generation(), r.edition));
        if source != self.source.0 {
            self.source = (source, self.source.1 + 1);
        }
        let shown = self.shown.as_ref().map(|(_, summary)| summary);
        self.sessions.read_live(state, shown, &self.store, &self.settings);
    }

    pub fn has_preview(&self, serials: &[u32]) -> bool {
        serials == self.preview.0
    }

    /// Reads the diffs of the shown session's edits with these serials, unless it has them.
    pub fn read_preview(&mut self, serials: Vec<u32>) {
        if !self.has_preview(&serials) {
            let session = self.shown.as_ref().filter(|_| !serials.is_empty());
            let diffs = session.map_or(Ok(Vec::new()), |(review, _)| {
                diff::of_edits(&review.id, |serial| serials.contains(&serial), &self.settings)
            });
            self.preview = (serials, diffs.map_err(|error| format!("{error:#}")));
        }
    }

    /// The files besides the store that what is shown depends on.
    pub fn files(&self) -> Vec<PathBuf> {
        let rules = self.shown.iter().flat_map(|(review, _)| {
            review.rulebook.files().map(|(file, _)| file).chain(review.skills.files.keys().cloned())
        });
        rules.chain(self.start_dir().map(|dir| guard::grant_file(dir, &self.settings))).collect()
    }

    /// When the picture next changes with no event: at the end of a grant, or when an age does.
    pub fn deadline(&self, state: &State) -> Option<Millis> {
        let grant = match self.grant {
            Some(GrantStatus::Granted { ends: Some(ends), .. }) if ends >= now() => Some(ends + 1),
            _ => None,
        };
        grant.into_iter().chain(self.scene().next_minute(state)).min()
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene {
            session: self.shown.as_ref().map(|(review, summary)| (review.audit(), summary)),
            edition: self.source.1,
            branch_edition: self.branch_edition,
            branch: self.branch.as_ref().map(|branch| match branch {
                Ok(review) => Ok((review.audits(), review.counts)),
                Err(problem) => Err(problem.as_str()),
            }),
            earlier: self.before.as_ref(),
            preview: self.preview.1.as_deref().map_err(String::as_str),
            sessions: &self.sessions.listed,
            waiting: &self.waiting,
            grant: self.grant.as_ref(),
            problems: self.problems.iter().flatten().map(String::as_str).collect(),
            now: now(),
            clock: &self.clock,
            icons: Icons::of(self.settings.icons),
            home: &self.settings.home,
        }
    }

    /// Where the shown session started.
    fn start_dir(&self) -> Option<&Path> {
        self.shown
            .as_ref()
            .map(|(review, _)| review.cwd())
            .filter(|cwd| !cwd.is_empty())
            .map(Path::new)
    }

    /// The branch of the session's latest edit in its repository, else the one checked out there.
    fn read_branch(&mut self, kept: Option<BranchReview>) -> Result<BranchReview> {
        let (Some(dir), Some((_, summary))) = (self.start_dir(), &self.shown) else {
            bail!("no session to take the branch from");
        };
        let branch = match summary.branch.as_str() {
            "" => Branch::of(dir)?,
            name => Branch::named(name.into(), Project::of(dir)),
        };
        let kept = kept.filter(|kept| kept.branch == branch);
        let is_new = kept.is_none();
        let mut review =
            kept.unwrap_or_else(|| BranchReview::new(branch, Millis::MIN, &self.settings));
        self.branch_edition += u64::from(review.refresh(&self.store)? || is_new);
        Ok(review)
    }
}

/// How long it is until a deadline; with none, for ever.
pub fn until(deadline: Option<Millis>) -> Duration {
    deadline.map_or(Duration::MAX, |at| Duration::from_millis((at - now()).try_into().unwrap_or(0)))
}
