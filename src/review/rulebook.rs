//! Finds and reads the rules files that a session's edits fall under, and notices when they change.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::event::{Edit, Place};
use crate::project::Project;
use crate::rules::{self, FILE_NAME, Rule, Rules, relative};
use crate::settings::read_typed;
use crate::store::files::{FileStamp, stamp};

/// The rules in a folder; none if it has no rules file. The error names the file and line.
pub fn load(folder: &Path) -> Result<Rules, String> {
    let file = folder.join(FILE_NAME);
    let rules = match read_typed(&file) {
        Ok(None) => Ok(Rules::default()),
        Ok(Some(text)) => Rules::parse(&text),
        Err(error) => Err(error.to_string()),
    };
    rules.map_err(|problem| format!("{}: {problem}", file.display()))
}

/// The rules files of one session, each read once.
#[derive(Default)]
pub struct Rulebook {
    /// By folder.
    files: IndexMap<String, (FileStamp, Result<Rules, String>)>,
    /// The root of the project that the session started in.
    home: Option<String>,
    /// For each project root, the folder that its rules are read from.
    sources: HashMap<String, String>,
}

impl Rulebook {
    /// The rules that an edit must keep, in a session that started in `cwd`. The hook asks this
    /// before the edit, and every view afterwards, so they cannot disagree.
    pub fn applying(&mut self, edit: &Edit<&str>, cwd: &str) -> Vec<Arc<Rule>> {
        let Place { path, worktree, repo } = edit.place;
        let mut applying = self.applying_to(path, worktree, repo, cwd);
        if let Some(folder) = Path::new(edit.link).parent() {
            // The file behind a symlink may be in another project.
            let project = Project::of_resolved(folder);
            let root = project.git_dir.map(|_| project.root.to_string_lossy().into_owned());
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
        let source = source.clone();
        self.in_folder(&source).map(|rules| rules::applying(rules, path)).unwrap_or_default()
    }

    /// Reads the rules of the project that the session started in, so that a mistake there shows
    /// before any edit. Returns that project's root.
    pub fn home(&mut self, cwd: &str) -> &str {
        if self.home.is_none() {
            let root = Project::of(Path::new(cwd)).root.to_string_lossy().into_owned();
            self.in_folder(&root);
            self.home = Some(root);
        }
        self.home.as_deref().unwrap_or_default()
    }

    /// `None` if the file has a mistake.
    fn in_folder(&mut self, folder: &str) -> Option<&Rules> {
        let index = self.files.get_index_of(folder).unwrap_or_else(|| {
            let read = (stamp(&Path::new(folder).join(FILE_NAME)), load(Path::new(folder)));
            self.files.insert_full(folder.to_owned(), read).0
        });
        self.files[index].1.as_ref().ok()
    }

    /// Each rules file that was looked for, as it was then.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, FileStamp)> {
        self.files.iter().map(|(folder, (stamp, _))| (Path::new(folder).join(FILE_NAME), *stamp))
    }

    /// Those of them that enforce a rule.
    pub fn enforcing(&self) -> impl Iterator<Item = PathBuf> {
        let enforces =
            self.files.values().map(|(_, rules)| rules.as_ref().is_ok_and(Rules::enforces));
        self.files().zip(enforces).filter(|(_, enforces)| *enforces).map(|((file, _), _)| file)
    }

    pub fn is_stale(&self) -> bool {
        self.files().any(|(file, then)| stamp(&file) != then)
    }

    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.files.values().filter_map(|(_, rules)| rules.as_ref().err()).map(String::as_str)
    }
}
