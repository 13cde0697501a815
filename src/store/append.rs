//! The two ways a log changes: it is appended to, or deleted whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use foldhash::{HashSet, HashSetExt};
use memchr::{memchr, memmem, memrchr};

use super::files::open_locked;
use super::{Store, modified};
use crate::event::{Event, Identity, Millis, SessionId, now};

/// How much of a log's end an append looks at, so that its cost does not grow.
const TAIL: u64 = 64 * 1024;
/// The tail is read in pieces of this size. Allocating a buffer for all of it would cost more.
const PIECE: usize = 8 * 1024;

/// Where appended events get their time from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    /// They are happening: the time is now, but never earlier than the log's last event.
    Now,
    /// They are a backfill and keep their own.
    Keep,
}

impl Store {
    /// Appends events in one write. Repeats of events near the log's end are removed from
    /// `events`, so that it is left with what was written.
    pub fn append(&self, id: &SessionId, events: &mut Vec<Event<'_>>, stamp: Stamp) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let path = self.log_path(id);
        let appended = self.write_indexed(id, || {
            let (file, before) = open_locked(&path, File::options().read(true).append(true))?;
            append(&file, &before, events, stamp)
        });
        appended.with_context(|| format!("cannot append to {}", path.display()))
    }

    /// Deletes a session's log and state if `still_wanted` says so of the log as it is under its
    /// lock, and returns whether it did. An append that waits for the lock starts a new log.
    pub fn delete(
        &self,
        id: &SessionId,
        still_wanted: impl FnOnce(&super::Log) -> bool,
    ) -> Result<bool> {
        let path = self.log_path(id);
        let context = || format!("cannot delete {}", path.display());
        if !path.exists() {
            return Ok(false);
        }
        let (_locked, file) =
            open_locked(&path, File::options().append(true)).with_context(context)?;
        if !still_wanted(&super::Log::new(id.clone(), &file)) {
            return Ok(false);
        }
        fs::remove_file(&path).with_context(context)?;
        self.forget(id);
        Ok(true)
    }
}

fn append(
    mut file: &File,
    before: &fs::Metadata,
    events: &mut Vec<Event<'_>>,
    stamp: Stamp,
) -> io::Result<()> {
    let tail = Tail::read(file, before.len(), events)?;
    let known: Vec<Event> =
        tail.same_call.iter().filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let known: HashSet<Identity> = known.iter().filter_map(Event::identity).collect();
    events.retain(|event| event.identity().is_none_or(|identity| !known.contains(&identity)));
    if events.is_empty() {
        return Ok(());
    }

    let clock = now();
    let mut lines = if tail.torn && is_torn(file, before)? { vec![b'\n'] } else { Vec::new() };
    let mut newest = if before.len() > 0 { modified(before) } else { Millis::MIN };
    for event in events {
        if stamp == Stamp::Now {
            newest = clock.max(tail.last);
            event.at = newest;
        }
        newest = newest.max(event.at);
        serde_json::to_writer(&mut lines, event)?;
        lines.push(b'\n');
    }
    file.write_all(&lines)?;
    // The kernel's own stamp is too coarse to order two sessions, and wrong for a backfill.
    // The events are safe by now, so a file that we may write but do not own is no failure.
    let since_epoch = Duration::from_millis(newest.try_into().unwrap_or(0));
    let _ = file.set_modified(UNIX_EPOCH + since_epoch);
    Ok(())
}

/// Whether an unfinished last line is really torn. A writer that gave up on the lock may be in the
/// middle of writing it. Setting the file's time makes the kernel wait for that write to end.
fn is_torn(file: &File, before: &fs::Metadata) -> io::Result<bool> {
    let _ = file.set_modified(before.modified()?);
    Ok(file.metadata()?.len() == before.len())
}

/// What an append needs to know of a log's end.
struct Tail {
    torn: bool,
    /// The time of the last whole event.
    last: Millis,
    /// The lines that mention the call or turn of a new event. Only these can be its repeats.
    same_call: Vec<Vec<u8>>,
}

impl Tail {
    fn read(file: &File, size: u64, events: &[Event<'_>]) -> io::Result<Self> {
        let events = if size == 0 { &[] } else { events };
        let mut calls = HashSet::new();
        calls.extend(events.iter().filter_map(Event::identity).map(|identity| identity.call));
        let finders: Vec<_> = calls.into_iter().map(memmem::Finder::new).collect();
        let mut tail = Tail { torn: false, last: Millis::MIN, same_call: Vec::new() };
        let (mut offset, mut piece) = (size.saturating_sub(TAIL), Vec::with_capacity(2 * PIECE));
        while offset < size {
            // What is left in `piece` is the start of a line that the last read cut.
            let (kept, wanted) = (piece.len(), PIECE.min((size - offset) as usize));
            piece.resize(kept + wanted, 0);
            file.read_exact_at(&mut piece[kept..], offset)?;
            offset += wanted as u64;
            let whole = if offset == size {
                tail.torn = piece.last() != Some(&b'\n');
                piece.len()
            } else {
                memrchr(b'\n', &piece).map_or(0, |end| end + 1)
            };
            let lines = &piece[..whole];
            for hit in finders.iter().flat_map(|finder| finder.find_iter(lines)) {
                let start = memrchr(b'\n', &lines[..hit]).map_or(0, |end| end + 1);
                let length = memchr(b'\n', &lines[start..]).unwrap_or(whole - start);
                tail.same_call.push(lines[start..start + length].to_vec());
            }
            // Only the end of the log matters for the time, so little else is parsed.
            let parse = |line| serde_json::from_slice::<Event>(line).ok();
            let near_end = size - offset < PIECE as u64;
            if near_end
                && let Some(event) = lines.trim_ascii_end().rsplit(|&b| b == b'\n').find_map(parse)
            {
                tail.last = event.at;
            }
            piece.drain(..whole);
        }
        Ok(tail)
    }
}
