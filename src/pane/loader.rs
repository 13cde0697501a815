//! Reads what the pane shows: which session, its log, its rules and grant, and the others.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use foldhash::HashMap;

use super::diff;
use super::earlier::earlier;
use super::scene::{Scene, Summary, Waiting};
use super::state::{Overlay, State, View};
use crate::commits::branch::{Branch, BranchReview};
use crate::event::{Millis, SessionId, now};
use crate::guard::{self, GrantStatus};
use crate::project::Project;
use crate::render::cells::{file_name, one_line};
use crate::render::clock::Clock;
use crate::render::diff::Diff;
use crate::render::icons::Icons;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::catalog::Catalog;
use crate::store::focus::Focus;
use crate::store::watch::Changed;
use crate::store::{Log, Store};
use crate::{hosts, mux};

/// How many sessions stay loaded, so that switching back to one reads nothing.
const REVIEWS_KEPT: usize = 8;
/// How many sessions that have ended the picker offers.
pub const RECENT: usize = 30;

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
    sessions: Vec<Summary>,
    /// The picker's summaries, each with the log that it was made from.
    summaries: HashMap<SessionId, (Option<Log>, Summary)>,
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
            sessions: Vec::new(),
            summaries: HashMap::default(),
            waiting: Waiting::default(),
            located: None,
            grant: None,
            problems: Default::default(),
        }
    }

    pub fn note_change(&mut self, changed: &Changed) {
        if let Changed::Log(id) = changed {
            // The writer may be another program, which does not tell the index.
            self.store.mark_changed(id);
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
        self.problems[0] = failure.or_else(|| self.store.trouble());
        let chosen = chosen.unwrap_or_default();
        if self.shown.as_ref().map(|(review, _)| &review.id) != chosen.as_ref() {
            self.earlier.extend(self.shown.take().map(|(review, _)| review));
            self.shown = chosen.map(|id| {
                let kept = self.earlier.iter().position(|review| review.id == id);
                let review = kept.map(|index| self.earlier.remove(index));
                let review =
                    review.unwrap_or_else(|| Review::open(&self.store, id, &self.settings));
                let summary = self.summarise(&review);
                (review, summary)
            });
            self.earlier.drain(..self.earlier.len().saturating_sub(REVIEWS_KEPT));
            self.branch = None;
            self.before = self.shown.as_ref().and_then(|(review, _)| {
                let id = earlier(&self.store, &review.id, &review.timeline)?;
                Some(self.summarise(&Review::load(&self.store, id, &self.settings).ok()?))
            });
        }
        self.read_new_events();
        self.grant = self.start_dir().and_then(|dir| guard::grant_status(dir, &self.settings));
        let kept = self.branch.take().and_then(Result::ok);
        if state.view == View::Branch {
            self.branch = Some(self.read_branch(kept).map_err(|error| format!("{error:#}")));
        }
        if matches!(state.overlay, Some(Overlay::Picker(_))) {
            self.list_sessions();
        }
    }

    /// Reads only the new events of the shown session, which is the quickest way to draw them.
    pub fn read_new_events(&mut self) {
        self.problems[1] = None;
        if let Some((mut review, _)) = self.shown.take() {
            self.problems[1] = review.refresh(&self.store).err().map(|error| format!("{error:#}"));
            let summary = self.summarise(&review);
            self.shown = Some((review, summary));
        }
        let source =
            self.shown.as_ref().map(|(r, _)| (r.id.clone(), r.timeline.generation(), r.edition));
        if source != self.source.0 {
            self.source = (source, self.source.1 + 1);
        }
    }

    /// Reads the diffs of the shown session's edits with these serials, unless it has them.
    pub fn read_preview(&mut self, serials: Vec<u32>) {
        if serials != self.preview.0 {
            let session = self.shown.as_ref().filter(|_| !serials.is_empty());
            let diffs = session.map_or(Ok(Vec::new()), |(review, _)| {
                diff::of_edits(&review.id, |serial| serials.contains(&serial), &self.settings)
            });
            self.preview = (serials, diffs.map_err(|error| format!("{error:#}")));
        }
    }

    /// The files besides the store that what is shown depends on.
    pub fn files(&self) -> Vec<PathBuf> {
        let rules =
            self.shown.iter().flat_map(|(review, _)| review.rulebook.files().map(|(file, _)| file));
        rules.chain(self.start_dir().map(|dir| guard::grant_file(dir, &self.settings))).collect()
    }

    /// When the picture next changes with no event: at the end of a grant.
    pub fn deadline(&self) -> Option<Millis> {
        let Some(GrantStatus::Granted { ends: Some(ends), .. }) = self.grant else { return None };
        (ends >= now()).then_some(ends + 1)
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene {
            session: self.shown.as_ref().map(|(review, summary)| (review.audit(), summary)),
            edition: self.source.1,
            branch: self.branch.as_ref().map(|branch| match branch {
                Ok(review) => Ok((review.audits(), review.counts)),
                Err(problem) => Err(problem.as_str()),
            }),
            earlier: self.before.as_ref(),
            preview: self.preview.1.as_deref().map_err(String::as_str),
            sessions: &self.sessions,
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
        self.source.1 += u64::from(review.refresh(&self.store)? || is_new);
        Ok(review)
    }

    fn list_sessions(&mut self) {
        let live: Vec<SessionId> =
            self.store.live(self.settings.idle).into_iter().map(|live| live.id).collect();
        let logs = self.store.newest_logs(RECENT + live.len()).unwrap_or_default();
        let logs = logs.iter().map(|log| &log.id);
        let ended: Vec<SessionId> =
            logs.filter(|id| !live.contains(id)).take(RECENT).cloned().collect();
        let mut known = std::mem::take(&mut self.summaries);
        self.sessions.clear();
        for id in live.iter().chain(&ended) {
            let log = self.store.log(id);
            let summary = match (known.remove(id), &self.shown) {
                (_, Some((_, shown))) if shown.id == *id => shown.clone(),
                (Some((then, summary)), _) if then == log => summary,
                _ => {
                    let mut review = Review::open(&self.store, id.clone(), &self.settings);
                    // A log that cannot be read is listed empty, and says why when it is picked.
                    let _ = review.refresh(&self.store);
                    self.summarise(&review)
                }
            };
            self.sessions.push(Summary { live: live.contains(id), ..summary.clone() });
            self.summaries.insert(id.clone(), (log, summary));
        }
    }

    fn summarise(&self, review: &Review) -> Summary {
        let (timeline, cwd) = (&review.timeline, review.cwd());
        let project = Project::of(Path::new(cwd));
        let (first, last) = (timeline.entries().first(), timeline.entries().last());
        let host = first.map(|first| timeline[first.host].to_owned());
        let host = host.or_else(|| Some(self.store.state(&review.id)?.host?.name().to_owned()));
        let repo = project.repo();
        let mut recent = timeline.entries().iter().rev().take(100).filter(|entry| {
            entry.branch.is_some()
                && entry.edit().is_none_or(|edit| {
                    Path::new(timeline.folder(edit.place.repo)) == repo
                        || !edit.place.repo.is_some()
                })
        });
        let branch = match recent.next() {
            Some(entry) => timeline[entry.branch].to_owned(),
            None if last.is_none() && !cwd.is_empty() => project.branch().unwrap_or_default(),
            None => String::new(),
        };
        let audit = review.audit();
        Summary {
            id: review.id.clone(),
            host: host.unwrap_or_default(),
            project: file_name(&repo.to_string_lossy()).to_owned(),
            branch,
            title: one_line(if timeline.has_turns() { timeline.title() } else { "" }),
            counts: audit.for_title(audit.counts()),
            active: last.map(|last| last.at),
            live: false,
        }
    }
}

/// How long it is until a deadline; with none, for ever.
pub fn until(deadline: Option<Millis>) -> Duration {
    deadline.map_or(Duration::MAX, |at| Duration::from_millis((at - now()).try_into().unwrap_or(0)))
}
