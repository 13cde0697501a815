//! Finds the git folder, the worktrees and the branch by reading git's one-line files.
//!
//! `gix-discover` and `gix-ref` can do this too, but they check more and so slow every hook down.

use std::fs;
use std::path::{Path, PathBuf};

use super::Checkout;

/// The git folder of the worktree whose root is `dir`; `None` if `dir` has no `.git`.
pub fn git_dir_of(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    let is_file = fs::metadata(&dot_git).ok()?.is_file();
    let target = is_file.then(|| read_after(&dot_git, "gitdir:")).flatten();
    Some(target.map_or(dot_git, |target| dir.join(target)))
}

impl Checkout<'_> {
    /// The git folder that all worktrees of the repository share.
    pub fn common_dir(self) -> Option<PathBuf> {
        let git_dir = self.git_dir?;
        if git_dir == self.root.join(".git") {
            return Some(git_dir.to_owned());
        }
        let common = git_dir.join(read_after(&git_dir.join("commondir"), "").unwrap_or_default());
        Some(fs::canonicalize(&common).unwrap_or(common))
    }

    /// The repository's main worktree. For a bare repository, its own folder.
    pub fn main_worktree(self) -> Option<PathBuf> {
        let common = self.common_dir()?;
        Some(match common.parent() {
            Some(main) if common.ends_with(".git") => main.to_owned(),
            // A submodule keeps its git folder elsewhere, and is its own main worktree.
            _ if !self.git_dir?.join("commondir").exists() => self.root.to_owned(),
            _ => common,
        })
    }

    /// The roots of the worktrees that `git worktree add` made.
    pub fn linked_worktrees(self) -> impl Iterator<Item = PathBuf> {
        let entries = self.common_dir().and_then(|dir| fs::read_dir(dir.join("worktrees")).ok());
        entries.into_iter().flatten().flatten().filter_map(|entry| {
            let dot_git = read_after(&entry.path().join("gitdir"), "")?;
            Some(entry.path().join(dot_git).parent()?.to_owned())
        })
    }

    /// `None` on a detached HEAD, except during a rebase.
    pub fn branch(self) -> Option<String> {
        let git_dir = self.git_dir?;
        let branch = match read_after(&git_dir.join("HEAD"), "ref: refs/heads/") {
            // A reftable repository has this placeholder in HEAD, and only git can read the real one.
            Some(branch) if branch == ".invalid" => self.text(&["branch", "--show-current"]),
            branch => branch,
        };
        branch.or_else(|| read_after(&git_dir.join("rebase-merge/head-name"), "refs/heads/"))
    }

    /// Whether a merge, rebase or cherry-pick has stopped and waits to be continued.
    pub fn is_merging(self) -> bool {
        self.git_dir.is_some_and(|dir| dir.join("MERGE_MSG").exists())
    }
}

/// What follows `prefix` in a one-line file.
fn read_after(file: &Path, prefix: &str) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.strip_prefix(prefix)?.trim().to_owned())
}
