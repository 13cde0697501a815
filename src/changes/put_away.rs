//! Finds the edits that a command made and then took out of the working tree again.
//!
//! After `sed -i … a.rs && git stash`, the file is as it was, and only the stash shows the edit.
//! The same goes for an edit that is committed on a branch which the command then leaves.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::git_moves::HeadMoves;
use super::stamp::{Stamp, digest};
use super::{Changed, Snapshot, Tree, path_digest};
use crate::event::Change;
use crate::git::Checkout;

impl Snapshot {
    /// `touched` has the earlier stamp of each file that was written or removed since, even if it
    /// has its old content again. Files for which `skip` holds are not looked at.
    pub(super) fn put_away(
        &self,
        (tree, git): (&Tree, Checkout<'_>),
        head: &HeadMoves,
        touched: &HashMap<PathBuf, Option<Stamp>>,
        skip: impl Fn(&Path) -> bool,
    ) -> Vec<Changed> {
        let mut stored = head.jumped.then(|| head.committed(git)).flatten().unwrap_or_default();
        stored.extend(tree.baseline.newly_stashed(git, self.scope.git));
        let edit = |(file, commit): (PathBuf, String)| {
            let path = tree.root.join(&file);
            let stamp = Stamp::at(&path);
            let before = match touched.get(&file) {
                Some(&before) => before,
                None if stamp.is_none() => None,
                None => return None,
            };
            let change = match (before, git.content(&commit, &file)) {
                (None, None) => return None,
                (Some(_), None) => Change::Delete,
                // It may be a file that exists only on the other branch.
                (None, Some(_)) if git.content(&format!("{commit}^"), &file).is_none() => {
                    Change::Create
                }
                (Some(before), Some(bytes)) if before.size() == bytes.len() as u64 => {
                    // A file with no digest was clean, so git has put its old content back.
                    let restored = || stamp.filter(|now| now.resembles(before))?.content(&path);
                    let was = self.digests.get(&path_digest(&path)).copied();
                    (was.or_else(|| restored().map(digest))? != digest(bytes))
                        .then_some(Change::Modify)?
                }
                (_, Some(_)) => Change::Modify,
            };
            Some(Changed { path, change, stamp, before, may_be_same: false, new_folders: 0 })
        };
        stored.into_iter().filter(|(file, _)| !skip(file)).filter_map(edit).collect()
    }
}
