//! Results that are slow to compute, kept for the next process. Each is deleted after a day.

use std::hash::Hash;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::checkpoint::BUILD;
use super::files::{read_whole, replace};
use crate::digest::digest;

impl Store {
    pub(super) fn cache_dir(&self) -> PathBuf {
        self.state_dir().join("cache")
    }

    /// The file that holds what is kept under `key`.
    pub(crate) fn cache_path(&self, key: impl Hash) -> PathBuf {
        self.cache_dir().join(format!("{:016x}", digest(key)))
    }

    /// What this build has kept under `key`. Another build may lay its values out otherwise.
    pub(crate) fn recall<T: DeserializeOwned>(&self, key: impl Hash) -> Option<T> {
        postcard::from_bytes(&read_whole(&self.cache_path((key, *BUILD))).ok()?).ok()
    }

    pub(crate) fn keep(&self, key: impl Hash, value: &impl Serialize) {
        // If it cannot be kept, the next process computes it again.
        let _ = postcard::to_stdvec(value)
            .map(|bytes| replace(&self.cache_path((key, *BUILD)), &bytes));
    }

    /// `parse(text)`, from the cache if that text of `file` was parsed before.
    pub(crate) fn cached<T: Serialize + DeserializeOwned, E>(
        &self,
        file: &Path,
        text: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, E> {
        let key = (file, digest(text));
        self.recall(key).map_or_else(|| parse(text).inspect(|value| self.keep(key, value)), Ok)
    }
}
