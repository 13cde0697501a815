//! The tool calls of all sessions that have started and not reported back, a small file each.
//!
//! A call's file is a line of JSON on the call, then a line for each update. Other hooks only
//! append to it, so it needs no lock. All direct edits of one agent reuse one file, because
//! creating and removing a file for each would take a tenth of the hook's time.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::open_call::{OpenCall, Stamped, Update};
use crate::changes::{Snapshot, digest};
use crate::event::SessionId;
use crate::store::Store;
use crate::store::files::{age, names_in, open_private};

/// An edit that has not reported back after this long is no longer under way.
const LONGEST_EDIT: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Edit,
    Shell,
    /// A hand-off, which its own process watches.
    Handoff,
    /// A shell call whose changes were recorded. It is kept so that a hook which is registered
    /// twice does not take the second report for a command whose start it missed.
    Ended,
    /// An agent's commands that need no snapshot, a line each. Another hook may rewrite one into a
    /// command that does need one, and then this shows that we did see its start.
    Unwatched,
}

const KINDS: [CallKind; 5] =
    [CallKind::Edit, CallKind::Shell, CallKind::Handoff, CallKind::Ended, CallKind::Unwatched];

/// What a call's file name tells: digests of the session, the agent and the call's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub session: u64,
    pub agent: u64,
    call: u64,
    pub kind: CallKind,
}

impl Key {
    pub fn new(session: &SessionId, agent: Option<&str>, call: &str, kind: CallKind) -> Self {
        let (session, agent) = (digest(session.as_str()), digest(agent.unwrap_or_default()));
        Key { session, agent, call: digest(call), kind }
    }

    fn name(self) -> String {
        format!("{:x}-{:x}-{:x}-{:x}", self.session, self.agent, self.call, self.kind as u8)
    }

    fn named(name: &str) -> Option<Self> {
        let mut parts = name.split('-');
        let mut next = || u64::from_str_radix(parts.next()?, 16).ok();
        let (session, agent, call) = (next()?, next()?, next()?);
        Some(Key { session, agent, call, kind: *KINDS.get(next()? as usize)? })
    }

    pub fn is_same_call(self, other: Key) -> bool {
        self == other.with_kind(self.kind)
    }

    pub fn with_kind(self, kind: CallKind) -> Self {
        Key { kind, ..self }
    }
}

pub struct Calls {
    /// Snapshots keep their cache here too.
    pub dir: PathBuf,
}

impl Calls {
    pub fn of(store: &Store) -> Self {
        Calls { dir: store.state_dir().join("calls") }
    }

    fn path(&self, key: Key) -> PathBuf {
        self.dir.join(key.name())
    }

    fn snapshot_path(&self, key: Key) -> PathBuf {
        self.path(key.with_kind(CallKind::Shell)).with_extension("tree")
    }

    pub fn list(&self) -> Vec<Key> {
        names_in(&self.dir).filter_map(|name| Key::named(&name)).collect()
    }

    /// The calls that will still compare a snapshot with the files, or are doing so now.
    pub fn watching(&self) -> Vec<Key> {
        let mut keys = self.list();
        keys.retain(|&key| match key.kind {
            CallKind::Shell | CallKind::Handoff => true,
            CallKind::Ended => self.snapshot_path(key).exists(),
            CallKind::Edit | CallKind::Unwatched => false,
        });
        keys
    }

    pub fn note_unwatched(&self, key: Key) -> io::Result<()> {
        append(open_private(&self.unwatched_path(key), File::options().append(true))?.0, &key.call)
    }

    pub fn is_unwatched(&self, key: Key) -> bool {
        let lines = fs::read_to_string(self.unwatched_path(key)).unwrap_or_default();
        lines.lines().any(|line| line.parse() == Ok(key.call))
    }

    fn unwatched_path(&self, key: Key) -> PathBuf {
        self.path(Key { call: 0, kind: CallKind::Unwatched, ..key })
    }

    /// Returns whether the call is new.
    pub fn open(&self, key: Key, call: &OpenCall) -> io::Result<bool> {
        match open_private(&self.path(key), File::options().append(true).create_new(true)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            opened => append(opened?.0, call).map(|()| true),
        }
    }

    /// Writes an edit to its agent's file; `None` clears that file.
    pub fn note_edit(&self, key: Key, edit: Option<&OpenCall>) -> io::Result<()> {
        let (file, before) = open_private(&self.path(key), File::options().write(true))?;
        let mut line = edit.map(serde_json::to_vec).transpose()?.unwrap_or_default();
        line.resize((line.len() + 1).max(before.len() as usize), b'\n');
        file.write_all_at(&line, 0)
    }

    /// Adds to a call's file, unless it was closed meanwhile.
    pub fn update(&self, key: Key, update: &Update) -> io::Result<()> {
        let open = |key| File::options().append(true).open(self.path(key));
        match open(key).or_else(|_| open(key.with_kind(CallKind::Ended))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            opened => append(opened?, update),
        }
    }

    pub fn read(&self, key: Key) -> Option<OpenCall> {
        let bytes = match fs::read(self.path(key)) {
            // Its own hook may have just taken it.
            Err(_) if key.kind == CallKind::Shell => {
                return self.read(key.with_kind(CallKind::Ended));
            }
            bytes => bytes.ok()?,
        };
        OpenCall::from_lines(&bytes, key.agent)
    }

    /// Locks a hand-off's file until the result is dropped, to show that its process is alive.
    pub fn hold(&self, key: Key, model: &str) -> io::Result<File> {
        let file = File::open(self.path(key))?;
        file.lock()?;
        self.update(key, &Update::Model(model.into())).map(|()| file)
    }

    /// Closes a hand-off whose process died holding it. Only one hook gets it.
    pub fn take_if_dead(&self, key: Key) -> Option<OpenCall> {
        let call = self.read(key).filter(|call| call.model.is_some())?;
        File::open(self.path(key)).ok()?.try_lock().ok()?;
        fs::remove_file(self.path(key)).ok().map(|()| call)
    }

    /// The files that direct edits are changing at this moment, as they were before.
    pub fn being_edited(&self) -> Vec<Stamped> {
        let edits = self.list().into_iter().filter(|key| key.kind == CallKind::Edit);
        let edits = edits.filter(|&key| age(&self.path(key)) < LONGEST_EDIT);
        edits.filter_map(|key| self.read(key)).flat_map(|edit| edit.files).collect()
    }

    pub fn keep_snapshot(&self, key: Key, snapshot: &Snapshot) -> io::Result<()> {
        snapshot.write(open_private(&self.snapshot_path(key), File::options().write(true))?.0)
    }

    pub fn snapshot(&self, key: Key) -> Option<Snapshot> {
        Snapshot::read(fs::read(self.snapshot_path(key)).ok()?)
    }

    /// Marks a shell call as ended, and returns its new key. If hooks race, only one gets it.
    pub fn take_ended(&self, key: Key) -> Option<Key> {
        let done = key.with_kind(CallKind::Ended);
        fs::rename(self.path(key), self.path(done)).ok().map(|()| done)
    }

    pub fn exists(&self, key: Key) -> bool {
        self.path(key).exists()
    }

    pub fn drop_snapshot(&self, key: Key) {
        // What cannot be removed now is swept later.
        let _ = fs::remove_file(self.snapshot_path(key));
    }

    pub fn close(&self, key: Key) {
        let _ = fs::remove_file(self.path(key));
    }
}

fn append(mut file: File, line: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(line)?;
    line.push(b'\n');
    file.write_all(&line)
}

#[cfg(test)]
mod tests {
    use super::super::open_call::Progress::{MovedOn, Prompted};
    use super::*;

    #[test]
    fn a_call_opens_once_takes_updates_and_ends_once() {
        let dir = tempfile::tempdir().unwrap();
        let calls = Calls { dir: dir.path().join("calls") };
        let key = Key::new(&SessionId::new("s"), Some("agent"), "1", CallKind::Shell);
        assert_eq!([(); 2].map(|()| calls.open(key, &OpenCall::default()).unwrap()), [true, false]);
        for progress in [Prompted, MovedOn] {
            calls.update(key, &Update::Progress(progress)).unwrap();
        }
        let ended = calls.take_ended(key).unwrap();
        assert_eq!((calls.take_ended(key), calls.read(ended).unwrap().progress), (None, Prompted));
        calls.update(key, &Update::Progress(MovedOn)).unwrap();
        assert_eq!(calls.list(), [ended]);
    }
}
