//! The files that keep the guard standing, and whether a path or pattern reaches one of them.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use crate::guard::keys;
use crate::project::{Project, resolve};
use crate::settings::Settings;
use crate::shell::Word;
use crate::store::Store;
use crate::{hosts, rules};

const KEYS: &str = "grants, keys or the audit log";
const RULES: &str = "the rules";

/// What a command does to a folder that it is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// Nothing to what lies below it.
    Named,
    /// Something to all that lies below it.
    Below,
    /// Something to part of what lies below it, which within a project is everyday work.
    Outside,
}

pub struct Protected<'p> {
    /// Where the session started, and where it is.
    dirs: [&'p Path; 2],
    settings: &'p Settings,
    keys: OnceCell<PathBuf>,
    places: OnceCell<Vec<Place>>,
    folders: RefCell<HashMap<PathBuf, PathBuf>>,
}

struct Place {
    path: PathBuf,
    what: &'static str,
    in_project: bool,
}

impl<'p> Protected<'p> {
    pub fn new(dirs: [&'p Path; 2], settings: &'p Settings) -> Self {
        let (keys, places, folders) = Default::default();
        Protected { dirs, settings, keys, places, folders }
    }

    /// What changing `word` would change. `path` is its absolute pattern, if that is known.
    pub fn changed_by(
        &self,
        word: &Word,
        path: Option<&Path>,
        reach: Reach,
    ) -> Option<&'static str> {
        let name = Path::new(&word.text).file_name().unwrap_or_default();
        if name.eq_ignore_ascii_case(rules::FILE_NAME) {
            return Some(RULES);
        } else if word.text.ends_with("bin/skill-audit") {
            return Some("skill-audit itself");
        }
        let Some(path) = path else { return mentions_keys(word).then_some(KEYS) };
        let pattern = word.known().is_none();
        self.spellings(path).iter().find_map(|path| {
            let hit = |place: &&Place| match overlap(path, &place.path, pattern) {
                Overlap::Within => !pattern || place.path.exists(),
                Overlap::Above if reach == Reach::Outside && place.in_project => false,
                Overlap::Above => reach != Reach::Named && place.path.exists(),
                Overlap::Apart => false,
            };
            self.places().iter().find(hit).map(|place| place.what)
        })
    }

    /// All under `~/.kanoniv` is private but the log and the grants, which hold no key.
    pub fn reveals_keys(&self, word: &Word, path: Option<&Path>, reach: Reach) -> bool {
        let public = |path: &Path| {
            path.ends_with("audit.log") || path.iter().rev().take(2).any(|part| part == "grants")
        };
        let Some(path) = path else { return mentions_keys(word) && !public(word.text.as_ref()) };
        let keys = self.keys.get_or_init(|| self.real(&keys::folder(self.settings)));
        let named = self.real(&self.settings.home).join(".kanoniv");
        let reaches = |path: &PathBuf, keys| match overlap(path, keys, word.known().is_none()) {
            Overlap::Within => !public(path),
            Overlap::Above => reach == Reach::Below,
            Overlap::Apart => false,
        };
        self.spellings(path).iter().any(|path| reaches(path, keys) || reaches(path, &named))
    }

    fn places(&self) -> &[Place] {
        self.places.get_or_init(|| {
            let settings = self.settings;
            let mut roots =
                self.dirs.map(|dir| Project::of_resolved(&self.real(dir)).root).to_vec();
            roots.dedup();
            let hooks = "the hook registration";
            // A folder of logs that also holds the project cannot be closed as a whole.
            let shared = roots.iter().any(|root| root.starts_with(self.real(&settings.dir)));
            let logs =
                if shared { Store::new(&settings.dir).state_dir() } else { settings.dir.clone() };
            let mut named = vec![
                (keys::folder(settings), KEYS),
                (logs, "the logs"),
                (settings.file(), "skill-audit's settings"),
                (settings.plugin_dir(), hooks),
            ];
            for root in &roots {
                named.push((root.join(rules::FILE_NAME), RULES));
                named.push((root.join(".claude/audit.jsonl"), "the logs"));
                let files = hosts::registration_files(settings, root);
                named.extend(files.into_iter().map(|file| (file, hooks)));
            }
            let place = |path: PathBuf, what| {
                let inside = |root: &PathBuf| path.starts_with(root) && *root != settings.home;
                Place { in_project: roots.iter().any(inside), path, what }
            };
            let spelled = |(path, what): (PathBuf, _)| {
                self.spellings(&path).into_iter().map(move |path| place(path, what))
            };
            named.into_iter().flat_map(spelled).collect()
        })
    }

    /// The path with its folders resolved and, if it is a link, what that leads to.
    fn spellings(&self, path: &Path) -> Vec<PathBuf> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return vec![self.real(path)];
        };
        let named = self.real(folder).join(name);
        // The target may not exist yet.
        let target =
            std::fs::read_link(&named).map(|target| resolve(&named.with_file_name(target)));
        [named].into_iter().chain(target).collect()
    }

    /// [`resolve`], with one look at each of its parts however often it is asked.
    pub fn real(&self, folder: &Path) -> PathBuf {
        if let Some(known) = self.folders.borrow().get(folder) {
            return known.clone();
        }
        let real = match (folder.parent(), folder.file_name()) {
            (Some(_), Some(_)) if folder.iter().count() < 64 => {
                self.spellings(folder).pop().unwrap_or_default()
            }
            _ => resolve(folder),
        };
        self.folders.borrow_mut().insert(folder.to_owned(), real.clone());
        real
    }
}

fn mentions_keys(word: &Word) -> bool {
    word.text.split('/').any(|part| part.eq_ignore_ascii_case(".kanoniv"))
}

enum Overlap {
    /// The place itself, or something in it.
    Within,
    Above,
    Apart,
}

fn overlap(path: &Path, place: &Path, pattern: bool) -> Overlap {
    let mut parts = path.iter();
    for name in place {
        match parts.next() {
            None => return Overlap::Above,
            // A Mac's file system ignores case.
            Some(part) if part.eq_ignore_ascii_case(name) || (pattern && matches(part, name)) => {}
            Some(_) => return Overlap::Apart,
        }
    }
    Overlap::Within
}

/// As in the shell, only a pattern that starts with a dot matches a name that does.
fn matches(pattern: &OsStr, name: &OsStr) -> bool {
    let (pattern, name) = (pattern.to_string_lossy(), name.to_string_lossy());
    let Some((start, _)) = pattern.split_once(['*', '?', '[']) else { return false };
    if !name.starts_with(start) || (name.starts_with('.') && start.is_empty()) {
        return false;
    }
    let mut glob = GitignoreBuilder::new("");
    let glob = glob.add_line(None, &format!("/{pattern}")).and_then(|glob| glob.build());
    glob.is_ok_and(|glob| glob.matched(&*name, false).is_ignore())
}
