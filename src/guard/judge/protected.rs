//! The files that the guard depends on, and whether a path or pattern refers to one of them.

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

/// How much of a folder's content a command acts on, when it is given that folder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    /// None of it, as with `touch`.
    Shallow,
    /// All of it, as with `rm -r`.
    Recursive,
    /// Some of it, as with `find` or `chmod`. That is everyday work within a project, so only the
    /// protected files outside the project count.
    Partial,
}

pub struct Protected<'p> {
    /// Where the session started, and where it is.
    dirs: [&'p Path; 2],
    settings: &'p Settings,
    keys: OnceCell<PathBuf>,
    places: OnceCell<Vec<ProtectedPath>>,
    folders: RefCell<HashMap<PathBuf, PathBuf>>,
}

struct ProtectedPath {
    path: PathBuf,
    what: &'static str,
    in_project: bool,
}

impl<'p> Protected<'p> {
    pub fn new(dirs: [&'p Path; 2], settings: &'p Settings) -> Self {
        let (keys, places, folders) = Default::default();
        Protected { dirs, settings, keys, places, folders }
    }

    /// Describes the protected file that changing `word` would change, if any. `path` is the word as
    /// an absolute path or pattern, if that is known.
    pub fn changed_by(
        &self,
        word: &Word,
        path: Option<&Path>,
        depth: Depth,
    ) -> Option<&'static str> {
        let name = Path::new(&word.text).file_name().unwrap_or_default();
        if name.eq_ignore_ascii_case(rules::FILE_NAME) {
            return Some(RULES);
        } else if word.text.ends_with("bin/skill-audit") {
            return Some("skill-audit itself");
        }
        let Some(path) = path else { return mentions_keys(word).then_some(KEYS) };
        let pattern = word.known().is_none();
        self.with_link_target(path).iter().find_map(|path| {
            let hit = |place: &&ProtectedPath| match overlap(path, &place.path, pattern) {
                Overlap::Within => !pattern || place.path.exists(),
                Overlap::Above if depth == Depth::Partial && place.in_project => false,
                Overlap::Above => depth != Depth::Shallow && place.path.exists(),
                Overlap::Apart => false,
            };
            self.places().iter().find(hit).map(|place| place.what)
        })
    }

    /// Everything in `~/.kanoniv` is private, except the log and the grants, which hold no key.
    pub fn reveals_keys(&self, word: &Word, path: Option<&Path>, depth: Depth) -> bool {
        let public = |path: &Path| {
            path.ends_with("audit.log") || path.iter().rev().take(2).any(|part| part == "grants")
        };
        let Some(path) = path else { return mentions_keys(word) && !public(word.text.as_ref()) };
        let keys = self.keys.get_or_init(|| self.real(&keys::folder(self.settings)));
        let named = self.real(&self.settings.home).join(".kanoniv");
        let reaches = |path: &PathBuf, keys| match overlap(path, keys, word.known().is_none()) {
            Overlap::Within => !public(path),
            Overlap::Above => depth == Depth::Recursive,
            Overlap::Apart => false,
        };
        self.with_link_target(path).iter().any(|path| reaches(path, keys) || reaches(path, &named))
    }

    fn places(&self) -> &[ProtectedPath] {
        self.places.get_or_init(|| {
            let settings = self.settings;
            let mut roots =
                self.dirs.map(|dir| Project::of_resolved(&self.real(dir)).root).to_vec();
            roots.dedup();
            let hooks = "the hook registration";
            // If the project lies inside the folder of the logs, only the state there is protected.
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
                ProtectedPath { in_project: roots.iter().any(inside), path, what }
            };
            let spelled = |(path, what): (PathBuf, _)| {
                self.with_link_target(&path).into_iter().map(move |path| place(path, what))
            };
            named.into_iter().flat_map(spelled).collect()
        })
    }

    /// The path with its folders resolved and, if it is a link, what that leads to.
    fn with_link_target(&self, path: &Path) -> Vec<PathBuf> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return vec![self.real(path)];
        };
        let named = self.real(folder).join(name);
        // The target may not exist yet.
        let target =
            std::fs::read_link(&named).map(|target| resolve(&named.with_file_name(target)));
        [named].into_iter().chain(target).collect()
    }

    /// Like [`resolve`], but remembers the result for each folder along the path.
    pub fn real(&self, folder: &Path) -> PathBuf {
        if let Some(known) = self.folders.borrow().get(folder) {
            return known.clone();
        }
        let real = match (folder.parent(), folder.file_name()) {
            (Some(_), Some(_)) if folder.iter().count() < 64 => {
                self.with_link_target(folder).pop().unwrap_or_default()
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
