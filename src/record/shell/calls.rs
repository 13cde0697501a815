//! The tool calls of all sessions that have started and not reported back, a small file each.
//!
//! A call's file is a line of JSON on the call, then a line for each thing learnt since. Hooks of
//! other calls only ever append to it, so it needs no lock. An agent's direct edits take turns in
//! one file, because making and removing one for each would be a tenth of the hook's time.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::action::Call;
use crate::changes::{Snapshot, Stamp, digest};
use crate::event::SessionId;
use crate::store::Store;
use crate::store::files::{age, open_private};

/// An edit that has not reported back after this long is no longer under way.
const LONGEST_EDIT: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Edit,
    Shell,
    /// A hand-off, which its own process watches.
    Task,
    /// A shell call that was settled, kept for a hook that is registered twice.
    Done,
}

const SORTS: [Sort; 4] = [Sort::Edit, Sort::Shell, Sort::Task, Sort::Done];

/// What a call's file name tells: digests of the session, the agent and the call's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub session: u64,
    pub agent: u64,
    call: u64,
    pub sort: Sort,
}

pub type Stamped = (PathBuf, Option<Stamp>);

#[derive(Default, Serialize, Deserialize)]
pub struct Opened {
    pub id: Option<String>,
    pub tool: String,
    pub agent: Option<String>,
    /// The files of an edit, as they were.
    pub files: Vec<Stamped>,
    /// Whether the command may go on writing if it never reports back.
    pub may_linger: bool,
    /// Versions of files that are in a log already.
    #[serde(skip)]
    pub recorded: HashMap<PathBuf, Option<Stamp>>,
    /// Those of them that another agent edited directly.
    #[serde(skip)]
    pub edited_by_others: HashMap<PathBuf, Option<Stamp>>,
    /// Whether its agent has gone on to something else.
    #[serde(skip)]
    pub passed: bool,
    /// Whether a new prompt has come, so that later changes may be the user's.
    #[serde(skip)]
    pub stale: bool,
    /// A hand-off's model, once its process holds the call's lock.
    #[serde(skip)]
    pub held: Option<String>,
}

impl Opened {
    pub fn is(&self, call: &Call) -> bool {
        (&self.id, &self.tool) == (&call.id, &call.tool)
    }
}

#[derive(Serialize, Deserialize)]
pub enum News {
    /// A command changed these.
    Recorded(Vec<Stamped>),
    /// This agent edited these directly.
    Edited(u64, Vec<Stamped>),
    Passed,
    Stale,
    Held(String),
}

impl Key {
    pub fn new(session: &SessionId, agent: Option<&str>, call: &str, sort: Sort) -> Self {
        let (session, agent) = (digest(session.as_str()), digest(agent.unwrap_or_default()));
        Key { session, agent, call: digest(call), sort }
    }

    fn name(self) -> String {
        format!("{:x}-{:x}-{:x}-{:x}", self.session, self.agent, self.call, self.sort as u8)
    }

    fn named(name: &str) -> Option<Self> {
        let mut parts = name.split('-');
        let mut next = || u64::from_str_radix(parts.next()?, 16).ok();
        let (session, agent, call) = (next()?, next()?, next()?);
        Some(Key { session, agent, call, sort: *SORTS.get(next()? as usize)? })
    }

    pub fn as_sort(self, sort: Sort) -> Self {
        Key { sort, ..self }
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
        self.path(key.as_sort(Sort::Shell)).with_extension("tree")
    }

    pub fn list(&self) -> Vec<Key> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| Key::named(entry.file_name().to_str()?)).collect()
    }

    /// Returns whether the call is new.
    pub fn open(&self, key: Key, call: &Opened) -> io::Result<bool> {
        match open_private(&self.path(key), File::options().append(true).create_new(true)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            opened => append(opened?.0, call).map(|()| true),
        }
    }

    /// Puts an edit in its agent's file, or leaves that blank.
    pub fn note_edit(&self, key: Key, edit: Option<&Opened>) -> io::Result<()> {
        let (file, before) = open_private(&self.path(key), File::options().write(true))?;
        let mut line = edit.map(serde_json::to_vec).transpose()?.unwrap_or_default();
        line.resize((line.len() + 1).max(before.len() as usize), b'\n');
        file.write_all_at(&line, 0)
    }

    /// Adds to a call's file, unless it was closed meanwhile.
    pub fn tell(&self, key: Key, news: &News) -> io::Result<()> {
        match File::options().append(true).open(self.path(key)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            opened => append(opened?, news),
        }
    }

    pub fn read(&self, key: Key) -> Option<Opened> {
        let bytes = fs::read(self.path(key)).ok()?;
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let mut call: Opened = lines.clone().find_map(|line| serde_json::from_slice(line).ok())?;
        for news in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
            match news {
                News::Recorded(files) => call.recorded.extend(files),
                News::Edited(agent, files) => {
                    if agent != key.agent {
                        call.edited_by_others.extend(files.clone());
                    }
                    call.recorded.extend(files);
                }
                News::Passed => call.passed = true,
                News::Stale => call.stale = true,
                News::Held(model) => call.held = Some(model),
            }
        }
        Some(call)
    }

    /// Shows that a hand-off's process lives, for as long as the result is kept.
    pub fn hold(&self, key: Key, model: &str) -> io::Result<File> {
        let file = File::open(self.path(key))?;
        file.lock()?;
        self.tell(key, &News::Held(model.into())).map(|()| file)
    }

    /// Closes a hand-off whose process died holding it. Only one hook gets it.
    pub fn take_if_dead(&self, key: Key) -> Option<Opened> {
        let call = self.read(key).filter(|call| call.held.is_some())?;
        File::open(self.path(key)).ok()?.try_lock().ok()?;
        fs::remove_file(self.path(key)).ok().map(|()| call)
    }

    /// The files that direct edits are changing at this moment.
    pub fn being_edited(&self) -> Vec<PathBuf> {
        let edits = self.list().into_iter().filter(|key| key.sort == Sort::Edit);
        let edits = edits.filter(|&key| age(&self.path(key)) < LONGEST_EDIT);
        edits.filter_map(|key| self.read(key)).flat_map(|edit| edit.files).map(|f| f.0).collect()
    }

    pub fn keep_snapshot(&self, key: Key, snapshot: &Snapshot) -> io::Result<()> {
        snapshot.write(open_private(&self.snapshot_path(key), File::options().write(true))?.0)
    }

    pub fn snapshot(&self, key: Key) -> Option<Snapshot> {
        Snapshot::read(fs::read(self.snapshot_path(key)).ok()?)
    }

    /// Makes a shell call this hook's to settle, under the key returned. Only one hook gets it.
    pub fn claim(&self, key: Key) -> Option<Key> {
        let done = key.as_sort(Sort::Done);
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
        if key.sort == Sort::Shell {
            self.drop_snapshot(key);
        }
        let _ = fs::remove_file(self.path(key));
    }
}

fn append(mut file: File, line: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(line)?;
    line.push(b'\n');
    file.write_all(&line)
}
