//! Where a file or directory is: its real path, worktree, repository and branch.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use crate::fingerprint::Key;
use crate::host::Host;
use crate::hosts::Loaded;
use crate::project::{Project, resolve};
use crate::settings::Settings;

#[derive(Debug)]
pub struct Place {
    /// The directory, with symlinks resolved.
    pub dir: PathBuf,
    pub project: Project,
    pub repo: PathBuf,
    branch: OnceCell<Option<String>>,
}

impl Place {
    pub fn branch(&self) -> Option<String> {
        self.branch.get_or_init(|| self.project.branch()).clone()
    }
}

/// Looks each directory up once.
pub struct Places {
    known: HashMap<PathBuf, Rc<Place>>,
    /// By directory and name, the skill that a call loads.
    skills: HashMap<(PathBuf, String), Loaded>,
    key: OnceCell<Option<Key>>,
    /// Whether the steps are happening now, so that the checked-out branch is theirs.
    live: bool,
}

impl Places {
    pub fn live() -> Self {
        let (known, skills, key) = Default::default();
        Places { known, skills, key, live: true }
    }

    /// For steps of the past: no place has a branch.
    pub fn past() -> Self {
        Places { live: false, ..Places::live() }
    }

    pub fn is_live(&self) -> bool {
        self.live
    }

    /// The key for fingerprints. `None` if it can be neither read nor made.
    pub fn key(&self, settings: &Settings) -> Option<&Key> {
        self.key.get_or_init(|| Key::read_or_make(&settings.dir).ok()).as_ref()
    }

    pub fn of_dir(&mut self, dir: &Path) -> Rc<Place> {
        if let Some(place) = self.known.get(dir) {
            return Rc::clone(place);
        }
        let resolved = resolve(dir);
        let project = Project::of_resolved(&resolved);
        let branch = if self.live { OnceCell::new() } else { None.into() };
        let place = Rc::new(Place { dir: resolved, repo: project.repo(), branch, project });
        self.known.insert(dir.to_owned(), Rc::clone(&place));
        place
    }

    /// The skill that a call of `name` loads in `dir`.
    pub fn loaded(&mut self, host: Host, name: &str, dir: &Path, settings: &Settings) -> Loaded {
        let known = self.skills.entry((dir.into(), format!("{} {name}", host.name())));
        known.or_insert_with(|| Loaded::by(host, name, dir, self.live, settings)).clone()
    }

    /// A file's path with its folders resolved, and its folder's place.
    pub fn of_file(&mut self, file: &Path) -> (PathBuf, Rc<Place>) {
        let (Some(dir), Some(name)) = (file.parent(), file.file_name()) else {
            let place = self.of_dir(file);
            return (place.dir.clone(), place);
        };
        let place = self.of_dir(dir);
        (place.dir.join(name), place)
    }
}
