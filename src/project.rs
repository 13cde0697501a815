//! A directory's project, repository and branch, and paths with their symlinks resolved.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::git::{Checkout, git_dir_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The nearest ancestor that holds `.git` or `.jj`, else the directory itself.
    pub root: PathBuf,
    /// This worktree's own git folder; `None` outside git.
    pub git_dir: Option<PathBuf>,
    is_repository: bool,
}

impl Project {
    pub fn of(dir: &Path) -> Self {
        Self::of_resolved(&resolve(dir))
    }

    /// For a directory whose symlinks are already resolved.
    pub fn of_resolved(dir: &Path) -> Self {
        for root in dir.ancestors() {
            let git_dir = git_dir_of(root);
            if (git_dir.is_some() || root.join(".jj").is_dir()) && !is_shared(root) {
                return Project { root: root.to_owned(), git_dir, is_repository: true };
            }
        }
        Project::unmanaged(dir)
    }

    /// A directory that is in no repository.
    pub fn unmanaged(dir: &Path) -> Self {
        Project { root: dir.to_owned(), git_dir: None, is_repository: false }
    }

    /// Whether git or jj manages it. If not, its root is merely the directory that was asked about.
    pub fn is_repository(&self) -> bool {
        self.is_repository
    }

    pub fn git(&self) -> Checkout<'_> {
        Checkout { root: &self.root, git_dir: self.git_dir.as_deref() }
    }

    /// The repository's main worktree; outside git, the root.
    pub fn repo(&self) -> PathBuf {
        self.git().main_worktree().unwrap_or_else(|| self.root.clone())
    }

    pub fn branch(&self) -> Option<String> {
        self.git().branch()
    }
}

/// Whether anyone may create files here, as in `/tmp`. A `.git` in such a folder is not a project:
/// sandboxes leave empty ones behind.
fn is_shared(dir: &Path) -> bool {
    const STICKY_AND_OPEN: u32 = 0o1002;
    fs::metadata(dir).is_ok_and(|dir| dir.mode() & STICKY_AND_OPEN == STICKY_AND_OPEN)
}

/// An absolute path with symlinks resolved as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    for existing in path.ancestors() {
        let Ok(mut resolved) = fs::canonicalize(existing) else { continue };
        for part in path.strip_prefix(existing).unwrap_or(path).components() {
            match part {
                Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
        }
        return resolved;
    }
    path.to_owned()
}

/// A file's path with the symlinks in its folders resolved, and its own name kept.
pub fn resolve_file(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolve(folder).join(name),
        _ => resolve(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_git_folder_in_a_shared_temporary_folder_makes_no_project() {
        use std::os::unix::fs::PermissionsExt;
        let scratch = tempfile::tempdir().unwrap();
        let temp = resolve(scratch.path());
        fs::create_dir(temp.join(".git")).unwrap();
        assert_eq!(Project::of(&temp.join("work")).root, temp);
        fs::set_permissions(&temp, fs::Permissions::from_mode(0o1777)).unwrap();
        assert_eq!(Project::of(&temp.join("work")).root, temp.join("work"));
    }

    #[test]
    fn a_worktree_is_its_own_project_in_the_main_repository() {
        let scratch = tempfile::tempdir().unwrap();
        let main = resolve(scratch.path());
        let git = |args: &str| {
            let mut git = std::process::Command::new("git");
            git.current_dir(&main).env("GIT_CONFIG_GLOBAL", "/dev/null").args(args.split(' '));
            assert!(git.output().unwrap().status.success(), "{args}");
        };
        git("init -b trunk");
        git("-c user.name=t -c user.email=t@example.com commit --allow-empty -m first");
        git("worktree add trees/auth -b feature/auth");

        let linked = Project::of(&main.join("trees/auth/not/yet/made"));
        assert_eq!(linked.root, main.join("trees/auth"));
        assert_eq!(linked.repo(), main);
        assert_eq!(linked.branch().as_deref(), Some("feature/auth"));
        assert_eq!(Project::of(&main.join("trees")).branch().as_deref(), Some("trunk"));
    }
}
