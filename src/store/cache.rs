//! Results that are slow to compute, kept for the next process. Each is deleted after a day.

use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::checkpoint::BUILD;
use super::files::{read_whole, replace};

fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

impl Store {
    /// The file that holds what is kept under `key`.
    pub(crate) fn cache_path(&self, key: impl Hash) -> PathBuf {
        self.checkpoints_dir().join(format!(".{:016x}", digest(key)))
    }

    /// `parse(text)`, from the cache if this build has parsed that text of `file` before.
    pub(crate) fn cached<T: Serialize + DeserializeOwned, E>(
        &self,
        file: &Path,
        text: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, E> {
        let (path, seal) = (self.cache_path(file), digest((text, *BUILD)).to_le_bytes());
        let kept = read_whole(&path).unwrap_or_default();
        if let Some(Ok(value)) = kept.strip_prefix(&seal).map(postcard::from_bytes) {
            return Ok(value);
        }
        let value = parse(text)?;
        // If it cannot be kept, the next process parses the text again.
        let _ = postcard::to_extend(&value, seal.to_vec()).map(|bytes| replace(&path, &bytes));
        Ok(value)
    }
}
