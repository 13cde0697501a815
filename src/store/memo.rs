//! Answers that were worked out from the logs, kept for the next process that asks.
//!
//! Whoever recalls one checks that what it was made from is unchanged, so a memo is never needed.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::files::{open_private, open_to_read};
use crate::event::SessionId;

/// Where each log's session started.
pub(super) const ORIGINS: &str = "origins";

impl Store {
    fn memo_path(&self, name: &str) -> PathBuf {
        self.state_dir().join("memos").join(name)
    }

    pub(crate) fn recall<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let mut bytes = Vec::new();
        open_to_read(&self.memo_path(name)).ok()?.0.read_to_end(&mut bytes).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// A folder that takes no memo only costs the next process some time.
    pub(crate) fn memorise(&self, name: &str, answer: &impl Serialize) {
        let draft = self.memo_path(&format!(".{}", std::process::id()));
        let written = open_private(&draft, File::options().write(true).truncate(true))
            .and_then(|(mut file, _)| file.write_all(&serde_json::to_vec(answer)?))
            .and_then(|()| fs::rename(&draft, self.memo_path(name)));
        if written.is_err() {
            let _ = fs::remove_file(draft);
        }
    }

    pub(crate) fn glance_memo(id: &SessionId) -> String {
        format!("{id}.glance")
    }

    /// Drops the memos that tell of a session.
    pub(super) fn drop_memos(&self, id: &SessionId) {
        for name in [&Self::glance_memo(id), ORIGINS] {
            // There may be none.
            let _ = fs::remove_file(self.memo_path(name));
        }
    }
}
