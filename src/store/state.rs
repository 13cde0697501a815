//! What the hook remembers of a session between payloads. Losing it loses no event.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::files::{FileStamp, open_locked, read_whole};
use super::focus::TerminalPane;
use super::{Store, read};
use crate::event::{Millis, SessionId};
use crate::host::Host;
use crate::rules::Holdings;
use crate::status::Reported;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The starting directory, with symlinks resolved; empty until the first step.
    pub cwd: String,
    /// The repository of `cwd` as it was then, whatever has been made or removed there since.
    pub repo: String,
    pub host: Option<Host>,
    /// The latest human prompt.
    pub turn: Turn,
    /// The turn that each running subagent started under.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, Turn>,
    /// The skills that each agent holds. `None` until they have been read from the log.
    pub holdings: Option<Holdings>,
    /// By agent, the skills that a compaction dropped and that it has not been reminded of.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lost: BTreeMap<String, Vec<String>>,
    /// The agents that were kept from stopping in this turn.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub sent_back: BTreeSet<String>,
    /// By folder, the rules files that enforce rules in this session.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub enforced: BTreeMap<String, Enforced>,
    /// What `enforced` held before a person accepted the agent's change, in case they undo that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub released: BTreeMap<String, Enforced>,
    /// What the host's adapter remembers between hooks.
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub host_notes: serde_json::Value,
    /// `None` once the session has ended.
    pub presence: Option<Presence>,
    /// The host's process when the session ended. The next session in it leads back to this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_in: Option<u32>,
    pub unattended: bool,
    pub reported: Reported,
    /// The user gets no more notifications of a status that began at or before this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notified: Option<Millis>,
    /// The mistake in a rules file that the user was last told of.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub told: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub trigger: String,
    /// When it began; 0 if that was not seen.
    #[serde(default)]
    pub at: Millis,
    /// Whether an event of this turn holds the trigger yet.
    #[serde(default)]
    pub logged: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enforced {
    /// The file as the hook last saw it.
    pub stamp: FileStamp,
    /// Its text before the agent changed it, if the agent did.
    pub before_agent: Option<String>,
}

/// Where a session runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub pid: Option<u32>,
    /// A daemon that runs this session among others. `pid` is then its client, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<u32>,
    pub pane: Option<TerminalPane>,
    /// The file in which the host keeps the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<PathBuf>,
    /// When it last started or was prompted there.
    pub seen: Millis,
}

impl State {
    /// The trigger of the turn that an agent is in, the first time that it is asked for.
    pub fn unlogged_trigger(&mut self, agent: Option<&str>) -> Option<String> {
        let turn = agent.and_then(|agent| self.agents.get_mut(agent)).unwrap_or(&mut self.turn);
        (!std::mem::replace(&mut turn.logged, true)).then(|| turn.trigger.clone())
    }

    /// The subagents that were started in this turn and are still at work.
    pub fn subagents(&self) -> impl Iterator<Item = &str> {
        self.agents.iter().filter(|(_, turn)| turn.id == self.turn.id).map(|(id, _)| id.as_str())
    }

    pub fn has_subagents(&self) -> bool {
        self.subagents().next().is_some()
    }

    /// The turn that an agent is in.
    pub fn turn_of(&self, agent: Option<&str>) -> &Turn {
        agent.and_then(|agent| self.agents.get(agent)).unwrap_or(&self.turn)
    }
}

/// A session's state under its lock.
pub struct LockedState {
    pub state: State,
    path: PathBuf,
    /// With the bytes that it held.
    file: std::io::Result<(File, Vec<u8>)>,
}

impl Store {
    pub(crate) fn sessions_dir(&self) -> PathBuf {
        self.state_dir().join("sessions")
    }

    pub(super) fn state_path(&self, id: &SessionId) -> PathBuf {
        self.sessions_dir().join(format!("{id}.json"))
    }

    /// A session's state as last saved.
    pub(crate) fn state(&self, id: &SessionId) -> Option<State> {
        serde_json::from_slice(&read_whole(&self.state_path(id)).ok()?).ok()
    }

    /// Takes a session's state to change it. This cannot fail, so that events are recorded even
    /// where no state can be kept; [`LockedState::save`] reports that.
    pub(crate) fn lock_state(&self, id: &SessionId) -> LockedState {
        let path = self.state_path(id);
        let file = open_locked(&path, File::options().read(true).write(true)).and_then(
            |(file, metadata)| {
                let mut bytes = vec![0; metadata.len() as usize];
                file.read_exact_at(&mut bytes, 0)?;
                Ok((file, bytes))
            },
        );
        let saved = file.as_ref().ok().and_then(|(_, bytes)| serde_json::from_slice(bytes).ok());
        let state = saved.unwrap_or_else(|| match read::origin(&self.log_path(id)) {
            Some((cwd, _)) => State { cwd, ..State::default() },
            None => State::default(),
        });
        LockedState { state, path, file }
    }

    pub(crate) fn forget(&self, id: &SessionId) {
        for file in [self.state_path(id), self.checkpoint_path(id)] {
            // There may be none.
            let _ = fs::remove_file(file);
        }
        self.unmark_live(id);
    }
}

impl LockedState {
    /// Writes the state if it changed, and lets go of the lock.
    pub fn save(self) -> (State, Result<()>) {
        let saved = self.file.and_then(|(file, before)| {
            let mut bytes = serde_json::to_vec(&self.state)?;
            if bytes == before.trim_ascii_end() {
                return Ok(());
            }
            // Padding makes it one write, with no truncation for a reader to fall into.
            bytes.resize(bytes.len().max(before.len()), b' ');
            file.write_all_at(&bytes, 0)
        });
        (self.state, saved.with_context(|| format!("cannot write {}", self.path.display())))
    }
}
