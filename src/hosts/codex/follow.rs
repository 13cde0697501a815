//! Reads what was added to a rollout since the last hook, for the things that no hook tells: which
//! skills a prompt really loaded, compactions, forks, rewinds, and what a subagent started with.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::HOST;
use super::transcript::history::{self, History};
use super::transcript::meta::{Meta, file_id, locate};
use super::transcript::reader::{self, Reader};
use super::transcript::row;
use crate::action::{Action, Process, Step};
use crate::event::now;
use crate::hosts::shared::transcript::PastStep;
use crate::settings::Settings;
use crate::store::files::open_to_read;

/// The notes hold this many subagents. An older one that is woken again is read from its end.
const MOST_AGENTS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    /// The id of the main thread's file, and how many of its bytes have been read.
    main: Option<(String, u64)>,
    /// The same by subagent, the latest last. It has no number until its first hook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    agents: Vec<(String, Option<u64>)>,
}

pub fn unreported(step: &mut Step, saved: &mut Value, settings: &Settings) -> Vec<Step> {
    let Some(path) = step.transcript.clone() else { return Vec::new() };
    let Ok(size) = path.metadata().map(|file| file.len()) else { return Vec::new() };
    let notes = serde_json::from_value(saved.take()).unwrap_or_default();
    let mut follower = Follower { path: &path, size, notes, settings, steps: Vec::new() };
    let from = match step.agent.clone() {
        Some(agent) => follower.enter_subagent(step, agent),
        None => follower.enter_main(step),
    };
    if let Some(from) = from {
        // The rollout tells of a compaction too, and with its id.
        step.actions.retain(|action| !matches!(action, Action::Compacted(_)));
        // A file that cannot be read now is tried again by the next hook.
        follower.size = follower.read(step, from).unwrap_or(from);
    }
    let Follower { mut notes, size, steps, .. } = follower;
    match (&step.agent, &mut notes.main) {
        (Some(agent), _) => {
            notes.agents.retain(|(other, _)| other != agent);
            notes.agents.push((agent.clone(), Some(size)));
        }
        (None, Some((file, read))) if file == file_id(&path) => *read = size,
        (None, _) => {}
    }
    notes.agents.drain(..notes.agents.len().saturating_sub(MOST_AGENTS));
    *saved = serde_json::to_value(notes).unwrap_or_default();
    steps
}

struct Follower<'f> {
    path: &'f Path,
    size: u64,
    notes: Notes,
    settings: &'f Settings,
    steps: Vec<Step>,
}

impl Follower<'_> {
    /// Returns where to read on. A file that is new to us is not read, however long it is, unless
    /// a fork or a rewind began it.
    fn enter_main(&mut self, step: &Step) -> Option<u64> {
        let any = |wanted: fn(&Action) -> bool| step.actions.iter().any(wanted);
        match &self.notes.main {
            Some((file, read)) if file == file_id(self.path) => return Some(*read),
            // A rewind with no prompt after it changes nothing yet.
            _ if any(|action| matches!(action, Action::SessionEnd)) => return None,
            _ => {}
        }
        let previous = self.notes.main.replace((file_id(self.path).into(), self.size));
        let goes_on = |meta: Meta| meta.history_base.is_some() || meta.forked_from_id.is_some();
        let starts = any(|action| matches!(action, Action::SessionStart));
        if previous.is_none() && !(starts && Meta::of_file(self.path).is_some_and(goes_on)) {
            return None;
        }
        let (mut rollout, _) = history::read_own(self.path, self.settings);
        let actions = rollout.steps.iter().flat_map(|(_, past)| &past.step.actions);
        let is_resumed = actions.into_iter().any(|it| matches!(it, Action::Prompt { .. }));
        if is_resumed && previous.is_none() {
            return None;
        }
        let earlier = previous.and_then(|(id, _)| History::of_file(&id, self.path, self.settings));
        let (origin, _) = history::origin(&mut rollout, earlier, self.settings);
        self.steps.extend(origin.map(|origin| beside(step, None, origin)));
        // Codex compacts before the first prompt if the new thread has another model.
        self.keep(step, rollout.steps);
        Some(self.size)
    }

    fn enter_subagent(&mut self, step: &mut Step, agent: String) -> Option<u64> {
        let known = self.notes.agents.iter().find(|(id, _)| *id == agent).map(|(_, read)| *read);
        if let Some(at) = step.actions.iter().position(|it| matches!(it, Action::AgentStart(_))) {
            if known.is_some() {
                step.actions.remove(at);
            } else if let Some(meta) = Meta::of_file(self.path) {
                step.actions[at] = Action::AgentStart(meta.started());
            }
        }
        known.flatten()
    }

    /// Reads the whole rows from this byte on, and returns where they end.
    fn read(&mut self, step: &Step, from: u64) -> io::Result<u64> {
        if from >= self.size {
            return Ok(self.size);
        }
        let (mut file, _) = open_to_read(self.path)?;
        file.seek(SeekFrom::Start(from))?;
        let mut rows = BufReader::new(file.take(self.size - from));
        let mut here = PastStep::new(HOST, &step.session.to_string(), "", now());
        (here.step.agent, here.step.cwd) = (step.agent.clone(), step.cwd.clone());
        let mut reader = Reader::after(here, self.path, self.settings);
        let (mut row, mut end, mut rollbacks) = (Vec::new(), from, 0);
        while rows.read_until(b'\n', &mut row)? > 0 && row.ends_with(b"\n") {
            end += row.len() as u64;
            match row::kind(&row).unwrap_or_default() {
                "task_started" | "message" | "compacted" | "CommandExecution" => {
                    reader.row(&row);
                }
                "SubAgentActivity" | "CollabAgentToolCall" => {
                    self.keep(step, reader.take_steps());
                    row::spawned(&row).into_iter().for_each(|id| self.spawned(step, id));
                }
                "thread_rolled_back" => rollbacks += 1,
                _ => {}
            }
            row.clear();
        }
        self.keep(step, reader.take_steps());
        if rollbacks > 0 {
            self.rolled_back(step, rollbacks);
        }
        Ok(end)
    }

    /// Keeps those of the steps that have no hook.
    fn keep(&mut self, step: &Step, steps: Vec<(u64, PastStep)>) {
        let has_no_hook = |it: &Action| matches!(it, Action::Skill { .. } | Action::Compacted(_));
        let steps = steps.into_iter().map(|(_, past)| past.step);
        let steps = steps.filter(|past| past.actions.iter().any(has_no_hook));
        self.steps.extend(steps.map(|past| Step { start_dir: step.start_dir.clone(), ..past }));
    }

    /// The subagent's own first hook may come only after its parent has read or lost a skill. It
    /// starts with what the parent held here.
    fn spawned(&mut self, step: &Step, id: String) {
        if self.notes.agents.iter().all(|(known, _)| *known != id)
            && let Some(meta) =
                locate(&id, self.path, self.settings).and_then(|f| Meta::of_file(&f))
        {
            self.steps.push(beside(step, Some(id.clone()), Action::AgentStart(meta.started())));
            self.notes.agents.push((id, None));
        }
    }

    /// An older Codex only counts the turns that it undid, so the whole file is read for their ids.
    fn rolled_back(&mut self, step: &Step, times: usize) {
        let (rollout, _) = reader::read(self.path, self.settings);
        let actions = rollout.steps.into_iter().flat_map(|(_, past)| past.step.actions);
        let mut rewinds: Vec<_> = actions.filter(|it| matches!(it, Action::Rewound(_))).collect();
        let latest = rewinds.drain(rewinds.len().saturating_sub(times)..);
        self.steps.extend(latest.map(|rewind| beside(step, step.agent.clone(), rewind)));
    }
}

/// Another step in the same session and place.
fn beside(step: &Step, agent: Option<String>, action: Action) -> Step {
    let (process, actions) = (Process::default(), vec![action]);
    Step { agent, turn: None, transcript: None, process, actions, ..step.clone() }
}
