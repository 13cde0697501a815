//! The files that git tracks although an ignore rule matches them.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::path_digest;
use super::stamp::Stamp;
use crate::git::{path, records};
use crate::project::Project;
use crate::store::files::replace;

/// The index's stamp, then its paths in order.
#[derive(Default)]
pub struct Tracked(Vec<u8>);

impl Tracked {
    /// The answer is cached in the folder `cache` until the index changes.
    pub fn of(project: &Project, cache: &Path) -> Option<Self> {
        let mut bytes = Vec::new();
        Stamp::at(&project.git_dir.as_ref()?.join("index"))?.write(&mut bytes);
        let copy = cache.join(format!("{:x}.tracked", path_digest(&project.root)));
        if let Some(kept) = fs::read(&copy).ok().filter(|kept| kept.starts_with(&bytes)) {
            return Some(Tracked(kept));
        }
        bytes.append(&mut project.git().tracked()?);
        // Without a copy, git is asked again.
        let _ = replace(&copy, &bytes);
        Some(Tracked(bytes))
    }

    /// The tracked files that are, or are inside, one of `ignored`.
    /// `git ls-files --ignored` gives the same, but tests every file against the rules.
    pub fn among(&self, ignored: &[OsString]) -> Vec<PathBuf> {
        let tracked: Vec<_> = records(self.0.get(Stamp::BYTES..).unwrap_or_default()).collect();
        let mut found = Vec::new();
        for name in ignored {
            found.extend(tracked.binary_search(&name.as_bytes()).ok().map(|_| name.into()));
            let folder = [name.as_bytes(), b"/"].concat();
            let from = tracked[tracked.partition_point(|file| **file < *folder)..].iter();
            found.extend(from.take_while(|file| file.starts_with(&folder)).map(|file| path(file)));
        }
        found
    }
}
