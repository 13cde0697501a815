//! A repository with all its worktrees, and where a logged path lies in them.

use std::path::Path;

use crate::event::Place;
use crate::hosts;
use crate::project::{Project, resolve};
use crate::render::cells::file_name;
use crate::text::relative;
use crate::timeline::{Sym, Timeline};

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

    /// Whether a session is of this repository, given its directory and its [`logged_repo`].
    pub fn holds(&self, cwd: &str, logged: Option<&str>) -> bool {
        logged == Some(&self.main) || self.locate(cwd, "", "").is_some()
    }

    /// [`locate`](Self::locate) for an event's file.
    pub fn locate_place<'t>(
        &self,
        timeline: &'t Timeline,
        place: &Place<Sym>,
    ) -> Option<(&'t str, &'t str)> {
        self.locate(
            &timeline[place.path],
            timeline.folder(place.worktree),
            timeline.folder(place.repo),
        )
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
        let folder = worktree_folders().find(|folder| below.starts_with(folder));
        if let Some((_, deeper)) = folder.and_then(|folder| below[folder.len()..].split_once('/'))
            && !Path::new(root(deeper)).exists()
        {
            below = deeper;
        }
        Some((root(below), below))
    }
}

/// Whether a session's directory or its repository has this name.
pub fn is_named(name: &str, cwd: &str, repo: impl FnOnce() -> String) -> bool {
    let named = |dir: &str| file_name(dir).eq_ignore_ascii_case(name);
    named(cwd) || named(&repo())
}

fn worktree_folders() -> impl Iterator<Item = &'static str> {
    hosts::listed_by_any(|host| host.worktree_folders).chain(WORKTREE_FOLDERS)
}

/// The repository of the session's directory, as an edit recorded it. This still works
/// after the worktree is removed.
pub fn logged_repo(timeline: &Timeline) -> Option<&str> {
    timeline.edits().find_map(|(_, _, edit)| {
        let worktree = timeline.folder(edit.place.worktree);
        let around = edit.place.repo.is_some() && Path::new(timeline.cwd()).starts_with(worktree);
        around.then(|| &timeline[edit.place.repo])
    })
}

/// The main worktree of the repository that a session started in; outside git, its directory.
pub fn repo_of(timeline: &Timeline) -> String {
    let cwd = timeline.cwd();
    if let Some(known) = logged_repo(timeline).or(cwd.is_empty().then_some("")) {
        return known.to_owned();
    }
    let project = Project::of_resolved(Path::new(cwd));
    // Of a repository that is not on this disk, only the path tells. A plain `worktrees` folder
    // does not, since people also keep one in their home.
    let hidden = worktree_folders().filter(|folder| folder.starts_with('.'));
    match hidden.filter_map(|folder| cwd.find(&format!("/{folder}"))).min() {
        Some(end) if !project.is_repository() && !Path::new(cwd).exists() => cwd[..end].to_owned(),
        _ => project.repo().to_string_lossy().into_owned(),
    }
}
