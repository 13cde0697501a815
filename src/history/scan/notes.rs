//! What scans remember between runs: the files that were read, and what was cleared.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::matching::{Signature, digest};
use crate::event::{Millis, SessionId};
use crate::hosts::transcripts::Transcript;
use crate::store::Store;
use crate::store::files::{open_private, replace};

/// Raise this whenever a scan would find more in a transcript than it did before. The next scan
/// then reads every file again.
const READER_VERSION: u8 = 3;

const READ: &str = "read.json";
const LEARNED: &str = "learned.json";
const CLEARED: &str = "cleared.json";

/// The folder of these notes, locked against other scans and clears.
pub struct Notes {
    dir: PathBuf,
    _lock: File,
}

/// Each version of a file that was read, and the time from which its events were taken.
pub type Read = HashMap<u64, Millis>;

/// What earlier scans found out that the logs do not show. `--rescan` learns it again.
#[derive(Default, Serialize, Deserialize)]
pub struct Learned {
    /// The session that each typed skill's row belongs to.
    pub rows: HashMap<u64, SessionId>,
    /// The global keys of events that a log holds without their ids, as the shell version wrote them.
    pub implied: HashMap<SessionId, HashSet<u64>>,
    /// Skill calls that failed, which cc-skill-trace records like any other.
    pub refused: HashMap<SessionId, Vec<Signature>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Cleared {
    /// Each session, and the time up to which it was cleared.
    pub sessions: HashMap<SessionId, Millis>,
    /// The global keys of their events. Without these, a scan would find the copies in a fork's
    /// transcript, and add them to the fork.
    #[serde(rename = "claims")]
    pub keys: HashSet<u64>,
}

/// A hash of a file's path and version, which changes when the file does.
pub fn version(transcript: &Transcript) -> u64 {
    let [a, b, c] = transcript.version.map(i64::to_le_bytes);
    digest(&[transcript.path.as_os_str().as_encoded_bytes(), &a, &b, &c, &[READER_VERSION]])
}

impl Notes {
    /// Waits for any other scan or clear to end.
    pub fn lock(store: &Store) -> Result<Self> {
        let dir = store.state_dir().join("scan");
        let lock = open_private(&dir.join("lock"), File::options().append(true))
            .and_then(|(file, _)| file.lock().map(|()| file))
            .with_context(|| format!("cannot write in {}", dir.display()))?;
        Ok(Notes { dir, _lock: lock })
    }

    pub fn read(&self) -> Read {
        self.load(READ).unwrap_or_default()
    }

    pub fn learned(&self) -> Learned {
        self.load(LEARNED).unwrap_or_default()
    }

    pub fn cleared(&self) -> Result<Cleared> {
        self.load(CLEARED)
    }

    pub fn save_progress(&self, learned: &Learned, read: &Read) -> Result<()> {
        self.save(LEARNED, learned)?;
        self.save(READ, read)
    }

    pub fn save_cleared(&self, cleared: &Cleared) -> Result<()> {
        self.save(CLEARED, cleared)
    }

    fn load<T: Default + DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.dir.join(name);
        let loaded = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        loaded.with_context(|| format!("cannot read {}", path.display()))
    }

    fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.dir.join(name);
        replace(&path, &serde_json::to_vec(value)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
