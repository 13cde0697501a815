//! Which edits came onto a branch from elsewhere: before `git checkout -b`, or under its old name.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::git::{ask, path, records, status};
use crate::event::Millis;
use crate::project::Project;

const MOST_ENTRIES: &str = "--max-count=1000";
/// Enough for a stash that goes by way of the trunk. An edit from further back was thrown away.
const MOST_CHECKOUTS: usize = 2;

/// What a worktree's reflog tells of the way onto one branch. Its times are ends of seconds.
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
    /// Where git cannot tell, nothing was carried.
    pub fn onto(branch: &str, project: &Project) -> Self {
        let (mut carried, mut on) = (Carried::default(), project.branch().unwrap_or_default());
        if on == branch {
            // What is uncommitted is as good as committed here.
            let files = status(project, &[]).unwrap_or_default().into_keys();
            carried
                .commits
                .extend(files.map(|f| (project.root.join(f), vec![(Millis::MAX, true)])));
        }
        let listing = ["-z", "--name-only", "--no-renames", "--no-show-signature"];
        let log = ["log", "-g", MOST_ENTRIES, "--date=unix", "--format=%x01%gd %gs"];
        let log = ask(project, &[log.as_slice(), &listing].concat(), &[]).unwrap_or_default();
        let (mut name, mut commit) = (branch.to_owned(), None);
        for record in records(&log) {
            let Some((at, what)) = entry(record) else {
                let file = project.root.join(path(record.trim_ascii_start()));
                carried.commits.entry(file).or_default().extend(commit);
                continue;
            };
            carried.known_from = at - 999;
            commit = what.starts_with("commit").then_some((at, on == name));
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

/// The time and subject of a reflog entry; `None` for one of its files.
fn entry(record: &[u8]) -> Option<(Millis, String)> {
    let text = String::from_utf8_lossy(record.strip_prefix(b"\x01HEAD@{")?);
    let (second, subject) = text.split_once("} ")?;
    Some((Millis::from(second.parse::<u32>().ok()?) * 1000 + 999, subject.to_owned()))
}
