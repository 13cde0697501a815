//! Tells the files that a command edited from those that git only moved, as a checkout does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::listing::Difference;
use super::path_digest;
use super::stamp::digest;
use crate::event::{Millis, now};
use crate::git::reflog::Entry;
use crate::git::{Checkout, has_conflict};

/// What a command's text shows it to do with git.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitUse {
    /// Puts files in place from elsewhere in the repository: `checkout`, `pull` and the like.
    pub moves: bool,
    pub stashes: bool,
    /// Puts edits in the index, or commits them.
    pub stages: bool,
}

/// The state of a repository before the command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    /// In seconds.
    taken: i64,
    reflog_end: Option<u64>,
    /// HEAD's commit, if there is no reflog to tell it later.
    head: Option<String>,
    stashes: Vec<String>,
    /// During a merge or rebase: whether each file that it touches has a conflict.
    merging: BTreeMap<u64, bool>,
    /// Whether it is a worktree other than its repository's main one.
    pub linked: bool,
}

/// How HEAD has moved since a [`Baseline`].
#[derive(Default)]
pub struct HeadMoves {
    /// The commit that it was on, if it has moved.
    pub left: Option<String>,
    /// The commits that were made, oldest first.
    commits: Vec<Entry>,
    /// Whether it also moved without making a commit, as in a checkout or a reset.
    pub jumped: bool,
}

impl Baseline {
    pub fn of(git: Checkout<'_>, usage: GitUse) -> Self {
        let stashes = if usage.stashes { git.stashes() } else { Vec::new() };
        let reflog_end = git.reflog_end();
        let head = (reflog_end.is_none() && usage.moves).then(|| git.head()).flatten();
        let files = git.is_merging().then(|| git.status(&[])).flatten().unwrap_or_default();
        let staged = files.into_iter().filter(|(_, state)| !b"? ".contains(&state[0]));
        let merging =
            staged.map(|(path, state)| (path_digest(&path), has_conflict(state))).collect();
        let linked = git.main_worktree().is_some_and(|main| main != git.root);
        Baseline { taken: now() / 1000, reflog_end, head, stashes, merging, linked }
    }

    /// `None` if that cannot be known.
    pub fn head_moves(&self, git: Checkout<'_>, usage: GitUse) -> Option<HeadMoves> {
        let Some(entries) = git.reflog_since(self.reflog_end.unwrap_or(0)) else {
            // Without a reflog, commits cannot be told from checkouts.
            let left = self.head.clone().filter(|head| git.head().as_ref() != Some(head));
            return (!usage.stages).then(|| HeadMoves {
                jumped: left.is_some(),
                left,
                commits: vec![],
            });
        };
        // An empty name is no commit, so git finds no files in it.
        let left = entries.first().map(|entry| entry.from.clone().unwrap_or_default());
        let (commits, others): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.is_commit(self.taken));
        Some(HeadMoves { left, commits, jumped: !others.is_empty() })
    }

    /// Each file in a stash that is new, with the commit that holds its stashed content.
    pub fn newly_stashed(&self, git: Checkout<'_>, usage: GitUse) -> Vec<(PathBuf, String)> {
        let (stashes, mut files) = (usage.stashes.then(|| git.stashes()), Vec::new());
        for stash in stashes.iter().flatten().rev().filter(|stash| !self.stashes.contains(stash)) {
            // A stash's parents are HEAD, the index and the untracked files. Unless the command
            // stages edits, whatever it added to the index was moved there by git.
            let base = format!("{stash}^{}", if usage.stages { 1 } else { 2 });
            let tracked = git.diff_names(&["diff-tree", "-r", &base, stash], &[]);
            files.extend(tracked.into_iter().flatten().map(|file| (file, stash.clone())));
            files.extend(git.stashed_untracked(stash).map(|file| (file, format!("{stash}^3"))));
        }
        files
    }

    /// Removes from `files` those that git moved, and those of `maybe_same` that git finds
    /// unchanged. `digest_of` gives a file's content before the command. If git fails, all stay.
    pub fn keep_edits(
        &self,
        git: Checkout<'_>,
        (usage, head): (GitUse, &HeadMoves),
        files: &mut Vec<Difference>,
        maybe_same: &HashSet<PathBuf>,
        digest_of: impl Fn(&Path) -> Option<u64>,
    ) -> Option<()> {
        let moved = usage.moves || head.jumped;
        let asked = |file: &&Difference| moved || maybe_same.contains(&file.path);
        let asked: Vec<&Path> = files.iter().filter(asked).map(|file| &*file.path).collect();
        if asked.is_empty() {
            return Some(());
        }
        let (status, mut committed) = (git.status(&asked)?, head.committed(git)?);
        if !moved {
            let is_edited = |path| status.contains_key(path) || committed.contains_key(path);
            let same: HashSet<_> = maybe_same.iter().filter(|path| !is_edited(*path)).collect();
            files.retain(|file| !same.contains(&file.path));
            return Some(());
        }
        // In `git commit -a && git checkout main`, the committed files were edited earlier.
        committed.retain(|path, commit| {
            digest_of(path).is_none_or(|was| git.content(commit, path).map(digest) != Some(was))
        });
        let in_left = |left: &String| git.diff_names(&["diff-tree", "-r", left, "HEAD"], &[]);
        let mut removed_by_git = head.left.as_ref().and_then(in_left).unwrap_or_default();
        let mut unstashed = HashSet::default();
        if usage.stashes {
            removed_by_git.extend(git.stashed_untracked("refs/stash"));
        }
        if let Some(stash) = self.stashes.first() {
            let differing = git.diff_names(&["diff", stash], &asked)?;
            let tracked = status.iter().filter(|(_, state)| **state != *b"??");
            unstashed.extend(tracked.map(|(path, _)| path.clone()));
            unstashed.retain(|path| !differing.contains(path));
            unstashed.extend(git.stashed_untracked(stash));
        }
        files.retain(|file| {
            match (status.get(&file.path), self.merging.get(&path_digest(&file.path))) {
                _ if committed.contains_key(&file.path) => true,
                // A conflict was resolved, and the merge may have gone on from there.
                (_, Some(true)) if usage.stages => true,
                (None, Some(_)) => false,
                (None, None) => file.after.is_none() && !removed_by_git.contains(&file.path),
                (Some(&state), had_conflict) if has_conflict(state) => had_conflict == Some(&true),
                (Some([_, b' ']), _) if !usage.stages => false,
                (Some(_), _) => !unstashed.contains(&file.path),
            }
        });
        Some(())
    }
}

impl HeadMoves {
    pub fn since(mut self, time: Millis) -> Self {
        self.commits.retain(|commit| Millis::from(commit.second) >= time / 1000 - 1);
        self
    }

    /// Each commit's short id and subject.
    pub fn subjects(self) -> impl Iterator<Item = String> {
        self.commits.into_iter().map(|Entry { to, message, .. }| {
            format!("{to:.7} {}", message.split_once(':').unwrap_or_default().1.trim())
        })
    }

    /// Whether the new commits begin with the repository's first.
    pub fn begins_repository(&self) -> bool {
        self.commits.first().is_some_and(Entry::is_initial)
    }

    /// Each path in the new commits, with the last commit that changed it.
    pub fn committed(&self, git: Checkout<'_>) -> Option<HashMap<PathBuf, String>> {
        let mut paths = HashMap::default();
        for commit @ Entry { from, to, .. } in &self.commits {
            let from = from.as_deref().filter(|_| !commit.is_initial()).unwrap_or("--root");
            let changed = git.diff_names(&["diff-tree", "-r", "--no-commit-id", from, to], &[])?;
            paths.extend(changed.into_iter().map(|path| (path, to.clone())));
        }
        Some(paths)
    }
}
