//! How many lines each changed file gained and lost, and which commits were made.

use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use similar::{DiffTag, TextDiff};

use super::git_moves::HeadMoves;
use super::{Changed, Snapshot, Stamp};
use crate::event::Change;
use crate::project::Project;

const LARGEST: u64 = 16 << 20;
/// After this long on one file, the diff is approximate and the counts may be too high.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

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
                let left = tree
                    .baseline
                    .head_moves(project.git(), self.scope.git)
                    .and_then(|head| head.left);
                let commit = left.as_deref().unwrap_or("HEAD");
                let sizes = project.git().sizes(commit, &paths);
                for (path, lines) in project.git().line_counts(commit, &paths) {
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
        let of_tree = |tree: &super::Tree| {
            tree.baseline.head_moves(Project::of_resolved(&tree.root).git(), self.scope.git)
        };
        self.trees.iter().filter_map(of_tree).flat_map(HeadMoves::subjects).collect()
    }
}

fn between(before: &[u8], after: &[u8]) -> Option<(u32, u32)> {
    if before.contains(&0) || after.contains(&0) {
        return None;
    }
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before, after);
    let edits = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    Some(edits.fold((0, 0), |(added, removed), op| {
        (added + op.new_range().len() as u32, removed + op.old_range().len() as u32)
    }))
}
