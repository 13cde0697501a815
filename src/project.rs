//! A directory's project, repository and branch.
//!
//! The hook asks on every edit, so this reads git's three pointer files and starts no process.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The nearest ancestor that holds `.git`, else the directory itself.
    pub root: PathBuf,
    /// This worktree's own git folder; `None` outside git.
    pub git_dir: Option<PathBuf>,
}

impl Project {
    pub fn of(dir: &Path) -> Self {
        Self::of_resolved(&resolve(dir))
    }

    /// For a directory whose symlinks are already resolved.
    pub fn of_resolved(dir: &Path) -> Self {
        for root in dir.ancestors() {
            let dot_git = root.join(".git");
            let Ok(found) = fs::metadata(&dot_git) else { continue };
            if is_shared(root) {
                continue;
            }
            let linked = found.is_file().then(|| pointer(&dot_git, "gitdir:")).flatten();
            let git_dir = linked.map_or(dot_git, |target| root.join(target));
            return Project { root: root.to_owned(), git_dir: Some(git_dir) };
        }
        Project { root: dir.to_owned(), git_dir: None }
    }

    /// The git folder that all worktrees of the repository share.
    pub fn common_dir(&self) -> Option<PathBuf> {
        let git_dir = self.git_dir.as_ref()?;
        if *git_dir == self.root.join(".git") {
            return Some(git_dir.clone());
        }
        Some(resolve(&git_dir.join(pointer(&git_dir.join("commondir"), "").unwrap_or_default())))
    }

    /// The repository's main worktree (a bare repository's own folder); outside git, the root.
    pub fn repo(&self) -> PathBuf {
        let (Some(common), Some(git_dir)) = (self.common_dir(), &self.git_dir) else {
            return self.root.clone();
        };
        match common.parent() {
            Some(main) if common.ends_with(".git") => main.to_owned(),
            // A submodule keeps its git folder elsewhere, and is its own main worktree.
            _ if common == resolve(git_dir) => self.root.clone(),
            _ => common,
        }
    }

    /// `None` outside git and on a detached HEAD, except during a rebase.
    pub fn branch(&self) -> Option<String> {
        let git_dir = self.git_dir.as_ref()?;
        let branch = pointer(&git_dir.join("HEAD"), "ref: refs/heads/")
            .or_else(|| pointer(&git_dir.join("rebase-merge/head-name"), "refs/heads/"))?;
        if branch != ".invalid" {
            return Some(branch);
        }
        // That placeholder marks a reftable repository, whose HEAD only git can read.
        let answer = self.git().args(["branch", "--show-current"]).output().ok()?;
        let branch = String::from_utf8_lossy(&answer.stdout).trim().to_owned();
        (!branch.is_empty()).then_some(branch)
    }

    /// `git`, in this project, taking paths literally and no optional locks.
    pub fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.args(["--literal-pathspecs", "--no-optional-locks", "-C"]).arg(&self.root);
        git.stdin(Stdio::null());
        git
    }
}

/// Whether anyone may create files here, as in `/tmp`. A `.git` there says nothing of what is below:
/// Codex's sandbox leaves an empty one behind.
fn is_shared(dir: &Path) -> bool {
    const STICKY_AND_OPEN: u32 = 0o1002;
    fs::metadata(dir).is_ok_and(|dir| dir.mode() & STICKY_AND_OPEN == STICKY_AND_OPEN)
}

/// What follows `prefix` in one of git's one-line files.
fn pointer(file: &Path, prefix: &str) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.strip_prefix(prefix)?.trim().to_owned())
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
            let mut git = Project::of(&main).git();
            git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(args.split(' '));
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
