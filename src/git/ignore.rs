//! Git's ignore rules.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::{Checkout, Config};
use crate::settings::{Settings, expand_tilde};

/// What the `ignore` crate reads differently from git, and how to write it for that crate.
/// Git has no `{a,b}`, so its braces are ordinary characters.
const SPELLINGS: [(&str, &str); 11] = [
    ("\\{", "{"),
    ("\\}", "}"),
    ("{", "\\{"),
    ("}", "\\}"),
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
    ("[:space:]", " \t"),
];

/// What git's settings say about ignoring files in one checkout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IgnoreSettings {
    /// The user's rules, then the repository's `info/exclude`.
    files: Vec<PathBuf>,
    ignores_case: bool,
}

/// The patterns that apply from one folder down.
pub struct Patterns {
    matcher: Gitignore,
    ignores_case: bool,
}

impl IgnoreSettings {
    pub fn of(git: Checkout<'_>, settings: &Settings) -> Self {
        let config = Config::read(git, settings).unwrap_or_default();
        let users = match config.get("core.excludesfile") {
            Some(file) => git.root.join(expand_tilde(Path::new(file), &settings.home)),
            None => settings.config_home().join("git/ignore"),
        };
        let own = git.common_dir().map(|dir| dir.join("info/exclude"));
        let files = [users].into_iter().chain(own).collect();
        IgnoreSettings { files, ignores_case: config.is_on("core.ignorecase") }
    }

    /// The patterns that apply to the whole checkout, unless a `.gitignore` overrides them.
    pub fn outermost(&self) -> Patterns {
        self.read(self.files.iter().map(PathBuf::as_path))
    }

    /// The patterns of a `.gitignore`. Git does not follow one that is a symlink.
    pub fn in_tree(&self, file: &Path) -> Patterns {
        self.read(Some(file).filter(|file| !file.is_symlink()).into_iter())
    }

    fn read<'f>(&self, files: impl Iterator<Item = &'f Path>) -> Patterns {
        let mut builder = GitignoreBuilder::new(".");
        for bytes in files.filter(|file| file.is_file()).filter_map(|file| fs::read(file).ok()) {
            let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
            let mut text = SPELLINGS.iter().fold(text, |text, (git, ours)| text.replace(git, ours));
            if self.ignores_case {
                // The crate's own option for this makes each pattern a regular expression.
                text.make_ascii_lowercase();
            }
            // As in git, a line that is no pattern is skipped.
            text.lines().for_each(|line| drop(builder.add_line(None, line)));
        }
        let matcher = builder.build().unwrap_or_else(|_| Gitignore::empty());
        Patterns { matcher, ignores_case: self.ignores_case }
    }
}

impl Patterns {
    /// `path` is relative to the patterns' folder. `None` if no pattern matches it.
    pub fn ignore(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        let lower = self.ignores_case.then(|| path.to_ascii_lowercase());
        let found =
            self.matcher.matched(OsStr::from_bytes(lower.as_deref().unwrap_or(path)), is_dir);
        (!found.is_none()).then(|| found.is_ignore())
    }
}
