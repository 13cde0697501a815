//! Turns the new rows of one rollout into steps.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Cursor, Follower};
use crate::action::{Action, Outcome, Step};
use crate::event::{Stop, now};
use crate::hosts::codex::HOST;
use crate::hosts::codex::transcript::meta::{Meta, locate};
use crate::hosts::codex::transcript::peek;
use crate::hosts::codex::transcript::reader::{self, Reader};
use crate::hosts::codex::transcript::row;
use crate::hosts::shared::transcript::PastStep;
use crate::store::files::open_to_read;

impl Follower<'_> {
    /// Reads on from the cursor. One that has no place yet is put at the end of the file.
    pub(super) fn advance(&mut self, cursor: &mut Cursor, path: &Path, agent: Option<&str>) {
        let Ok((file, metadata)) = open_to_read(path) else { return };
        let size = metadata.len();
        let Some(from) = cursor.read.replace(size) else { return };
        // The rollout tells of a compaction too, and with its id.
        self.step.actions.retain(|action| !matches!(action, Action::Compacted(_)));
        if from < size {
            let mut rows = BufReader::new(file);
            let read = rows.seek(SeekFrom::Start(from));
            let read = read.and_then(|_| self.read(rows.take(size - from), cursor, path, agent));
            // What cannot be read now is tried again by the next hook.
            cursor.read = Some(from + read.unwrap_or(0));
        }
    }

    /// Returns the length of the rows that were whole.
    fn read(
        &mut self,
        mut rows: impl BufRead,
        cursor: &mut Cursor,
        path: &Path,
        agent: Option<&str>,
    ) -> io::Result<u64> {
        let mut here = PastStep::new(HOST, &self.step.session.to_string(), "", now());
        (here.step.agent, here.step.cwd) = (agent.map(Into::into), self.step.cwd.clone());
        let mut reader = Reader::after(here, path, self.settings);
        reader.unseen = cursor.unseen.clone();
        let (mut row, mut length, mut rollbacks) = (Vec::new(), 0, 0);
        while rows.read_until(b'\n', &mut row)? > 0 && row.ends_with(b"\n") {
            length += row.len() as u64;
            match peek::kind(&row).unwrap_or_default() {
                "task_started" | "message" | "compacted" | "retained_context" => {
                    reader.row(&row);
                }
                "function_call_output" | "custom_tool_call_output" => reader.show_unseen(),
                // Where rows have no ordinals, we take a command from its hook.
                "CommandExecution" if peek::ordinal(&row).is_some() => _ = reader.row(&row),
                kind @ ("task_complete" | "turn_aborted") => {
                    cursor.stopped = agent.is_some();
                    // Only the main agent has a hook for an interrupt.
                    if kind == "task_complete" || agent.is_some() {
                        reader.row(&row);
                    }
                }
                "SubAgentActivity" | "CollabAgentToolCall" => {
                    self.keep(reader.take_steps());
                    row::spawned(&row).iter().for_each(|id| self.spawned(id, path));
                }
                "thread_rolled_back" => rollbacks += 1,
                _ => {}
            }
            row.clear();
        }
        self.keep(reader.take_steps());
        cursor.unseen = reader.unseen;
        if rollbacks > 0 {
            self.rolled_back(path, agent, rollbacks);
        }
        Ok(length)
    }

    /// Keeps those of the steps that have no hook.
    pub(super) fn keep(&mut self, steps: Vec<(u64, PastStep)>) {
        for (_, PastStep { at, mut step, .. }) in steps {
            match step.actions.last_mut() {
                Some(Action::Finished(finished)) => {
                    // The event gets the time of this hook, and an edit made during the command
                    // must still come after its start.
                    let start = at.saturating_sub_unsigned(finished.duration_ms.unwrap_or(0));
                    if self.notes.last_call > start {
                        let since = now().saturating_sub(start).try_into().ok();
                        finished.duration_ms = finished.duration_ms.max(since);
                    }
                    let is_its_end = |it: &Action| matches!(it, Action::After(call, _) if call.id == finished.id);
                    if self.step.actions.iter().any(is_its_end) {
                        self.step.actions.append(&mut step.actions);
                        continue;
                    }
                }
                Some(Action::TurnEnd(stop) | Action::AgentStop(stop))
                    if *stop == Stop::Interrupted => {}
                // The changes around a call are only looked at for the hook's own step.
                Some(Action::After(_, Outcome::Refused)) if step.agent == self.step.agent => {
                    self.step.actions.splice(..0, step.actions);
                    continue;
                }
                Some(Action::Skill { .. } | Action::Viewed(..)) => {}
                Some(Action::Compacted(_) | Action::Answered(_)) => {}
                _ => continue,
            }
            self.steps.push(Step { start_dir: self.step.start_dir.clone(), ..step });
        }
    }

    /// The subagent's own first hook may come only after its parent has read or lost a skill. It
    /// starts with what the parent held here.
    fn spawned(&mut self, id: &str, near: &Path) {
        if self.notes.agents.iter().all(|known| known.file != id)
            && let Some(meta) = locate(id, near, self.settings).and_then(|it| Meta::of_file(&it))
        {
            self.steps.push(self.beside(Some(id), Action::AgentStart(meta.started())));
            self.notes.agents.push(Cursor::of(id));
        }
    }

    /// An older Codex only counts the turns that it undid, so the whole file is read for their ids.
    fn rolled_back(&mut self, path: &Path, agent: Option<&str>, times: usize) {
        let (rollout, _) = reader::read(path, self.settings);
        let actions = rollout.steps.into_iter().flat_map(|(_, past)| past.step.actions);
        let mut rewinds: Vec<_> = actions.filter(|it| matches!(it, Action::Rewound(_))).collect();
        for rewind in rewinds.drain(rewinds.len().saturating_sub(times)..) {
            self.steps.push(self.beside(agent, rewind));
        }
    }
}
