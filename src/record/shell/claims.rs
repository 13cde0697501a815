//! How clearly a command says that it writes a given file.
//!
//! The hooks of other commands need this while it runs, and a command's arguments are never
//! stored. So claims hold only digests of paths, and a pattern is matched when they are made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::writes::Target;
use crate::changes::path_digest;
use crate::project::{resolve, resolve_file};
use crate::settings::expand_tilde;

const MOST_TARGETS: usize = 500;
const MOST_MATCHES: usize = 10_000;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    None,
    /// It is a formatter, a generator or the like.
    KnownWriter,
    /// It names a folder above the file, which has this depth.
    Folder(usize),
    /// It has a pattern that matches the file.
    Pattern,
    /// It names the file.
    File,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claims {
    /// Of absolute paths, and of bare file names.
    digests: BTreeSet<u64>,
    /// Of the files that its patterns match.
    matched: BTreeSet<u64>,
    known_writer: bool,
}

impl Claims {
    /// Adds the targets of a command that starts in `dir`. `files_below` gives the files in and
    /// below a folder, to match patterns with. Returns the files that they match.
    pub fn add(
        &mut self,
        targets: &[Target],
        (dir, home): (&Path, &Path),
        files_below: impl Fn(&Path) -> Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        let mut matched = Vec::new();
        let absolute = |path: &Path| dir.join(expand_tilde(path, home));
        self.known_writer |= targets.contains(&Target::Anything);
        for target in targets.iter().take(MOST_TARGETS) {
            let paths = match target {
                Target::Anything => continue,
                Target::Destination(path) if absolute(path).is_dir() => continue,
                // `rm` changes a symlink itself, and `>` the file that it points to.
                Target::Path(path) | Target::Destination(path) => {
                    vec![resolve_file(&absolute(path)), resolve(&absolute(path))]
                }
                Target::Name(name) => vec![name.into()],
                Target::Pattern(folder, pattern) => {
                    let (folder, Some(matcher)) = (resolve(&absolute(folder)), matcher(pattern))
                    else {
                        continue;
                    };
                    let matches = |file: &PathBuf| {
                        file.strip_prefix(&folder).is_ok_and(|f| {
                            matcher.matched_path_or_any_parents(f, false).is_ignore()
                        })
                    };
                    let files = files_below(&folder).into_iter().filter(matches);
                    matched.extend(files.take(MOST_MATCHES));
                    continue;
                }
            };
            self.digests.extend(paths.iter().map(|path| path_digest(path)));
        }
        self.matched.extend(matched.iter().map(|file| path_digest(file)));
        matched
    }

    pub fn on(&self, file: &Path) -> Claim {
        let has = |path: &Path| self.digests.contains(&path_digest(path));
        if has(file) || file.file_name().is_some_and(|name| has(name.as_ref())) {
            Claim::File
        } else if self.matched.contains(&path_digest(file)) {
            Claim::Pattern
        } else if let Some(folder) = file.ancestors().skip(1).find(|folder| has(folder)) {
            Claim::Folder(folder.components().count())
        } else if self.known_writer {
            Claim::KnownWriter
        } else {
            Claim::None
        }
    }
}

/// A gitignore pattern that starts with a slash matches as a shell's pattern does.
fn matcher(pattern: &str) -> Option<Gitignore> {
    GitignoreBuilder::new(".").add_line(None, &format!("/{pattern}")).ok()?.build().ok()
}

#[test]
fn the_more_exactly_a_file_is_named_the_stronger_the_claim() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = resolve(scratch.path());
    let text = "sed -i s/a/b/ src/*.rs; rm -r ./old/; cp a.md .; cargo fmt";
    let (mut claims, effects) = (Claims::default(), super::effects::Effects::of(text).unwrap());
    let files = ["a.md", "src/a.rs", "old/x/y", "src/deep/b.rs", "b.md"].map(|file| dir.join(file));
    claims.add(&effects.targets, (&dir, &dir), |_| files.to_vec());
    let old = Claim::Folder(dir.components().count() + 1);
    let expected = [Claim::File, Claim::Pattern, old, Claim::KnownWriter, Claim::KnownWriter];
    assert_eq!(files.map(|file| claims.on(&file)), expected);
    assert!(expected.is_sorted_by(|a, b| a >= b));
}
