//! Every session's edits on one branch of one repository.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::Review;
use crate::error::hinted;
use crate::event::Millis;
use crate::project::Project;
use crate::rules::relative;
use crate::store::Store;
use crate::timeline::{Entry, Timeline, What};

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// The repository's main worktree.
    pub repo: String,
    pub name: String,
}

impl Branch {
    /// The branch that is checked out in `dir`.
    pub fn of(dir: &Path) -> Result<Self> {
        let project = Project::of(dir);
        let repo = project.repo().to_string_lossy().into_owned();
        match (project.branch(), project.git_dir) {
            (Some(name), _) => Ok(Branch { repo, name }),
            (None, Some(_)) => Err(hinted("HEAD is not on a branch", "check one out first")),
            (None, None) => Err(hinted(
                format!("{} is not in a git repository", dir.display()),
                "a branch review needs one",
            )),
        }
    }

    /// The sessions that did something on the branch since then, narrowed to that, oldest first.
    pub fn reviews(&self, store: &Store, since: Millis, idle: Millis) -> Result<Vec<Review>> {
        let mut logs = store.logs()?;
        logs.retain(|log| log.modified >= since);
        let narrowed = logs.into_par_iter().rev().map(|log| {
            let mut review = Review::new(store, log.id, idle);
            review.follower.fold_into(&mut review.timeline)?;
            let timeline = &review.timeline;
            let wanted = timeline.items().filter(|(_, e)| e.at >= since && self.holds(timeline, e));
            let keep: HashSet<u32> = wanted.map(|(index, _)| index).collect();
            if keep.is_empty() {
                return Ok(None);
            }
            review.judge();
            review.timeline.narrow(&keep);
            review.verdicts.recount(&review.timeline);
            Ok(Some(review))
        });
        narrowed.filter_map(Result::transpose).collect()
    }

    fn holds(&self, timeline: &Timeline, entry: &Entry) -> bool {
        let repo = match &entry.what {
            What::Edit(edit) => {
                let inside = relative(&timeline[edit.path], timeline.folder(edit.worktree));
                inside.map(|_| edit.repo)
            }
            What::Note(note) => Some(note.repo),
            What::Skill(_) => None,
        };
        timeline[entry.branch] == self.name && repo.is_some_and(|r| timeline.folder(r) == self.repo)
    }
}
