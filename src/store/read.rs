//! Reads a log, and then only what is appended to it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::files::{file_id, open_to_read};
use crate::event::{Event, Kind};
use crate::timeline::Timeline;

const BLOCK: u64 = 32 * 1024;
/// A record longer than this is damaged.
const LONGEST_RECORD: usize = 16 << 20;
/// How many of the last bytes read are kept, to notice a log that was rewritten in place.
const MARK: u64 = 256;

/// A place in a log.
#[derive(Debug, Serialize, Deserialize)]
pub struct Follower {
    path: PathBuf,
    file: Option<(u64, u64)>,
    /// Where the next record starts.
    offset: u64,
    /// The bytes just before `offset`.
    mark: Vec<u8>,
    damaged: usize,
    /// Whether the log ends in a record that is not whole, which is read again next time.
    torn: bool,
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
        Follower { path, file: None, offset: 0, mark: Vec::new(), damaged: 0, torn: false }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn damaged(&self) -> usize {
        self.damaged + usize::from(self.torn)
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
                && mark(file, self.offset).is_ok_and(|mark| mark == self.mark)
        });
        if self.file.is_some() && !same {
            *self = Follower::new(std::mem::take(&mut self.path));
            return Ok(Progress::Restarted);
        }
        let Some((file, metadata)) = opened else { return Ok(Progress::Read) };
        self.file = Some(file_id(&metadata));
        self.read_records(&file, metadata.len().saturating_sub(self.offset), each)?;
        self.mark = mark(&file, self.offset).unwrap_or_default();
        Ok(Progress::Read)
    }

    /// A record runs up to the next line that starts with `{`, so it may span lines.
    fn read_records(
        &mut self,
        file: &File,
        mut unread: u64,
        each: &mut impl FnMut(&Event<'_>),
    ) -> io::Result<()> {
        let boundary = memmem::Finder::new(b"\n{");
        let mut buffer = Vec::new();
        let mut overlong = false;
        while unread > 0 {
            let (searched, wanted) = (buffer.len().saturating_sub(1), BLOCK.min(unread));
            let kept = buffer.len();
            buffer.resize(kept + wanted as usize, 0);
            let read = file.read_at(&mut buffer[kept..], self.offset + kept as u64)?;
            buffer.truncate(kept + read);
            unread = if read == 0 { 0 } else { unread - read as u64 };
            let mut start = 0;
            for end in boundary.find_iter(&buffer[searched..]).map(|at| searched + at + 1) {
                let whole = !std::mem::take(&mut overlong) && parse(&buffer[start..end], each).1;
                self.damaged += usize::from(!whole);
                start = end;
            }
            if buffer.len() - start > LONGEST_RECORD {
                (start, overlong) = (buffer.len() - 1, true);
            }
            buffer.drain(..start);
            self.offset += start as u64;
        }
        let (used, whole) = parse(&buffer, each);
        self.offset += used as u64;
        self.torn = overlong || !whole;
        Ok(())
    }
}

fn mark(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; MARK.min(offset) as usize];
    file.read_exact_at(&mut bytes, offset.saturating_sub(MARK))?;
    Ok(bytes)
}

/// Passes on the events in `record`; returns how many bytes that took, and whether that was all.
fn parse(record: &[u8], each: &mut impl FnMut(&Event<'_>)) -> (usize, bool) {
    /// A line of a kind that we do not know need not have our fields, or our types.
    #[derive(Deserialize)]
    struct Foreign {
        kind: Kind,
    }
    let mut rest = record;
    loop {
        let used = record.len() - rest.len();
        rest = rest.strip_prefix(b"\xef\xbb\xbf").unwrap_or(rest).trim_ascii_start();
        if rest.is_empty() {
            return (record.len(), true);
        }
        // Nearly every record is one event in valid UTF-8, and parses a fifth quicker as such.
        if let Ok(Ok(event)) = &str::from_utf8(rest).map(serde_json::from_str::<Event>)
            && is_whole(event)
        {
            each(event);
            return (record.len(), true);
        }
        let mut events = serde_json::Deserializer::from_slice(rest).into_iter::<Event>();
        match events.next() {
            Some(Ok(event)) if event.kind == Kind::Unknown => {}
            Some(Ok(ref event)) if is_whole(event) => each(event),
            _ => {
                let foreign = serde_json::from_slice::<Foreign>(rest);
                let foreign = foreign.is_ok_and(|line| line.kind == Kind::Unknown);
                return (if foreign { record.len() } else { used }, foreign);
            }
        }
        rest = &rest[events.byte_offset()..];
    }
}

fn is_whole(event: &Event<'_>) -> bool {
    match event.kind {
        Kind::Skill => !event.name.is_empty(),
        Kind::File => !event.path.is_empty(),
        Kind::Untracked | Kind::Denied | Kind::Handoff => true,
        Kind::Unknown => false,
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
        Follower::new(PathBuf::new()).read_records(&file, length, &mut each).ok()?;
        if origin.is_some() {
            break;
        }
    }
    origin
}
