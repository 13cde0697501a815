//! Loads the rules files of the projects that a session touches, and notices when they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::rules::{FILE_NAME, Rules};
use crate::settings::read_typed;
use crate::store::files::{FileStamp, stamp};

/// The rules at a project's root; none if there is no file. The error names the file and line.
pub fn load(root: &Path) -> Result<Rules, String> {
    let file = root.join(FILE_NAME);
    let rules = match read_typed(&file) {
        Ok(None) => Ok(Rules::default()),
        Ok(Some(text)) => Rules::parse(&text),
        Err(error) => Err(error.to_string()),
    };
    rules.map_err(|problem| format!("{}: {problem}", file.display()))
}

/// Rules by project root.
#[derive(Default)]
pub struct Rulebook(BTreeMap<PathBuf, (FileStamp, Result<Rules, String>)>);

impl Rulebook {
    /// `None` if the file has a mistake.
    pub fn at(&mut self, root: &Path) -> Option<&Rules> {
        let read = || (stamp(&root.join(FILE_NAME)), load(root));
        self.0.entry(root.to_owned()).or_insert_with(read).1.as_ref().ok()
    }

    /// Each rules file that was looked for, as it was then.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, FileStamp)> {
        self.0.iter().map(|(root, (stamp, _))| (root.join(FILE_NAME), *stamp))
    }

    pub fn is_stale(&self) -> bool {
        self.files().any(|(file, then)| stamp(&file) != then)
    }

    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|(_, rules)| rules.as_ref().err()).map(String::as_str)
    }
}
