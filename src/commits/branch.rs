//! The sessions behind a branch's commits and uncommitted changes, each narrowed to those.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;

use super::{Report, Selection, sessions};
use crate::error::hinted;
use crate::event::{Millis, What};
use crate::project::Project;
use crate::render::{Audit, files};
use crate::review::Review;
use crate::rules::FILE_NAME;
use crate::settings::Settings;
use crate::store::files::{FileStamp, stamp};
use crate::store::{Log, Store};
use crate::timeline::{Counts, Timeline};

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// The repository's main worktree.
    pub repo: String,
    pub name: String,
    /// The worktree that has it checked out, or else the one that it is looked at from.
    pub project: Project,
}

impl Branch {
    pub fn named(name: String, project: Project) -> Self {
        let others = project.git().linked_worktrees().chain([project.repo()]);
        let mut all = [project.clone()].into_iter().chain(others.map(|root| Project::of(&root)));
        let project = all.find(|it| it.branch().as_ref() == Some(&name)).unwrap_or(project.clone());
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

/// A branch's check, kept up to date.
pub struct BranchReview {
    pub branch: Branch,
    pub report: Report,
    pub counts: Counts,
    since: Millis,
    settings: Settings,
    /// The logs, and the stamps of git's index and the rules file, when the check was made.
    read: Option<(Vec<Log>, [FileStamp; 2])>,
}

impl BranchReview {
    /// Empty until [`refresh`](Self::refresh).
    pub fn new(branch: Branch, since: Millis, settings: &Settings) -> Self {
        let (report, counts, settings) = (Report::default(), Counts::default(), settings.clone());
        BranchReview { branch, report, counts, since, settings, read: None }
    }

    /// Checks the branch again if a log, git's index or the rules changed, and returns whether so.
    pub fn refresh(&mut self, store: &Store) -> Result<bool> {
        let Branch { name, project, .. } = &self.branch;
        let index = project.git_dir.clone().unwrap_or_default().join("index");
        let stamps = [index, project.root.join(FILE_NAME)].map(|file| stamp(&file));
        let now = Some((sessions::logs(project, store)?, stamps));
        if now == self.read {
            return Ok(false);
        }
        let selection = Selection::Branch { name: name.clone(), since: self.since };
        self.report = super::check(project, &selection, store, &self.settings)?;
        let Report { commits, sessions, notes_since, .. } = &mut self.report;
        for (session, review) in sessions.iter_mut().enumerate() {
            let edits = commits.iter().flat_map(|it| &it.edits).filter(|it| it.0 == session);
            let notes = notes(&review.timeline, project, name, *notes_since);
            let keep = edits.map(|it| it.1).chain(notes).collect();
            review.rulebook.home(&project.root.to_string_lossy());
            narrow(review, keep);
        }
        (self.counts, self.read) = (files::total(&self.audits()), now);
        Ok(true)
    }

    pub fn audits(&self) -> Vec<Audit<'_>> {
        self.report.sessions.iter().map(Review::audit).collect()
    }
}

/// What else a session did on the branch since then, such as commands and refused calls.
pub(super) fn notes(
    timeline: &Timeline,
    project: &Project,
    branch: &str,
    since: Millis,
) -> impl Iterator<Item = u32> {
    let repo = project.repo();
    let wanted = timeline.items().filter(move |(_, entry)| {
        entry.at >= since
            && entry.edit().is_none()
            && timeline[entry.branch] == *branch
            && entry
                .what
                .place()
                .is_some_and(|place| Path::new(timeline.folder(place.repo)) == repo)
    });
    wanted.map(|(index, _)| index)
}

/// Leaves only these entries, and the stops that follow them.
fn narrow(review: &mut Review, mut keep: HashSet<u32>) {
    let on_branch = with_what_follows(&review.timeline, &keep);
    let stops = review
        .timeline
        .items()
        .filter(|(index, entry)| on_branch[*index as usize] && matches!(entry.what, What::Stop(_)));
    keep.extend(stops.map(|(index, _)| index));
    review.timeline.narrow(&keep);
    review.verdicts.recount(&review.timeline, on_branch);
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
