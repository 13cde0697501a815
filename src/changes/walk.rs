//! Lists a tree's files that git would not ignore, on several threads and within limits.
//!
//! Each file is looked up through its open folder, not by its whole path, which is what keeps
//! two walks near the cost of one `git status`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::listing::{self, pack};
use super::stamp::Stamp;
use crate::git::{IgnoreSettings, Patterns};
use crate::project::Project;

const MOST_IN_GIT: usize = 500_000;
const MOST_OUTSIDE_GIT: usize = 20_000;
pub const TIMEOUT: Duration = Duration::from_secs(5);
const MOST_THREADS: usize = 8;
/// This many files are listed in less time than it takes to start the threads.
const FEW: usize = 200;

static THREADS: LazyLock<Result<rayon::ThreadPool, String>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS));
    threads.build().map_err(|error| error.to_string())
});

/// Outside git there is often no `.gitignore` to say that these are not the user's files.
const CACHES: [&str; 5] = ["node_modules", "__pycache__", ".venv", ".hg", ".svn"];

#[derive(Default)]
pub struct Walked {
    pub listing: Vec<u8>,
    /// Submodules and other repositories inside the tree, which have rules of their own.
    pub nested: Vec<PathBuf>,
    /// The files and folders that a rule left out, from the root.
    pub ignored: Vec<OsString>,
}

/// What an earlier walk found, so that those paths need not be tested against the rules again.
#[derive(Default)]
pub struct Known<'k> {
    /// With their packed files.
    pub folders: HashMap<&'k OsStr, &'k [u8]>,
    pub ignored: HashSet<&'k [u8]>,
}

enum Found {
    Folder(Vec<u8>),
    Nested(PathBuf),
    Ignored(OsString),
}

/// The rules of one folder, and of those around it. The outermost are the user's and the repository's.
struct Rules {
    /// Compiled on first use, so that other threads list folders meanwhile.
    here: OnceLock<Patterns>,
    file: Option<PathBuf>,
    /// The length of the folder's path, which is cut off before a path is matched.
    prefix: usize,
    outer: Option<Arc<Rules>>,
}

/// A folder's path from the root, and the rules of the folders around it.
type Folder = (PathBuf, Arc<Rules>);

struct Walk<'w> {
    project: &'w Project,
    is_repository: bool,
    ignoring: &'w IgnoreSettings,
    skipped: Vec<&'w Path>,
    known: &'w Known<'w>,
    deadline: Instant,
    entries: AtomicUsize,
    stopped: OnceLock<String>,
    found: mpsc::Sender<Found>,
}

/// Fails with the limit that the tree exceeds. `skipped` are whole paths to leave out.
pub fn walk(
    project: &Project,
    ignoring: &IgnoreSettings,
    skipped: &[PathBuf],
    known: &Known<'_>,
    deadline: Instant,
) -> Result<Walked, String> {
    let (found, received) = mpsc::channel();
    let skipped = skipped.iter().filter_map(|path| path.strip_prefix(&project.root).ok()).collect();
    let walk = Walk {
        project,
        is_repository: project.is_repository(),
        ignoring,
        skipped,
        known,
        deadline,
        entries: AtomicUsize::new(0),
        stopped: OnceLock::new(),
        found,
    };
    let rules = Arc::new(Rules { here: OnceLock::new(), file: None, prefix: 0, outer: None });
    let mut waiting = vec![(PathBuf::new(), rules)];
    while walk.entries.load(Ordering::Relaxed) < FEW
        && let Some(folder) = waiting.pop()
    {
        walk.folder(folder, &mut |inner| waiting.push(inner));
    }
    if !waiting.is_empty() {
        THREADS.as_ref()?.scope(|scope| waiting.into_iter().for_each(|it| walk.spawn(scope, it)));
    }
    if let Some(limit) = walk.stopped.into_inner() {
        return Err(limit);
    }
    let mut walked = Walked::default();
    for found in received.try_iter() {
        match found {
            Found::Folder(mut folder) => walked.listing.append(&mut folder),
            Found::Nested(root) => walked.nested.push(root),
            Found::Ignored(path) => walked.ignored.push(path),
        }
    }
    Ok(walked)
}

impl Walk<'_> {
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, folder: Folder) {
        scope.spawn(move |scope| self.folder(folder, &mut |inner| self.spawn(scope, inner)));
    }

    /// Lists one folder's files, and passes its folders to `enter`.
    fn folder(&self, (folder, mut rules): Folder, enter: &mut dyn FnMut(Folder)) {
        let dir = self.project.root.join(&folder);
        let entries = fs::read_dir(&dir).into_iter().flatten().map_while(Result::ok);
        let entries: Vec<(OsString, DirEntry)> =
            entries.take(self.most() + 1).map(|entry| (entry.file_name(), entry)).collect();
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let (is_root, in_git) = (folder.as_os_str().is_empty(), self.is_repository);
        if !is_root && (has(".git") || has(".jj")) {
            // A linked worktree is left out, since another agent may be working in it.
            if Project::of_resolved(&dir).repo() == dir {
                let _ = self.found.send(Found::Nested(dir));
            }
            return;
        }
        if (!is_root && !in_git && has("CACHEDIR.TAG")) || !self.may_go_on(entries.len()) {
            return;
        }
        let prefix = if is_root { 0 } else { folder.as_os_str().len() + 1 };
        if has(".gitignore") {
            let (file, outer) = (Some(dir.join(".gitignore")), Some(rules));
            rules = Arc::new(Rules { here: OnceLock::new(), file, prefix, outer });
        }
        let mut path = folder.clone().into_os_string();
        let known = self.known.folders.get(folder.as_os_str()).copied().unwrap_or_default();
        let mut known = listing::files(known).peekable();
        let files = entries.iter().filter_map(|(name, entry)| {
            let is_dir = entry.file_type().ok()?.is_dir();
            let stamped = || Some((name, Stamp::of(&entry.metadata().ok()?)?));
            // A folder mostly lists its files in the order that it did before.
            if !is_dir && known.next_if(|(next, _)| next == name).is_some() {
                return stamped();
            }
            path.clear();
            path.extend([folder.as_os_str(), if is_root { "" } else { "/" }.as_ref(), name]);
            if name == ".git"
                || name == ".jj"
                || (!in_git && CACHES.iter().any(|cache| name == cache))
                || self.known.ignored.contains(path.as_bytes())
                || self.skipped.iter().any(|skipped| skipped.as_os_str() == path)
            {
                return None;
            }
            let is_known = is_dir && self.known.folders.contains_key(&*path);
            if !is_known && rules.ignore(path.as_bytes(), is_dir, self.ignoring) {
                let _ = self.found.send(Found::Ignored(path.clone()));
                return None;
            }
            if is_dir {
                enter((PathBuf::from(&path), rules.clone()));
                return None;
            }
            stamped()
        });
        let _ = self.found.send(Found::Folder(pack(&folder, files)));
    }

    fn most(&self) -> usize {
        if self.is_repository { MOST_IN_GIT } else { MOST_OUTSIDE_GIT }
    }

    fn may_go_on(&self, entries: usize) -> bool {
        if self.entries.fetch_add(entries, Ordering::Relaxed) + entries > self.most() {
            let outside = if self.is_repository { "" } else { " outside git" };
            self.stopped.get_or_init(|| format!("over {} files{outside}", self.most()));
        } else if Instant::now() > self.deadline {
            self.stopped.get_or_init(|| format!("listing took over {} s", TIMEOUT.as_secs()));
        }
        self.stopped.get().is_none()
    }
}

impl Rules {
    fn ignore(&self, path: &[u8], is_dir: bool, settings: &IgnoreSettings) -> bool {
        let patterns = self.here.get_or_init(|| match &self.file {
            Some(file) => settings.in_tree(file),
            None => settings.outermost(),
        });
        patterns.ignore(&path[self.prefix..], is_dir).unwrap_or_else(|| {
            self.outer.as_ref().is_some_and(|outer| outer.ignore(path, is_dir, settings))
        })
    }
}
