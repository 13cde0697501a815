//! A repository with all its worktrees, and where a logged path lies in them.

use std::path::Path;

use crate::hosts;
use crate::project::{Project, resolve};
use crate::rules::relative;

/// Where skills make worktrees; hosts add folders of their own. A path below one of these was in
/// a worktree, even if that has been removed since.
const WORKTREE_FOLDERS: [&str; 2] = [".worktrees/", "worktrees/"];

#[derive(Clone, Debug)]
pub struct Repository {
    /// The main worktree; outside git, the folder itself.
    pub main: String,
    /// The worktrees that git knows of, innermost first.
    roots: Vec<String>,
}

impl Repository {
    pub fn of(project: &Project) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let main = text(&project.repo());
        let linked = project.git().linked_worktrees().map(|root| text(&resolve(&root)));
        let mut roots: Vec<String> = linked.chain([main.clone(), text(&project.root)]).collect();
        roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
        Repository { main, roots }
    }

    /// The worktree that `path` is or was in, and its place there.
    /// `worktree` and `repo` are what the log says of it.
    pub fn locate<'p>(
        &self,
        path: &'p str,
        worktree: &str,
        repo: &str,
    ) -> Option<(&'p str, &'p str)> {
        let logged = (repo == self.main).then_some(worktree);
        let inside = |root: &str| if root == path { Some("") } else { relative(path, root) };
        let roots = self.roots.iter().map(String::as_str).chain(logged);
        let mut below = roots.filter_map(inside).min_by_key(|below| below.len())?;
        let root = |below: &str| path[..path.len() - below.len()].trim_end_matches('/');
        let mut folders =
            hosts::listed_by_any(|host| host.worktree_folders).chain(WORKTREE_FOLDERS);
        let folder = folders.find(|folder| below.starts_with(folder));
        if let Some((_, deeper)) = folder.and_then(|folder| below[folder.len()..].split_once('/'))
            && !Path::new(root(deeper)).exists()
        {
            below = deeper;
        }
        Some((root(below), below))
    }
}
