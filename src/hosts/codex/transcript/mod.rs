//! Codex's rollouts: a file for each thread, of which a subagent has its own.
//!
//! Newer rollouts report each finished patch and command as an item. Older ones have only the
//! model's calls and their outputs. Where a rollout has both, they share an id, and the first is
//! kept.

mod row;

use std::path::{Path, PathBuf};

use anyhow::Result;
use percent_encoding::percent_decode_str;

use row::{Node, PATCH_START};

use super::{HOST, home, skills};
use crate::action::{Action, Call, FileEdit, Intent, Outcome, Started};
use crate::event::Source;
use crate::hosts::shared::transcript::{
    Confidence, Format, PastStep, has_key, stem, tagged, time, tokens,
};
use crate::hosts::shared::{lines, patch};
use crate::settings::Settings;

pub static FORMAT: Format = Format {
    folders: |settings, _| ["sessions", "archived_sessions"].map(|f| home(settings).join(f)).into(),
    enters: |_| true,
    has_name: |name| name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"),
    detect: |path, head| {
        let named = path.file_name()?.as_encoded_bytes().starts_with(b"rollout-");
        let has_keys = has_key(head, "session_meta") || has_key(head, "record_type");
        (named || has_keys).then_some(Confidence::Likely)
    },
    session_of: thread_of,
    parent_in: session_in,
    read: |files, settings, reading| reading.each(files, |path, out| read(path, settings, out)),
    ..Format::DEFAULT
};

/// The thread's id, which ends a rollout's file name.
fn thread_of(path: &Path) -> &str {
    const UUID: usize = 36;
    let stem = stem(path);
    stem.len().checked_sub(UUID).and_then(|start| stem.get(start..)).unwrap_or(stem)
}

/// The main thread's id, from the start of a rollout.
fn session_in(head: &str) -> Option<&str> {
    let meta = head.lines().next()?;
    lines::first(meta, "\"session_id\"").or_else(|| lines::first(meta, "\"parent_thread_id\""))
}

struct Reader<'r> {
    settings: &'r Settings,
    steps: &'r mut Vec<PastStep>,
    /// The session, agent, directory, turn and time as of the latest row.
    here: PastStep,
    /// Whether the first row, which describes the thread, was read. A fork also holds a copy of its
    /// parent's first row, which must be ignored.
    has_first_row: bool,
    /// Whether Codex gives turns their ids, and whether rows have times.
    has_turn_ids: bool,
    has_times: bool,
    /// Calls that wait for their output: the id, the patch or command, and its directory.
    open: Vec<(String, String, PathBuf)>,
}

fn read(path: &Path, settings: &Settings, steps: &mut Vec<PastStep>) -> Result<usize> {
    let here = PastStep::new(HOST, thread_of(path), "", 0);
    let (has_first_row, has_turn_ids, has_times, open) = (false, false, false, Vec::new());
    let mut reader = Reader { settings, steps, here, has_first_row, has_turn_ids, has_times, open };
    Ok(lines::each(path, |row| {
        let open = reader.open.iter().map(|(id, ..)| id.as_str());
        (reader.has_first_row && !row::is_relevant(row, open))
            || serde_json::from_str(&lines::text(row))
                .ok()
                .and_then(|row| reader.take(&row))
                .is_some()
    })?)
}

impl Reader<'_> {
    /// `None` for a damaged row.
    fn take(&mut self, row: &Node<'_>) -> Option<()> {
        let payload = row.payload.as_deref().unwrap_or(row);
        let item = payload.item.as_deref().filter(|_| &*payload.r#type == "item_completed");
        self.has_times = row.payload.is_some();
        self.here.at = match payload.completed_at_ms.or_else(|| time(&row.timestamp)) {
            Some(at) => jiff::Timestamp::from_millisecond(at).ok()?.as_millisecond(),
            None if self.has_first_row && !self.has_times => self.here.at,
            None => return None,
        };
        if !std::mem::replace(&mut self.has_first_row, true)
            && matches!(&*row.r#type, "session_meta" | "")
        {
            self.begin(payload);
            return Some(());
        }
        let node = item.unwrap_or(payload);
        match if node.r#type.is_empty() { &*row.r#type } else { &*node.r#type } {
            "task_started" | "turn_context" => self.note_turn(node),
            "user_message" => self.prompted(&node.message),
            "UserMessage" => {
                let texts = node.texts();
                self.prompted(&texts.iter().map(|text| &**text).collect::<Vec<_>>().join("\n"));
            }
            "message" if &*node.role == "user" => {
                node.texts().iter().for_each(|text| self.take_user_text(text))
            }
            "FileChange" | "patch_apply_end" => {
                let id = node.call_id.present().or(node.id.present());
                self.open.retain(|(open, ..)| Some(open) != id.as_ref());
                if node.success.unwrap_or(&*node.status == "completed") {
                    self.patched(id, node.edits(), Path::new(""));
                }
            }
            "CommandExecution" => {
                self.open.retain(|(id, text, _)| *id != *node.id || text.contains(PATCH_START));
                let command = node.command.as_ref().and_then(row::script)?;
                let dir = match node.cwd.strip_prefix("file://") {
                    Some(url) => percent_decode_str(url).decode_utf8_lossy(),
                    None => (*node.cwd).into(),
                };
                if &*node.status != "declined" {
                    self.ran(&node.id, &command, Path::new(&*dir), node.exit_code == Some(0));
                }
            }
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                let request =
                    node.request().map(|(text, dir)| (node.call_id.to_string(), text, dir));
                self.open.extend(request);
            }
            "function_call_output" | "custom_tool_call_output" => self.take_output(node),
            _ => {}
        }
        Some(())
    }

    fn begin(&mut self, meta: &Node<'_>) {
        let source = meta.source.clone().unwrap_or_default();
        let parent = source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        let session = meta.session_id.present().or(parent.map(Into::into)).or(meta.id.present());
        let session = session.unwrap_or_else(|| self.here.step.session.to_string());
        self.here = PastStep::new(HOST, &session, &meta.cwd, self.here.at);
        self.here.step.start_dir = meta.cwd.present().map(PathBuf::from);
        self.here.step.agent = meta.id.present().filter(|thread| *thread != session);
        self.here.branch = meta.git.as_ref().and_then(|git| git["branch"].as_str().map(Into::into));
        if self.here.step.agent.is_some() {
            self.push(
                self.now()
                    .with(Action::AgentStart(Started { inherits: true, ..Started::default() })),
            );
        }
    }

    fn note_turn(&mut self, node: &Node<'_>) {
        let step = &mut self.here.step;
        // A subagent has turn ids of its own, but a turn here means a human's prompt.
        let turn = if step.agent.is_some() { &node.root_turn_id } else { &node.turn_id };
        if !turn.is_empty() {
            (step.turn, self.has_turn_ids) = (turn.present(), true);
        }
        if !node.cwd.is_empty() {
            step.cwd = PathBuf::from(&*node.cwd);
        }
    }

    fn prompted(&mut self, text: &str) {
        if !self.has_turn_ids {
            self.here.step.turn = Some(format!("{}@{}", self.here.step.session, self.here.at));
        }
        self.push(self.now().with_prompt(text));
    }

    /// A text with the user's role. Most of these are written by Codex, not by the user.
    fn take_user_text(&mut self, text: &str) {
        if text.starts_with("<skill>") && self.here.step.agent.is_none() {
            let name = tagged(text, "name").unwrap_or_default().to_owned();
            let skill =
                Action::Skill { name, args: String::new(), source: Source::Prompt, id: None };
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

    fn take_output(&mut self, output: &Node<'_>) {
        let Some(index) = self.open.iter().position(|(id, ..)| *id == *output.call_id) else {
            return;
        };
        let (id, text, dir) = self.open.remove(index);
        match (output.successes(), text.split_once(PATCH_START)) {
            ((_, true), Some((before, body))) => {
                // Codex takes `cd DIR && apply_patch <<EOF` for a patch in that directory.
                let words = shlex::split(before.split("&&").next().unwrap_or_default());
                let below =
                    words.as_deref().and_then(|words| words.strip_prefix(&["cd".into()])?.first());
                self.patched(
                    Some(id),
                    patch::edits(body),
                    &dir.join(below.map_or("", |below| below)),
                );
            }
            ((ok, _), None) => self.ran(&id, &text, &dir, ok),
            _ => {}
        }
    }

    fn patched(&mut self, id: Option<String>, edits: Vec<FileEdit>, dir: &Path) {
        let call = Call { id, tool: "apply_patch".into(), intent: Intent::Edit(edits) };
        let mut past = self.now().with(Action::After(call, Outcome::ran(true)));
        past.step.cwd.push(dir);
        self.push(past);
    }

    /// Records the skills that a command read. If it failed, a skill counts only if its file
    /// exists.
    fn ran(&mut self, id: &str, command: &str, dir: &Path, ok: bool) {
        for skill in skills::read_by(command, &self.here.step.cwd.join(dir), self.settings) {
            if ok || skill.file.is_file() {
                let (name, args, id) = (skill.name, String::new(), Some(id.to_owned()));
                self.push(self.now().with(Action::Skill { name, args, source: Source::Read, id }));
            }
        }
    }

    fn now(&self) -> PastStep {
        self.here.at_time(self.here.at)
    }

    fn push(&mut self, past: PastStep) {
        self.steps.push(past);
        // Without times of their own, rows still keep their order.
        self.here.at += i64::from(!self.has_times);
    }
}
