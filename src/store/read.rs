//! Reads a log, and then only what is appended to it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::files::{file_id, open_to_read};
use super::records::{Records, first};
use crate::event::{Event, Kind};
use crate::timeline::Timeline;

/// How many of the last bytes read are kept, to notice a log that was rewritten in place.
const MARK: u64 = 256;

/// Reads a log bit by bit, remembering how far it has got.
#[derive(Debug, Serialize, Deserialize)]
pub struct Follower {
    path: PathBuf,
    file: Option<(u64, u64)>,
    records: Records,
    /// The bytes just before those that are unread.
    mark: Vec<u8>,
}

/// What [`Follower::advance`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Whatever was appended has been read.
    Read,
    /// The log was deleted, truncated or replaced. Nothing was read; the next call starts over.
    Restarted,
}

impl Follower {
    pub fn new(path: PathBuf) -> Self {
        Follower { path, file: None, records: Records::default(), mark: Vec::new() }
    }

    pub fn offset(&self) -> u64 {
        self.records.offset
    }

    pub fn damaged(&self) -> usize {
        self.records.damaged()
    }

    /// Brings `timeline`, which holds what this follower has read so far, up to date.
    pub fn fold_into(&mut self, timeline: &mut Timeline) -> Result<()> {
        let read = loop {
            match self.advance(|event| timeline.push(event)) {
                Ok(Progress::Restarted) => timeline.clear(),
                other => break other,
            }
        };
        timeline.damaged = self.damaged();
        timeline.settle();
        read.map(drop)
    }

    /// Calls `each` with the events that were appended since the last call.
    pub fn advance(&mut self, mut each: impl FnMut(&Event<'_>)) -> Result<Progress> {
        let progress = self.try_advance(&mut each);
        progress.with_context(|| format!("cannot read {}", self.path.display()))
    }

    fn try_advance(&mut self, each: &mut impl FnMut(&Event<'_>)) -> io::Result<Progress> {
        let opened = match open_to_read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other?),
        };
        let same = opened.as_ref().is_some_and(|(file, metadata)| {
            self.file == Some(file_id(metadata))
                && mark(file, self.offset()).is_ok_and(|mark| mark == self.mark)
        });
        if self.file.is_some() && !same {
            *self = Follower::new(std::mem::take(&mut self.path));
            return Ok(Progress::Restarted);
        }
        let Some((file, metadata)) = opened else { return Ok(Progress::Read) };
        self.file = Some(file_id(&metadata));
        self.records.advance(&file, metadata.len(), |text| take(text, each))?;
        self.mark = mark(&file, self.offset()).unwrap_or_default();
        Ok(Progress::Read)
    }
}

fn mark(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; MARK.min(offset) as usize];
    file.read_exact_at(&mut bytes, offset.saturating_sub(MARK))?;
    Ok(bytes)
}

/// Passes on the event that `text` starts with, and returns its length; `None` if it is damaged.
fn take(text: &[u8], each: &mut impl FnMut(&Event<'_>)) -> Option<usize> {
    /// A line of a kind that we do not know need not have our fields, or our types.
    #[derive(Deserialize)]
    struct Foreign {
        kind: Kind,
    }
    match first(text) {
        Some((event, length)) => {
            each(&event);
            Some(length)
        }
        None => first(text)
            .and_then(|(Foreign { kind }, length)| (kind == Kind::Unknown).then_some(length)),
    }
}

/// The starting directory and host that a log's first events name.
pub fn origin(path: &Path) -> Option<(String, String)> {
    let (file, _) = open_to_read(path).ok()?;
    let mut origin = None;
    // Most first lines fit in the first try.
    for length in [1024, 1 << 20] {
        let mut each = |event: &Event<'_>| {
            origin = origin.take().or_else(|| Some((event.cwd.present()?, event.host.to_string())));
        };
        Records::default().advance(&file, length, |text| take(text, &mut each)).ok()?;
        if origin.is_some() {
            break;
        }
    }
    origin
}

/// Whether any of a log's last few hundred events happened in this worktree. None is parsed.
pub fn names_worktree(path: &Path, worktree: &Path) -> bool {
    const TAIL: u64 = 128 * 1024;
    let Ok((file, metadata)) = open_to_read(path) else { return false };
    let field = format!("\"worktree\":{}", serde_json::json!(worktree.to_string_lossy()));
    let mut tail = vec![0; TAIL.min(metadata.len()) as usize];
    file.read_exact_at(&mut tail, metadata.len().saturating_sub(TAIL)).is_ok()
        && memchr::memmem::find(&tail, field.as_bytes()).is_some()
}
