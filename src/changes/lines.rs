//! How many lines each changed file gained and lost, and which commits were made.

use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use similar::{DiffTag, TextDiff};

use super::{Changed, Snapshot, Stamp, git};
use crate::event::Change;
use crate::project::Project;

const LARGEST: u64 = 16 << 20;
/// After this long on one file, the count is that of a longer diff than need be.
const PATIENCE: Duration = Duration::from_millis(200);

impl Snapshot {
    /// Lines added and removed, for each file that is text and whose earlier content is known:
    /// from `earlier`, else from the commit that was checked out, if the file had its size there.
    pub fn line_counts(
        &self,
        files: &[Changed],
        earlier: &HashMap<PathBuf, Vec<u8>>,
    ) -> Vec<Option<(u32, u32)>> {
        let before = |file: &Changed| match file.change {
            Change::Create => Some(&[][..]),
            Change::Modify | Change::Delete => earlier.get(&file.path).map(Vec::as_slice),
        };
        let mut by_git = HashMap::default();
        for tree in &self.trees {
            let unknown = files.iter().filter(|file| before(file).is_none());
            let paths: Vec<&Path> =
                unknown.filter_map(|f| f.path.strip_prefix(&tree.root).ok()).collect();
            let project = Project::of_resolved(&tree.root);
            if !paths.is_empty() && project.git_dir.is_some() {
                let left = tree.mark.history(&project).and_then(|history| history.left);
                let commit = left.as_deref().unwrap_or("HEAD");
                let sizes = git::sizes(&project, commit, &paths);
                for (path, lines) in git::line_counts(&project, commit, &paths) {
                    by_git.insert(tree.root.join(&path), (sizes.get(&path).copied(), lines));
                }
            }
        }
        let count = |file: &Changed| match (before(file), file.change) {
            (None, _) => {
                let &(size, lines) = by_git.get(&file.path)?;
                (size == file.before.map(Stamp::size)).then_some(lines)
            }
            (Some(before), Change::Delete) => between(before, &[]),
            (Some(before), _) => between(
                before,
                &file.stamp.filter(|stamp| stamp.size() <= LARGEST)?.content(&file.path)?,
            ),
        };
        files.iter().map(count).collect()
    }

    /// The short id and subject of each commit that was made since.
    pub fn commits(&self) -> Vec<String> {
        let of_tree = |tree: &super::Tree| tree.mark.history(&Project::of_resolved(&tree.root));
        self.trees.iter().filter_map(of_tree).flat_map(git::History::subjects).collect()
    }
}

fn between(before: &[u8], after: &[u8]) -> Option<(u32, u32)> {
    if before.contains(&0) || after.contains(&0) {
        return None;
    }
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    let edits = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    Some(edits.fold((0, 0), |(added, removed), op| {
        (added + op.new_range().len() as u32, removed + op.old_range().len() as u32)
    }))
}
