//! Sums a session up for the header and the board.

use std::path::Path;

use super::scene::Summary;
use crate::event::bare_name;
use crate::project::Project;
use crate::render::cells::{file_name, one_line};
use crate::render::evidence::standing;
use crate::review::Review;
use crate::store::Store;

impl Summary {
    pub fn of(review: &Review, store: &Store) -> Self {
        let (timeline, cwd) = (&review.timeline, review.cwd());
        let project = Project::of(Path::new(cwd));
        let (first, last) = (timeline.entries().first(), timeline.entries().last());
        let host = first.map(|first| timeline[first.host].to_owned());
        let host = host.or_else(|| Some(store.state(&review.id)?.host?.name().to_owned()));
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
            skill: timeline.runs().last().map_or("", |run| bare_name(&timeline[run.name])).into(),
            tests: standing(&audit),
        }
    }
}
