//! The single paths outside any project that a command names.
//!
//! Any word of a command may be taken for such a path, even a password. So a name is stored only
//! if a file has it. Of the others we keep the folder that exists, and a digest of the name in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::path_digest;
use crate::store::files::paths_in;

/// The named paths that did not exist.
#[derive(Default, Serialize, Deserialize)]
pub struct Missing(BTreeMap<PathBuf, BTreeSet<u64>>);

impl Missing {
    pub fn among(paths: &[PathBuf]) -> Self {
        let mut missing = Missing::default();
        for path in paths {
            let absent = path.ancestors().take_while(|path| fs::symlink_metadata(path).is_err());
            if let Some((path, folder)) =
                absent.last().and_then(|path| Some((path, path.parent()?)))
            {
                missing.0.entry(folder.to_owned()).or_default().insert(path_digest(path));
            }
        }
        missing
    }

    /// Those that exist now. For a path in a new folder, this gives the outermost new folder.
    pub fn created(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().flat_map(|(folder, keys)| {
            paths_in(folder).filter(|path| keys.contains(&path_digest(path)))
        })
    }
}
