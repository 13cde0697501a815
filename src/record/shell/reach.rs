//! Where a command may write, as far as its text shows, and so where to look for changes.

use std::path::{Path, PathBuf};

use crate::changes::{GitUse, Scope};
use crate::project::resolve;
use crate::record::Recording;

/// Of a command with more, the others are seen only inside the projects that it reaches anyway.
const MOST_PATHS: usize = 500;

#[derive(Debug, Default, PartialEq)]
pub struct Reach {
    /// The words that may be paths, from the directory that the command starts in.
    paths: Vec<PathBuf>,
    git: GitUse,
    /// Whether something that it starts outlives it.
    pub detaches: bool,
    /// Whether it is a patch in a here-document, which the host applies and reports itself.
    pub is_patch: bool,
}

impl Reach {
    /// `None` for a command that edits nothing: it only reads, or has git move files.
    pub fn of(command: &str) -> Option<Self> {
        let paths =
            shlex::Shlex::new(command).take(MOST_PATHS).skip(1).map(PathBuf::from).collect();
        Some(Reach { paths, ..Reach::default() })
    }

    pub fn scope(&self, recording: &mut Recording<'_>) -> Scope {
        let Recording { step, settings, state, places, store, .. } = recording;
        let (here, start) = (places.of_dir(&step.cwd), Path::new(&state.cwd));
        let is_below_start = here.project.git_dir.is_none() && here.dir.starts_with(start);
        let own = if is_below_start { start } else { &here.project.root };
        let (mut roots, mut files, mut likely) = (vec![own.to_owned()], Vec::new(), Vec::new());
        let home = resolve(&settings.home);
        let temp = resolve(&settings.path_var("TMPDIR").unwrap_or("/tmp".into()));
        let is_throwaway = |path: &Path| {
            let shared = ["/tmp", "/private/tmp", "/var/tmp", "/dev", "/proc", "/sys"];
            path.starts_with(&temp) && !(home.starts_with(&temp) && path.starts_with(&home))
                || !path.starts_with(&home) && shared.iter().any(|dir| path.starts_with(dir))
        };
        for path in &self.paths {
            let path =
                path.strip_prefix("~").map_or_else(|_| here.dir.join(path), |p| home.join(p));
            let path = if path.is_symlink() { resolve(&path) } else { path };
            let is_dir = path.is_dir();
            let (file, place) =
                if is_dir { (PathBuf::new(), places.of_dir(&path)) } else { places.of_file(&path) };
            if place.project.git_dir.is_some() {
                roots.push(place.project.root.clone());
                likely.push(file);
            } else if !is_dir && !file.starts_with(own) && !is_throwaway(&file) {
                files.push(file);
            }
        }
        for paths in [&mut roots, &mut files] {
            paths.sort_unstable();
            paths.dedup();
        }
        // Where a session runs in the home folder, the hosts' own files are in its tree.
        let busy = [".claude/projects", ".codex", ".kanoniv", ".cache", ".local"];
        let busy = busy.map(|dir| home.join(dir)).into_iter();
        let mut skipped: Vec<PathBuf> = busy.filter(|_| roots.contains(&home)).collect();
        skipped.push(resolve(store.dir()));
        skipped.extend(roots.iter().map(|root| root.join(".claude/audit.jsonl")));
        Scope { roots, files, likely, skipped, git: self.git }
    }

    /// The projects that the command reaches now that it has run: it may have made some.
    pub fn late_roots(&self, recording: &mut Recording<'_>) -> Vec<PathBuf> {
        self.scope(recording).roots
    }
}
