//! Reads what was added to a rollout since the last hook, for the things that no hook tells: which
//! skills the model really got, how a command ended, compactions, forks, rewinds, and what a
//! subagent started with.

mod rows;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::transcript::history::{self, History};
use super::transcript::meta::{Meta, file_id, locate};
use super::{status, title};
use crate::action::{Action, Call, Intent, Process, Step};
use crate::event::{Millis, now};
use crate::settings::Settings;
use crate::status::{Need, Signal};

/// The notes hold this many subagents. An older one that is woken again is read from its end.
const MOST_AGENTS: usize = 32;
/// Some commands never report their end, so only the latest are noted.
const MOST_COMMANDS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    main: Option<Cursor>,
    /// The latest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    agents: Vec<Cursor>,
    /// When any agent last began a tool call.
    last_call: Millis,
    /// The [`status::digest`] and the call's id of each command that may yet ask for permission.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<(String, String)>,
}

impl Notes {
    /// Gives a request for permission the id of its call.
    fn follow_commands(&mut self, action: &mut Action, settings: &Settings) {
        let noted = &mut self.commands;
        match action {
            Action::Before(Call {
                id: Some(id), intent: Intent::Shell { command, .. }, ..
            }) => {
                noted.splice(..0, status::digest(command, settings).map(|it| (it, id.clone())));
                noted.truncate(MOST_COMMANDS);
            }
            Action::After(call, _) => noted.retain(|(_, id)| Some(id) != call.id.as_ref()),
            Action::Signal(Signal::Waiting(Need::Permission, id)) => {
                let found = noted.iter().find(|(digest, _)| Some(digest) == id.as_ref());
                *id = found.map(|(_, id)| id.clone());
            }
            Action::TurnEnd(_) => noted.clear(),
            _ => {}
        }
    }
}

/// How far one rollout has been read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    /// For a subagent, this is also its own id.
    file: String,
    /// In bytes. A subagent has none until its first hook.
    read: Option<u64>,
    /// The skills that a command has read, with its id, until its output goes to the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unseen: Vec<(String, Option<String>)>,
    /// Whether the subagent has stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
}

impl Cursor {
    fn of(file: &str) -> Cursor {
        Cursor { file: file.into(), ..Cursor::default() }
    }
}

struct Follower<'f> {
    /// The hook's own step.
    step: &'f mut Step,
    /// What came before it.
    steps: Vec<Step>,
    notes: Notes,
    settings: &'f Settings,
}

pub fn unreported(step: &mut Step, saved: &mut Value, settings: &Settings) -> Vec<Step> {
    let mut notes: Notes = serde_json::from_value(saved.take()).unwrap_or_default();
    step.actions.iter_mut().for_each(|action| notes.follow_commands(action, settings));
    let mut follower = Follower { step, steps: Vec::new(), notes, settings };
    match (follower.step.transcript.clone(), follower.step.agent.clone()) {
        (Some(path), Some(agent)) => follower.subagent(&agent, &path),
        (Some(path), None) => follower.main(&path),
        (None, _) => {}
    }
    if follower.has(|action| matches!(action, Action::Before(_))) {
        follower.notes.last_call = now();
    }
    let Follower { mut notes, steps, .. } = follower;
    notes.agents.drain(..notes.agents.len().saturating_sub(MOST_AGENTS));
    *saved = serde_json::to_value(notes).unwrap_or_default();
    steps
}

impl Follower<'_> {
    fn has(&self, wanted: fn(&Action) -> bool) -> bool {
        self.step.actions.iter().any(wanted)
    }

    fn main(&mut self, path: &Path) {
        let ends_session = self.has(|action| matches!(action, Action::SessionEnd));
        let mut cursor = match self.notes.main.take() {
            Some(cursor) if cursor.file == file_id(path) => cursor,
            // A rewind with no prompt after it changes nothing yet.
            Some(cursor) if ends_session => return self.notes.main = Some(cursor),
            previous => self.new_file(path, previous),
        };
        self.advance(&mut cursor, path, None);
        self.notes.main = Some(cursor);
        if ends_session || self.has(|action| matches!(action, Action::TurnEnd(_))) {
            self.catch_up_with_subagents(path);
            let title = title::recent(&self.step.session.to_string(), self.settings);
            self.steps.extend(title.map(|title| self.beside(None, Action::Titled(title))));
        }
    }

    /// A file that is new to us is not read, however long it is, unless a fork or a rewind began it.
    fn new_file(&mut self, path: &Path, previous: Option<Cursor>) -> Cursor {
        let cursor = Cursor::of(file_id(path));
        let goes_on = |meta: Meta| meta.history_base.is_some() || meta.forked_from_id.is_some();
        let starts = self.has(|action| matches!(action, Action::SessionStart));
        if previous.is_none() && !(starts && Meta::of_file(path).is_some_and(goes_on)) {
            return cursor;
        }
        let (mut rollout, _) = history::read_own(path, self.settings);
        let mut actions = rollout.steps.iter().flat_map(|(_, past)| &past.step.actions);
        let is_resumed = actions.any(|action| matches!(action, Action::Prompt { .. }));
        if is_resumed && previous.is_none() {
            return cursor;
        }
        let earlier = previous.and_then(|it| History::of_file(&it.file, path, self.settings));
        let (origin, _) = history::origin(&mut rollout, earlier, self.settings);
        self.steps.extend(origin.map(|origin| self.beside(None, origin)));
        // Codex compacts before the first prompt if the new thread has another model.
        self.keep(rollout.steps);
        cursor
    }

    fn subagent(&mut self, agent: &str, path: &Path) {
        let known = self.notes.agents.iter().position(|cursor| cursor.file == agent);
        let start = self.step.actions.iter().position(|it| matches!(it, Action::AgentStart(_)));
        if let Some(start) = start {
            if known.is_some() {
                self.step.actions.remove(start);
            } else if let Some(meta) = Meta::of_file(path) {
                self.step.actions[start] = Action::AgentStart(meta.started());
            }
        }
        let mut cursor = known.map_or_else(|| Cursor::of(agent), |at| self.notes.agents.remove(at));
        self.advance(&mut cursor, path, Some(agent));
        cursor.stopped = self.has(|action| matches!(action, Action::AgentStop(_)));
        self.notes.agents.push(cursor);
    }

    /// A subagent that fails or is interrupted has no last hook.
    fn catch_up_with_subagents(&mut self, near: &Path) {
        for mut cursor in std::mem::take(&mut self.notes.agents) {
            let is_running = !cursor.stopped && cursor.read.is_some();
            let agent = cursor.file.clone();
            if let Some(path) = is_running.then(|| locate(&agent, near, self.settings)).flatten() {
                self.advance(&mut cursor, &path, Some(&agent));
            }
            self.notes.agents.push(cursor);
        }
    }

    /// Another step in the same session and place.
    fn beside(&self, agent: Option<&str>, action: Action) -> Step {
        let (agent, process, actions) = (agent.map(Into::into), Process::default(), vec![action]);
        Step { agent, turn: None, transcript: None, process, actions, ..self.step.clone() }
    }
}
