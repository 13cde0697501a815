//! Turns the rows of one rollout into steps.

use std::io;
use std::path::{Path, PathBuf};

use super::calls::{self, Calls};
use super::meta::{Meta, thread_of};
use super::peek;
use super::row::Node;
use crate::action::{Action, Compacted, Rewound};
use crate::event::{Millis, Source, Stop};
use crate::hosts::codex::HOST;
use crate::hosts::shared::lines;
use crate::hosts::shared::skills::load;
use crate::hosts::shared::transcript::{PastStep, tagged, time, tokens};
use crate::render::counted;
use crate::settings::Settings;

/// What one file holds.
pub struct Rollout {
    pub path: PathBuf,
    pub meta: Meta,
    /// The thread as of its first row, with no actions.
    pub start: PastStep,
    /// Each with the ordinal of its row.
    pub steps: Vec<(u64, PastStep)>,
    /// The steps before those, which it copied from its parent.
    pub copied: Vec<(u64, PastStep)>,
    pub turns: Vec<Turn>,
    pub has_turn_ids: bool,
    pub problems: Vec<String>,
}

pub struct Turn {
    pub ordinal: u64,
    pub id: String,
    /// A turn that only compacts, or runs the user's own `!command`, has none.
    pub prompt: Option<String>,
    is_undone: bool,
}

pub struct Reader<'r> {
    pub(super) settings: &'r Settings,
    pub(super) rollout: Rollout,
    pub(super) calls: Calls,
    /// The session, agent, directory, turn and time as of the latest row.
    pub(super) here: PastStep,
    /// The skills that a command has read, with its id, until its output goes to the model.
    pub unseen: Vec<(String, Option<String>)>,
    pub(super) ordinal: u64,
    /// The row with the agent's latest message, which is parsed only if it is needed.
    said: Vec<u8>,
    has_first_row: bool,
    has_times: bool,
    unknown_rows: usize,
}

/// Also returns how many rows are damaged, or why the file could not be read to its end.
pub fn read(path: &Path, settings: &Settings) -> (Rollout, io::Result<usize>) {
    let start = PastStep::new(HOST, thread_of(path), "", 0);
    let mut reader = Reader { has_first_row: false, ..Reader::after(start, path, settings) };
    let damaged = lines::each(path, |row| reader.row(row));
    (reader.finish(), damaged)
}

impl<'r> Reader<'r> {
    /// A reader for rows from the middle of a file.
    pub fn after(here: PastStep, path: &Path, settings: &'r Settings) -> Self {
        let rollout = Rollout {
            path: path.into(),
            meta: Meta::default(),
            start: here.clone(),
            steps: Vec::new(),
            copied: Vec::new(),
            turns: Vec::new(),
            has_turn_ids: false,
            problems: Vec::new(),
        };
        let (calls, has_first_row, has_times) = (Calls::default(), true, false);
        Reader {
            settings,
            rollout,
            calls,
            here,
            unseen: Vec::new(),
            said: Vec::new(),
            ordinal: 0,
            has_first_row,
            has_times,
            unknown_rows: 0,
        }
    }

    /// Takes the next row, and returns false if it is damaged. Most rows are never parsed.
    pub fn row(&mut self, row: &[u8]) -> bool {
        self.ordinal = peek::ordinal(row).unwrap_or(self.ordinal.saturating_add(1));
        if self.rollout.meta.subagent_history_start_ordinal.is_some_and(|own| self.ordinal < own) {
            return true;
        }
        let is_relevant = match peek::kind(row).filter(|_| self.has_first_row) {
            Some(kind) if calls::is_about_call(kind) => self.note_call(kind, row),
            Some("AgentMessage") => {
                row.clone_into(&mut self.said);
                false
            }
            Some(kind) => peek::is_relevant(kind, row),
            None => true,
        };
        !is_relevant || self.take(&lines::text(row)).is_some()
    }

    pub fn take_steps(&mut self) -> Vec<(u64, PastStep)> {
        std::mem::take(&mut self.rollout.steps)
    }

    fn finish(mut self) -> Rollout {
        self.finish_calls();
        if self.unknown_rows > 0 {
            let rows = counted(self.unknown_rows, "row");
            self.rollout.problems.push(format!("skipped {rows} of an unknown kind"));
        }
        self.rollout
    }

    fn take(&mut self, text: &str) -> Option<()> {
        let row: Node<'_> = serde_json::from_str(text).ok()?;
        let payload = row.payload.as_deref().unwrap_or(&row);
        let item = payload.item.as_deref().filter(|_| &*payload.r#type == "item_completed");
        self.has_times = row.payload.is_some();
        self.here.at = match payload.completed_at_ms.or_else(|| time(&row.timestamp)) {
            Some(at) => jiff::Timestamp::from_millisecond(at).ok()?.as_millisecond(),
            None if self.has_first_row && !self.has_times => self.here.at,
            None => return None,
        };
        // A later such row is a copy of the parent's.
        if !std::mem::replace(&mut self.has_first_row, true)
            && matches!(&*row.r#type, "session_meta" | "")
        {
            self.begin(Meta::of_row(text)?, &payload.cwd);
            return Some(());
        }
        let node = item.unwrap_or(payload);
        match if node.r#type.is_empty() { &*row.r#type } else { &*node.r#type } {
            "task_started" | "turn_context" => self.note_turn(node),
            "task_complete" | "turn_aborted" => self.stopped(node),
            "user_message" => self.prompted(&node.message),
            "UserMessage" => {
                let texts = node.texts();
                self.prompted(&texts.iter().map(|text| &**text).collect::<Vec<_>>().join("\n"));
            }
            "message" if &*node.role == "user" => {
                node.texts().iter().for_each(|text| self.take_user_text(text, node));
            }
            "HookPrompt" => self.sent_back(),
            "verified_answer" => {
                self.push(self.now().with(Action::Answered(node.call_id.present())))
            }
            "compacted" => self.compacted(node),
            "thread_rolled_back" => self.rolled_back(node.num_turns?),
            kind if calls::is_about_call(kind) => self.take_call(kind, node, payload)?,
            _ => self.unknown_rows += usize::from(self.has_times && !peek::is_known(&row.r#type)),
        }
        Some(())
    }

    fn begin(&mut self, meta: Meta, cwd: &str) {
        let named = self.here.step.session.to_string();
        self.here = PastStep::new(HOST, meta.session().unwrap_or(&named), cwd, self.here.at);
        self.here.step.start_dir = (!cwd.is_empty()).then(|| cwd.into());
        self.here.step.agent = meta.agent().map(Into::into);
        self.here.branch = meta.git["branch"].as_str().map(Into::into);
        (self.rollout.meta, self.rollout.start) = (meta, self.here.clone());
    }

    fn note_turn(&mut self, node: &Node<'_>) {
        if let Some(id) = node.turn_id.present() {
            self.rollout.has_turn_ids = true;
            self.start_turn(id);
            // A subagent has turn ids of its own, but a turn here means a human's prompt.
            if self.here.step.agent.is_some() {
                self.here.step.turn = node.root_turn_id.present();
            }
        }
        if !node.cwd.is_empty() {
            self.here.step.cwd = PathBuf::from(&*node.cwd);
        }
    }

    fn start_turn(&mut self, id: String) {
        if self.rollout.turns.last().is_none_or(|last| last.id != id) {
            self.end_turn();
            self.here.step.turn = Some(id.clone());
            self.rollout.turns.push(Turn {
                ordinal: self.ordinal,
                id,
                prompt: None,
                is_undone: false,
            });
        }
    }

    fn prompted(&mut self, text: &str) {
        if !self.rollout.has_turn_ids {
            self.start_turn(format!("{}@{}", self.here.step.session, self.here.at));
        }
        if let Some(turn) = self.rollout.turns.last_mut() {
            turn.prompt.get_or_insert_with(|| text.into());
        }
        self.push(self.now().with_prompt(text));
    }

    fn stopped(&mut self, node: &Node<'_>) {
        self.end_turn();
        let was_prompted = self.rollout.turns.last().is_some_and(|turn| turn.prompt.is_some());
        if &*node.r#type == "turn_aborted" || node.error.is_some() {
            self.push_stop(Stop::Interrupted);
        } else if was_prompted
            || self.here.step.agent.is_some()
            || !node.last_agent_message.is_empty()
        {
            self.push_stop(Stop::after(&node.last_agent_message));
        }
    }

    /// The agent stopped, and a hook made it go on.
    fn sent_back(&mut self) {
        let row: Node<'_> = serde_json::from_slice(&self.said).unwrap_or_default();
        let texts = row.payload.and_then(|payload| payload.item).unwrap_or_default().texts();
        self.push_stop(Stop::after(texts.last().map_or("", |text| text)));
    }

    fn push_stop(&mut self, stop: Stop) {
        self.push(self.now().with_stop(stop));
    }

    /// A text with the user's role. Most of these are written by Codex, not by the user.
    fn take_user_text(&mut self, text: &str, message: &Node<'_>) {
        if let Some(name) = given_skill(text) {
            // A subagent gets a skill when its parent mentions one in the task.
            let (source, id) = match self.here.step.agent {
                Some(_) => (Source::Read, message.id.present()),
                None => (Source::Prompt, None),
            };
            let skill = load(name, source, id);
            self.push(PastStep { tokens: tokens(text), ..self.now().with(skill) });
        } else if self.has_times {
            // In this format, what the user typed comes again as a `user_message` row.
        } else if text.starts_with("<environment_context>") {
            let plain = || text.split_once("Current working directory: ")?.1.lines().next();
            self.here.step.cwd = tagged(text, "cwd").or_else(plain).unwrap_or_default().into();
        } else if !text.starts_with("<user_instructions>") {
            self.prompted(text);
        }
    }

    fn compacted(&mut self, node: &Node<'_>) {
        let items = node.replacement_history.iter().flatten().map(|item| item.get());
        let items = items.filter(|item| item.contains("<skill>"));
        let items = items.filter_map(|item| serde_json::from_str::<Node<'_>>(item).ok());
        let texts = items.flat_map(|item| item.texts());
        let kept = texts.filter_map(|text| given_skill(&text)).collect();
        let compacted = Compacted { id: node.window_id.present(), kept, cut: Vec::new() };
        self.push(self.now().with(Action::Compacted(compacted)));
    }

    /// An older Codex rewinds within one file, by a number of prompts.
    fn rolled_back(&mut self, mut prompts: u32) {
        let mut turns = Vec::new();
        for turn in self.rollout.turns.iter_mut().rev().filter(|turn| !turn.is_undone) {
            let Some(left) = prompts.checked_sub(1) else { break };
            prompts = if turn.prompt.is_some() { left } else { prompts };
            turn.is_undone = true;
            turns.insert(0, turn.id.clone());
        }
        self.push(self.now().with(Action::Rewound(Rewound { turns, ..Rewound::default() })));
    }

    pub(super) fn now(&self) -> PastStep {
        self.here.at_time(self.here.at)
    }

    pub(super) fn push(&mut self, past: PastStep) {
        self.rollout.steps.push((self.ordinal, past));
        // Without times of their own, rows still keep their order.
        self.here.at += Millis::from(!self.has_times);
    }
}

/// The skill's name, if Codex wrote this text to put a skill into the context.
fn given_skill(text: &str) -> Option<String> {
    tagged(text.strip_prefix("<skill>")?, "name").map(Into::into)
}
