//! Finds and reads the rules files that a session's edits fall under, and notices when they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::event::{Edit, Place, SessionId};
use crate::handwritten::read_typed;
use crate::project::{Project, resolve};
use crate::rules::{self, FILE_NAME, Rule, Rules, relative};
use crate::store::Store;
use crate::store::files::{FileStamp, stamp};
use crate::store::state::Enforced;

/// A rules file of this many bytes takes longer to parse than to fetch from the store's cache.
const WORTH_CACHING: usize = 8 * 1024;

/// The hint for a mistake in a rules file.
pub const FIX_IT: &str = "fix that line; none of the file's rules apply until then";

/// The rules in a folder; none if it has no rules file. The error names the file and line.
pub fn load(folder: &Path, cache: Option<&Store>) -> Result<Rules, String> {
    let file = folder.join(FILE_NAME);
    let rules = match (read_typed(&file), cache) {
        (Ok(None), _) => Ok(Rules::default()),
        (Ok(Some(text)), Some(store)) if text.len() >= WORTH_CACHING => {
            store.cached(&file, &text, Rules::parse)
        }
        (Ok(Some(text)), _) => Rules::parse(&text),
        (Err(error), _) => Err(error.to_string()),
    };
    let rules = rules.and_then(|rules| match rules.speaks_for_project().then(|| Project::of(folder)) {
        Some(project) if project.root != resolve(folder) && project.is_repository() => {
            Err("steps, [skills], [files] and [commands] belong in the rules file at the repository's root".into())
        }
        _ => Ok(rules),
    });
    rules.map_err(|problem| format!("{}: {problem}", file.display()))
}

/// One folder's rules file, as it was when it was read.
pub struct RulesFile {
    pub stamp: FileStamp,
    pub rules: Result<Arc<Rules>, String>,
}

/// The rules files of one session, each read once.
#[derive(Default)]
pub struct Rulebook {
    /// By folder: each project's root, and each folder below that has a rules file of its own.
    files: IndexMap<String, RulesFile>,
    /// The other folders that were looked in.
    without_file: HashSet<String>,
    /// The root of the project that the session started in.
    home: Option<String>,
    /// For each project root, the folder that its rules are read from.
    sources: HashMap<String, String>,
    /// What the session's state says of rules files that the agent has changed.
    enforced: BTreeMap<String, Enforced>,
    cache: Option<Store>,
}

impl Rulebook {
    pub fn new(mut enforced: BTreeMap<String, Enforced>, cache: Option<Store>) -> Self {
        enforced.retain(|_, file| file.before_agent.is_some());
        Rulebook { enforced, cache, ..Rulebook::default() }
    }

    /// For a view of this session.
    pub fn of_session(store: &Store, id: &SessionId) -> Self {
        Rulebook::new(store.state(id).map(|state| state.enforced).unwrap_or_default(), None)
    }

    /// The rules that an edit must keep, in a session that started in `cwd`. The hook asks this
    /// before the edit, and every view afterwards, so they cannot disagree.
    pub fn applying(&mut self, edit: &Edit<&str>, cwd: &str) -> Vec<Arc<Rule>> {
        let Place { path, worktree, repo } = edit.place;
        let mut applying = self.applying_to(path, worktree, repo, cwd);
        if let Some(folder) = Path::new(edit.link).parent() {
            // The file behind a symlink may be in another project.
            let project = Project::of_resolved(folder);
            let root = project.is_repository().then(|| project.root.to_string_lossy().into_owned());
            for rule in self.applying_to(edit.link, &root.unwrap_or_default(), repo, cwd) {
                if !applying.iter().any(|known| Arc::ptr_eq(known, &rule)) {
                    applying.push(rule);
                }
            }
        }
        applying.retain(|_| !edit.scratch);
        applying
    }

    fn applying_to(&mut self, path: &str, worktree: &str, repo: &str, cwd: &str) -> Vec<Arc<Rule>> {
        let home = self.home(cwd).to_owned();
        // Logs of the shell version name no worktree, and leave symlinks unresolved.
        let roots = [worktree, &home, cwd];
        let found = roots.into_iter().find_map(|root| Some((root, relative(path, root)?)));
        let Some((root, path)) = found else { return Vec::new() };
        let source = self.sources.entry(root.to_owned()).or_insert_with(|| {
            // A worktree that was removed has no rules file any more, so its repository's count.
            let repo = if repo.is_empty() { cwd } else { repo };
            if Path::new(root).exists() { root } else { repo }.to_owned()
        });
        let (whole, start) = (format!("{source}/{path}"), source.len() + 1);
        let mut applying = Vec::new();
        applying.extend(self.read(&whole[..start - 1]).map(|rules| rules::applying(rules, path)));
        for end in memchr::memchr_iter(b'/', path.as_bytes()) {
            let nested = self.read_if_there(&whole[..start + end]);
            applying.extend(nested.map(|rules| rules::applying(rules, &path[end + 1..])));
        }
        applying.concat()
    }

    /// Reads the rules that apply in the session's starting directory, so that a mistake there
    /// shows before any edit. Returns the root of that project.
    pub fn home(&mut self, cwd: &str) -> &str {
        if self.home.is_none() {
            let root = Project::of(Path::new(cwd)).root;
            self.read(&root.to_string_lossy());
            for folder in Path::new(cwd).ancestors().take_while(|folder| folder.starts_with(&root))
            {
                self.read_if_there(&folder.to_string_lossy());
            }
            self.home = Some(root.to_string_lossy().into_owned());
        }
        self.home.as_deref().unwrap_or_default()
    }

    /// The rules file at the root of the project that the session started in. It has the steps.
    pub fn project(&mut self, cwd: &str) -> Arc<Rules> {
        let home = self.home(cwd).to_owned();
        self.files.get(&home).and_then(|file| file.rules.clone().ok()).unwrap_or_default()
    }

    fn read_if_there(&mut self, folder: &str) -> Option<&Rules> {
        if !self.files.contains_key(folder) && !self.enforced.contains_key(folder) {
            if self.without_file.contains(folder) {
                return None;
            } else if !has_file(folder) {
                self.without_file.insert(folder.to_owned());
                return None;
            }
        }
        self.read(folder)
    }

    /// `None` if the file has a mistake.
    pub fn read(&mut self, folder: &str) -> Option<&Rules> {
        let index = self.files.get_index_of(folder).unwrap_or_else(|| {
            let stamp = stamp(&Path::new(folder).join(FILE_NAME));
            let mut rules = load(Path::new(folder), self.cache.as_ref());
            // Once a person has saved the file again, the stamp differs, and the file alone counts.
            let changed = self.enforced.get(folder).filter(|file| file.stamp == stamp);
            if let Some(Ok(earlier)) =
                changed.and_then(|file| file.before_agent.as_deref()).map(Rules::parse)
            {
                rules = Ok(earlier.with_those_of(rules.unwrap_or_default()));
            }
            rules.iter().for_each(|rules| rules.set_folder(folder));
            self.files
                .insert_full(folder.to_owned(), RulesFile { stamp, rules: rules.map(Arc::new) })
                .0
        });
        self.files[index].rules.as_deref().ok()
    }

    /// Each folder whose rules file was read, with that file.
    pub fn folders(&self) -> impl Iterator<Item = (&str, &RulesFile)> {
        self.files.iter().map(|(folder, file)| (folder.as_str(), file))
    }

    /// The rules of those files that have no mistake.
    pub fn rules(&self) -> impl Iterator<Item = &Rules> + Clone {
        self.files.values().filter_map(|file| file.rules.as_deref().ok())
    }

    /// The path of each rules file that was read, and its stamp then.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, FileStamp)> {
        self.folders().map(|(folder, file)| (Path::new(folder).join(FILE_NAME), file.stamp))
    }

    /// Whether a file that was read has changed.
    pub fn is_stale(&self) -> bool {
        self.files().any(|(file, then)| stamp(&file) != then)
    }

    /// Whether a folder has gained a rules file, or `now` keeps other rules in force. That takes a
    /// look in every folder that the session has edited in, so it is not asked at each event.
    pub fn is_outdated_by(&self, now: &Rulebook) -> bool {
        self.enforced != now.enforced || self.without_file.iter().any(|folder| has_file(folder))
    }

    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.files.values().filter_map(|file| file.rules.as_ref().err()).map(String::as_str)
    }
}

fn has_file(folder: &str) -> bool {
    Path::new(folder).join(FILE_NAME).exists()
}
