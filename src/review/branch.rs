//! Every session's edits on one branch of one repository.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Review;
use super::rulebook::Rulebook;
use crate::changes::Carried;
use crate::error::hinted;
use crate::event::{Edit, Millis, SessionId, What};
use crate::project::Project;
use crate::render::{Audit, files};
use crate::rules::relative;
use crate::settings::Settings;
use crate::store::{Follower, Store};
use crate::timeline::{Counts, Entry, Sym, Timeline};

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// The repository's main worktree.
    pub repo: String,
    pub name: String,
    /// The worktree that it is looked at from.
    pub project: Project,
}

impl Branch {
    pub fn named(name: String, project: Project) -> Self {
        Branch { repo: project.repo().to_string_lossy().into_owned(), name, project }
    }

    /// The branch that is checked out in `dir`.
    pub fn of(dir: &Path) -> Result<Self> {
        let project = Project::of(dir);
        match (project.branch(), &project.git_dir) {
            (Some(name), _) => Ok(Branch::named(name, project)),
            (None, Some(_)) => Err(hinted("HEAD is not on a branch", "check one out first")),
            (None, None) => Err(hinted(
                format!("{} is not in a git repository", dir.display()),
                "a branch review needs one",
            )),
        }
    }
}

/// The sessions that did something on a branch, each narrowed to that, kept up to date.
pub struct BranchReview {
    pub branch: Branch,
    /// Oldest first.
    pub sessions: Vec<Review>,
    pub counts: Counts,
    carried: Carried,
    since: Millis,
    settings: Settings,
    /// Each log's time and size when it was read.
    read: HashMap<SessionId, (Millis, u64)>,
}

impl BranchReview {
    /// Empty until [`refresh`](Self::refresh).
    pub fn new(branch: Branch, since: Millis, settings: &Settings) -> Self {
        BranchReview {
            carried: Carried::onto(&branch.name, &branch.project),
            branch,
            sessions: Vec::new(),
            counts: Counts::default(),
            since,
            settings: settings.clone(),
            read: HashMap::default(),
        }
    }

    /// Reads the logs that changed, or whose rules did, and returns whether any had.
    pub fn refresh(&mut self, store: &Store) -> Result<bool> {
        let dirs = [&self.branch.project.root, Path::new(&self.branch.repo)];
        let logs = store.logs_near(&dirs, |id| folders(store, id))?;
        for stale in self.sessions.iter().filter(|review| review.rulebook.is_stale()) {
            self.read.remove(&stale.id);
        }
        let logs = logs.iter().filter(|log| log.modified >= self.since);
        let now: HashMap<_, _> =
            logs.map(|log| (log.id.clone(), (log.modified, log.size))).collect();
        if now == self.read {
            return Ok(false);
        }
        let unchanged = |id: &SessionId| self.read.get(id) == now.get(id);
        let changed: Vec<&SessionId> = now.keys().filter(|id| !unchanged(id)).collect();
        let read = changed.into_par_iter().map(|id| self.review(store, id));
        let mut sessions: Vec<Review> =
            read.filter_map(Result::transpose).collect::<Result<_>>()?;
        sessions.extend(
            self.sessions
                .drain(..)
                .filter(|review| now.contains_key(&review.id) && unchanged(&review.id)),
        );
        sessions.sort_by_cached_key(|review| (now[&review.id].0, review.id.clone()));
        (self.sessions, self.read) = (sessions, now);
        self.counts = files::total(&self.audits());
        Ok(true)
    }

    /// The session narrowed to the branch; `None` if it did nothing there since then.
    fn review(&self, store: &Store, id: &SessionId) -> Result<Option<Review>> {
        let (follower, timeline) =
            (Follower::new(store.log_path(id)), Timeline::new(self.settings.idle));
        let mut review = Review::of(id.clone(), follower, timeline, &self.settings);
        review.follower.fold_into(&mut review.timeline)?;
        let timeline = &review.timeline;
        let wanted = timeline.items().filter(|(_, entry)| {
            entry.at >= self.since
                && (self.was_on_it(timeline, entry) || self.came_along(timeline, entry))
        });
        let mut keep: HashSet<u32> = wanted.map(|(index, _)| index).collect();
        if keep.is_empty() && !self.may_have_lost_edits(store, &mut review) {
            return Ok(None);
        }
        let on_branch = with_what_follows(&review.timeline, &keep);
        let stops = review.timeline.items().filter(|(index, entry)| {
            on_branch[*index as usize] && matches!(entry.what, What::Stop(_))
        });
        keep.extend(stops.map(|(index, _)| index));
        review.rulebook = Rulebook::of_session(store, id);
        review.judge();
        review.timeline.narrow(&keep);
        review.verdicts.recount(&review.timeline, on_branch);
        Ok(Some(review))
    }

    /// Whether the log has damaged lines that may have been edits on the branch.
    fn may_have_lost_edits(&self, store: &Store, review: &mut Review) -> bool {
        if review.timeline.damaged == 0 {
            return false;
        }
        review.started_in = store.state(&review.id).map(|state| state.cwd).unwrap_or_default();
        let timeline = &review.timeline;
        let mut branches =
            timeline.entries().iter().filter(|entry| entry.branch.is_some()).peekable();
        !review.cwd().is_empty()
            && Project::of(Path::new(review.cwd())).repo() == Path::new(&self.branch.repo)
            && (branches.peek().is_none()
                || branches.any(|entry| timeline[entry.branch] == self.branch.name))
    }

    fn was_on_it(&self, timeline: &Timeline, entry: &Entry) -> bool {
        let in_worktree = |&Edit { place, .. }: &Edit<Sym>| {
            relative(&timeline[place.path], timeline.folder(place.worktree)).is_some()
        };
        let place = entry.what.place().filter(|_| entry.edit().is_none_or(in_worktree));
        let name = &timeline[entry.branch];
        (name == self.branch.name || self.carried.was_named(name, entry.at))
            && place.is_some_and(|place| timeline.folder(place.repo) == self.branch.repo)
    }

    fn came_along(&self, timeline: &Timeline, entry: &Entry) -> bool {
        /// A command's edits are logged when it ends, which may be after it has committed them.
        const LATE: Millis = 60_000;
        entry.edit().is_some_and(|edit| {
            let earliest = if edit.is_inferred() { entry.at - LATE } else { entry.at };
            self.carried.holds(Path::new(&timeline[edit.place.path]), earliest..=entry.at)
        })
    }

    pub fn audits(&self) -> Vec<Audit<'_>> {
        self.sessions.iter().map(Review::audit).collect()
    }
}

/// For each entry, whether it is one of `kept`. An entry that names no place, such as a stop, goes
/// with the last one before it that does.
fn with_what_follows(timeline: &Timeline, kept: &HashSet<u32>) -> Vec<bool> {
    let entries = (0..).zip(timeline.entries()).scan(false, |is_kept, (index, entry)| {
        if entry.run.is_some() && entry.what.place().is_some() {
            *is_kept = kept.contains(&index);
        }
        Some(*is_kept)
    });
    entries.collect()
}

/// The folders by which the index finds a session for a branch review. They must cover whatever
/// `was_on_it` and `came_along` can accept: each event's repository, and a folder above each file.
fn folders(store: &Store, id: &SessionId) -> Vec<String> {
    // A log that does not say where it belongs is read for every project, and reports its damage.
    let timeline = store.timeline(id, 0).ok().filter(|timeline| !timeline.cwd().is_empty());
    let Some(timeline) = timeline else { return vec!["/".into()] };
    let mut folders = HashSet::from_iter([timeline.cwd()]);
    for place in timeline.entries().iter().filter_map(|entry| entry.what.place()) {
        let (path, worktree) = (&timeline[place.path], timeline.folder(place.worktree));
        let above = if Path::new(path).starts_with(worktree) { worktree } else { path };
        folders.extend([timeline.folder(place.repo), above]);
    }
    folders.into_iter().map(str::to_owned).collect()
}
