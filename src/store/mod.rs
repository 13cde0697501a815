//! The folder of logs: append, read, follow, list and choose sessions, and their state files.

mod append;
mod cache;
pub mod catalog;
mod checkpoint;
pub mod failures;
pub mod files;
pub mod focus;
pub mod host_marks;
mod index;
pub mod live;
mod looked;
mod lookup;
mod read;
pub mod records;
pub mod rulebook;
mod shell_starts;
pub mod side_pane;
pub mod state;
mod sweep;
#[cfg(test)]
pub(crate) mod tests;
pub mod watch;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rayon::prelude::*;

pub use append::Stamp;
pub(crate) use index::{Contents, FOLLOW_RENAME};
pub use read::Follower;

use crate::error::hinted;
use crate::event::{Event, Millis, SessionId};
use crate::timeline::Timeline;

/// Fewer logs are looked up in less time than it takes to start threads.
const MANY: usize = 1000;

const LOG_SUFFIX: &str = ".ndjson";

/// A folder of session logs.
#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
}

/// A log as the folder lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// Its session.
    pub id: SessionId,
    /// The time of its newest event.
    pub modified: Millis,
    /// Its size in bytes.
    pub size: u64,
}

impl Store {
    /// The store in `dir`, which need not exist yet.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Store { dir: dir.into() }
    }

    /// The folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where a session's log is.
    pub fn log_path(&self, id: &SessionId) -> PathBuf {
        self.dir.join(format!("{id}{LOG_SUFFIX}"))
    }

    /// The subfolder for everything that is not a log.
    pub(crate) fn state_dir(&self) -> PathBuf {
        self.dir.join("state")
    }

    /// The session whose log has this file name.
    pub(crate) fn session_of(file_name: &std::ffi::OsStr) -> Option<SessionId> {
        let name = file_name.to_string_lossy();
        name.strip_suffix(LOG_SUFFIX)?.to_owned().try_into().ok()
    }

    /// The sessions that have a log, in no order.
    pub fn sessions(&self) -> Result<Vec<SessionId>> {
        Ok(self.entries()?.map(|(id, _)| id).collect())
    }

    /// Every log, newest first.
    pub fn logs(&self) -> Result<Vec<Log>> {
        let entries: Vec<_> = self.entries()?.collect();
        let log = |(id, entry): (SessionId, fs::DirEntry)| match entry.metadata() {
            Ok(file) if !file.is_symlink() => Some(Log::new(id, &file)),
            _ => self.log(&id),
        };
        let mut logs: Vec<Log> = if entries.len() > MANY {
            entries.into_par_iter().filter_map(log).collect()
        } else {
            entries.into_iter().filter_map(log).collect()
        };
        logs.sort_unstable_by(|a, b| b.modified.cmp(&a.modified).then_with(|| a.id.cmp(&b.id)));
        Ok(logs)
    }

    /// A session's log, if it has one.
    pub fn log(&self, id: &SessionId) -> Option<Log> {
        Some(Log::new(id.clone(), &fs::metadata(self.log_path(id)).ok()?))
    }

    fn entries(&self) -> Result<impl Iterator<Item = (SessionId, fs::DirEntry)>> {
        let entries = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other.with_context(|| format!("cannot list {}", self.dir.display()))?),
        };
        let entries = entries.into_iter().flatten().flatten();
        Ok(entries.filter_map(|entry| Some((Self::session_of(&entry.file_name())?, entry))))
    }

    /// The session with this id, or the only one whose id starts so or has this short form.
    pub fn find(&self, prefix: &str) -> Result<SessionId> {
        let exact = SessionId::new(prefix);
        if !prefix.is_empty() && self.knows(&exact) {
            return Ok(exact);
        }
        let mut found = self.sessions()?;
        found.extend(self.marked_live());
        Store::choose(prefix, found, "run skill-audit list")
    }

    /// The same among these sessions. The `hint` is for when none matches.
    pub(crate) fn choose(prefix: &str, mut found: Vec<SessionId>, hint: &str) -> Result<SessionId> {
        let exact = SessionId::new(prefix);
        found.retain(|id| {
            id.as_str().starts_with(prefix)
                || id.as_str().starts_with(exact.as_str())
                || id.short() == prefix
        });
        found.sort_unstable();
        found.dedup();
        match found.as_slice() {
            [] => Err(hinted(format!("no session matches {prefix:?}"), hint)),
            [first, rest @ ..] if rest.is_empty() || first.as_str() == prefix => Ok(first.clone()),
            many => {
                let some: Vec<&str> = many.iter().take(3).map(SessionId::as_str).collect();
                let cause = format!("{} sessions match {prefix:?}", many.len());
                Err(hinted(cause, format!("give more of the id, such as {}", some.join(" or "))))
            }
        }
    }

    /// Whether the session has a log, or has started and has no event yet.
    pub(crate) fn knows(&self, id: &SessionId) -> bool {
        self.log_path(id).exists() || self.state_path(id).exists()
    }

    /// Calls `each` with a log's events in file order, and returns how many lines were damaged.
    pub fn read(&self, id: &SessionId, each: impl FnMut(&Event<'_>)) -> Result<usize> {
        let mut follower = Follower::new(self.log_path(id));
        follower.advance(each)?;
        Ok(follower.damaged())
    }

    /// A session's events folded into runs; a skill's claim ends after `idle` of silence.
    pub(crate) fn timeline(&self, id: &SessionId, idle: Millis) -> Result<Timeline> {
        let mut timeline = Timeline::new(idle);
        Follower::new(self.log_path(id)).fold_into(&mut timeline)?;
        Ok(timeline)
    }
}

impl Log {
    fn new(id: SessionId, file: &fs::Metadata) -> Self {
        Log { id, modified: modified(file), size: file.len() }
    }
}

/// A file's modification time.
pub(crate) fn modified(file: &fs::Metadata) -> Millis {
    let time = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    Timestamp::try_from(time).unwrap_or_default().as_millisecond()
}
