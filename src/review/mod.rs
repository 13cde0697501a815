//! A session's timeline together with the verdicts of its projects' rules, kept up to date.

pub mod branch;
pub mod rulebook;

use std::path::Path;

use anyhow::Result;

use crate::event::{Millis, SessionId};
use crate::project::Project;
use crate::render::Audit;
use crate::rules::{Verdicts, relative};
use crate::store::{Follower, Store};
use crate::timeline::Timeline;
use rulebook::Rulebook;

pub struct Review {
    pub id: SessionId,
    pub timeline: Timeline,
    pub verdicts: Verdicts,
    pub rulebook: Rulebook,
    /// Changes when verdicts on earlier edits may have.
    pub edition: u32,
    /// The starting directory by the session's state, for as long as it has no event.
    started_in: String,
    follower: Follower,
}

impl Review {
    /// Unjudged until [`refresh`](Self::refresh), which also reports a log that cannot be read.
    pub fn open(store: &Store, id: SessionId, idle: Millis) -> Self {
        let (follower, timeline) = store.catch_up(&id, idle);
        Review::of(id, follower, timeline)
    }

    fn of(id: SessionId, follower: Follower, timeline: Timeline) -> Self {
        let (verdicts, rulebook, started_in) = Default::default();
        Review { id, timeline, verdicts, rulebook, edition: 0, started_in, follower }
    }

    pub fn load(store: &Store, id: SessionId, idle: Millis) -> Result<Self> {
        let mut review = Review::open(store, id, idle);
        review.refresh(store)?;
        Ok(review)
    }

    /// Reads what was appended, and the rules again if they changed.
    pub fn refresh(&mut self, store: &Store) -> Result<()> {
        let read = self.follower.fold_into(&mut self.timeline);
        if self.timeline.cwd().is_empty() {
            self.started_in = store.state(&self.id).map(|state| state.cwd).unwrap_or_default();
        }
        if self.rulebook.is_stale() {
            (self.rulebook, self.verdicts) = Default::default();
            self.edition += 1;
        }
        if !self.cwd().is_empty() {
            self.judge();
        }
        read
    }

    fn judge(&mut self) {
        let home = Project::of(Path::new(self.cwd())).root;
        let Review { timeline, rulebook, verdicts, .. } = self;
        rulebook.at(&home);
        let home = home.to_string_lossy();
        let mut last: Option<(_, Option<Vec<_>>)> = None;
        verdicts.update(timeline, |edit| {
            let path = &timeline[edit.path];
            // Logs of the shell logger name no worktree and leave symlinks unresolved.
            let roots = [&timeline[edit.worktree], &home, timeline.cwd()];
            let found = roots.into_iter().find_map(|root| Some((root, relative(path, root)?)));
            let Some((root, path)) = found else { return Vec::new() };
            let place = (root, edit.repo);
            if last.as_ref().is_none_or(|(known, _)| *known != place) {
                // The rules of a worktree that has been removed are its repository's.
                let root = if Path::new(root).exists() { root } else { timeline.folder(edit.repo) };
                last = Some((place, rulebook.at(Path::new(root)).map(|found| found.rules.clone())));
            }
            let rules = last.iter().flat_map(|(_, rules)| rules).flatten();
            rules.filter(|rule| rule.covers(path)).cloned().collect()
        });
    }

    pub fn cwd(&self) -> &str {
        if self.timeline.cwd().is_empty() { &self.started_in } else { self.timeline.cwd() }
    }

    /// What the renderers take.
    pub fn audit(&self) -> Audit<'_> {
        Audit {
            id: &self.id,
            cwd: self.cwd(),
            timeline: &self.timeline,
            verdicts: &self.verdicts,
            rule_problems: self.rulebook.problems().collect(),
        }
    }
}
