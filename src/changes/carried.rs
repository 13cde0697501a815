//! Which edits came onto a branch from elsewhere: before `git checkout -b`, or under its old name.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::event::Millis;
use crate::git::reflog::Entry;
use crate::project::Project;

/// An edit may be stashed and taken to `main` and then to a new branch, which is two checkouts.
/// After more than that, we assume that it was discarded.
const MOST_CHECKOUTS: usize = 2;

/// The history of one branch, from a worktree's reflog. That has whole seconds, so each time here
/// is the last millisecond of its second.
#[derive(Debug, Default)]
pub struct Carried {
    /// The branch's earlier names, and until when it had each.
    names: Vec<(String, Millis)>,
    /// Each commit of a file, newest first, and whether that was on the branch.
    commits: HashMap<PathBuf, Vec<(Millis, bool)>>,
    checkouts: Vec<Millis>,
    /// The start of the oldest entry.
    known_from: Millis,
}

impl Carried {
    /// Empty if git has no reflog.
    pub fn onto(branch: &str, project: &Project) -> Self {
        let (mut carried, mut on) = (Carried::default(), project.branch().unwrap_or_default());
        if on == branch {
            // Uncommitted changes belong to the branch that is checked out.
            let files = project.git().status(&[]).unwrap_or_default().into_keys();
            carried
                .commits
                .extend(files.map(|f| (project.root.join(f), vec![(Millis::MAX, true)])));
        }
        let mut name = branch.to_owned();
        for Entry { second, message: what, files, .. } in project.git().reflog_with_files() {
            carried.known_from = Millis::from(second) * 1000;
            let at = carried.known_from + 999;
            for file in files.into_iter().filter(|_| what.starts_with("commit")) {
                carried.commits.entry(project.root.join(file)).or_default().push((at, on == name));
            }
            let between = |start, middle| what.strip_prefix(start)?.split_once(middle);
            if let Some((from, _)) = between("checkout: moving from ", " to ") {
                carried.checkouts.push(at);
                from.clone_into(&mut on);
            } else if let Some((from, to)) =
                between("Branch: renamed refs/heads/", " to refs/heads/")
            {
                if to == name {
                    from.clone_into(&mut name);
                    carried.names.push((name.clone(), at));
                }
                from.clone_into(&mut on);
            }
        }
        carried
    }

    /// Whether the branch was called `name` at that time.
    pub fn was_named(&self, name: &str, at: Millis) -> bool {
        self.names.iter().any(|(former, until)| former == name && at <= *until)
    }

    /// Whether a file that was edited at some time in that span was next committed on the branch.
    pub fn holds(&self, file: &Path, edited: RangeInclusive<Millis>) -> bool {
        let (earliest, at) = edited.into_inner();
        let next = self.commits.get(file).and_then(|all| all.iter().rfind(|c| c.0 >= earliest));
        next.is_some_and(|&(time, is_ours)| {
            let checkouts = self.checkouts.iter().filter(|checkout| (at..=time).contains(checkout));
            is_ours && at >= self.known_from && checkouts.count() <= MOST_CHECKOUTS
        })
    }
}
