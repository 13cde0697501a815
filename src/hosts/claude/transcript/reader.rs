//! Reads one file, row by row, and hands each row to the part that understands it.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::super::HOST;
use super::calls::Calls;
use super::commands::Commands;
use super::compaction::Compaction;
use super::copies::Copies;
use super::forked_skills::ForkedSkills;
use super::peek::{self, Kind};
use super::prompts::Prompts;
use super::rewinds::Rewinds;
use super::row::{self, Attachment, Row, skill_folder};
use super::{session_of, subagent};
use crate::action::{Action, Started};
use crate::event::Millis;
use crate::event::Stop;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::{PastStep, stem, time};
use crate::settings::Settings;

pub struct Reader<'r> {
    pub path: &'r Path,
    pub settings: &'r Settings,
    pub steps: &'r mut Vec<PastStep>,
    pub forks: &'r mut ForkedSkills,
    pub calls: Calls,
    pub commands: Commands,
    pub prompts: Prompts,
    pub compaction: Compaction,
    pub rewinds: Rewinds,
    pub copies: Copies,
    /// The session and subagent that the path names, for rows that name none.
    pub session: &'r str,
    pub agent: Option<&'r str>,
    /// The subagent of the last row, until it stops.
    running: Option<String>,
    /// The model's last row, if that made no call. It is only parsed if nothing more follows from
    /// the model, for then the agent stopped there.
    answer: Vec<u8>,
    /// Whether the agent has been asked or has acted since it last stopped.
    pub is_working: bool,
    /// Whether no subagent has started in this file yet.
    is_first_start: bool,
    /// Whether the user chose the session's title, and that title until it becomes a step.
    title: (bool, Option<String>),
}

/// What a file has that gave no step.
pub struct Skipped {
    pub damaged: usize,
    pub unpaired: Vec<String>,
}

impl<'r> Reader<'r> {
    pub fn new(
        path: &'r Path,
        settings: &'r Settings,
        forks: &'r mut ForkedSkills,
        steps: &'r mut Vec<PastStep>,
    ) -> Self {
        let agent = stem(path).strip_prefix("agent-");
        Reader {
            path,
            settings,
            calls: Calls::default(),
            commands: Commands::default(),
            prompts: Prompts::default(),
            compaction: Compaction::default(),
            rewinds: Rewinds::default(),
            copies: Copies::new(agent.is_none()),
            steps,
            forks,
            session: session_of(path),
            agent,
            running: None,
            answer: Vec::new(),
            is_working: false,
            is_first_start: true,
            title: (false, None),
        }
    }

    /// Reads from the row that starts at byte `from` to the end.
    pub fn read(mut self, from: u64) -> Result<Skipped> {
        let mut stripped = Vec::new();
        let damaged = lines::each_from(self.path, from, |row| {
            let kind = peek::kind(row);
            if !self.needs_parsing(kind, row) {
                return true;
            }
            match kind {
                Kind::Results if self.is_output_unused(row) => {
                    peek::strip_output(row, &mut stripped)
                }
                Kind::Results => peek::strip_file_content(row, &mut stripped),
                // In a subagent's file, an edit's input may be all that is known of it.
                Kind::Calls if self.agent.is_none() => peek::strip_file_content(row, &mut stripped),
                _ => return self.take(&lines::text(row)).is_some(),
            }
            self.take(&lines::text(&stripped)).is_some()
        })?;
        self.report_rewinds(None);
        self.stop_at_answer(true);
        self.report_title();
        let unpaired = self.end_calls();
        self.mark_restored(from)?;
        self.report_fork();
        Ok(Skipped { damaged: damaged + self.calls.unreadable, unpaired })
    }

    fn is_output_unused(&self, row: &[u8]) -> bool {
        let mut ids = peek::result_ids(row);
        ids.next().is_some_and(|id| !self.calls.wants_output(id))
            && ids.next().is_none()
            && peek::has_details(row)
    }

    fn needs_parsing(&mut self, kind: Kind, row: &[u8]) -> bool {
        match kind {
            Kind::Other => {
                if let Some((is_chosen, title)) = row::title(row).filter(|it| it.0 >= self.title.0)
                {
                    self.title = (is_chosen, Some(title));
                }
                return false;
            }
            Kind::Message => return true,
            Kind::Results => return peek::result_ids(row).any(|id| self.calls.wants_result(id)),
            Kind::Calls | Kind::Answer => {}
        }
        self.answer.clear();
        self.is_working = true;
        if kind == Kind::Answer {
            self.answer.extend_from_slice(row);
        } else {
            peek::call_ids(row).for_each(|id| self.calls.saw(id));
        }
        self.copies.may_go_on
            || self.rewinds.has_news()
            || (self.agent.is_some() && self.running.is_none())
            || (kind == Kind::Calls && peek::has_recorded_call(row))
    }

    /// `None` for a damaged row.
    pub fn take(&mut self, text: &str) -> Option<()> {
        #[derive(Deserialize)]
        struct Other {
            r#type: String,
        }
        let is_ours = |kind: &str| matches!(kind, "user" | "assistant" | "system" | "attachment");
        let Ok(row) = serde_json::from_str::<Row>(text) else {
            return (!is_ours(&serde_json::from_str::<Other>(text).ok()?.r#type)).then_some(());
        };
        if !is_ours(&row.r#type) {
            return Some(());
        }
        if self.is_copied_subagent(&row) {
            self.answer.clear();
            return Some(());
        }
        let at = time(&row.timestamp)?;
        self.commands.saw_directory(&row.cwd);
        let is_result = row.blocks().iter().any(|block| !block.tool_use_id.is_empty());
        match &*row.r#type {
            "user" if is_result => self.take_results(&row, text, at),
            "user" => {
                if row.is_interrupt() {
                    self.answer.clear();
                    self.stop(self.step_of(&row, at), Stop::Interrupted);
                } else {
                    self.stop_at_answer(false);
                    self.note_agent(&row, at);
                    self.take_user_row(&row, self.step_of(&row, at));
                }
            }
            "assistant" => {
                let here = self.step_of(&row, at);
                self.rewinds.saw_model_after(row.parent_uuid.as_deref());
                self.report_rewinds(Some(at));
                self.note_agent(&row, at);
                self.take_calls(&row, &here);
            }
            "system" => self.take_system_row(&row, at),
            _ => {
                let Some(attachment) = row.attachment else { return Some(()) };
                let attachment: Attachment = serde_json::from_str(attachment.get()).ok()?;
                match &*attachment.r#type {
                    "invoked_skills" => self.take_put_back(&attachment),
                    "queued_command" => self.take_queued(&attachment, self.step_of(&row, at)),
                    _ => {}
                }
            }
        }
        self.note_copy(&row, at);
        Some(())
    }

    fn take_system_row(&mut self, row: &Row<'_>, at: Millis) {
        match &*row.subtype {
            "compact_boundary" => self.take_compaction(row, self.step_of(row, at)),
            "stop_hook_summary" | "turn_duration" => self.stop_at_answer(false),
            "local_command" => self.follow_parent(row, at),
            _ => {}
        }
        self.rewinds.saw(&row.uuid);
    }

    /// Notes the start of a subagent, also when it is resumed.
    fn note_agent(&mut self, row: &Row<'_>, at: Millis) {
        if self.agent_of(row) == self.running.as_deref() {
            return;
        }
        self.running = self.agent_of(row).map(Into::into);
        if self.running.is_none() {
            return;
        }
        let started: Started =
            self.agent.and_then(|_| subagent::meta(self.path)).unwrap_or_default().started;
        // Only a forked skill's subagent has the skill's text in place of a prompt.
        if std::mem::take(&mut self.is_first_start)
            && row.is_meta == Some(true)
            && row.preloaded().is_none()
        {
            let folder = row.typed().next().and_then(skill_folder);
            self.forks.started(self.steps.len(), folder);
        }
        self.steps.push(self.step_of(row, at).with(Action::AgentStart(started)));
    }

    /// At the file's end, the model may be about to go on, unless its row says that it is done.
    pub fn stop_at_answer(&mut self, is_last: bool) {
        let answer = std::mem::take(&mut self.answer);
        let text = lines::text(&answer);
        if let Ok(row) = serde_json::from_str::<Row>(&text)
            && let Some(at) = time(&row.timestamp)
            && (!is_last || row.message.as_ref().is_some_and(|it| &*it.stop_reason == "end_turn"))
        {
            self.rewinds.saw(&row.uuid);
            let words: String = row.blocks().iter().map(|block| &*block.text).collect();
            let stop = match Stop::after(&words) {
                _ if row.is_api_error_message == Some(true) => Stop::Interrupted,
                Stop::Done if self.agent.is_none() && self.commands.is_waiting() => Stop::Waiting,
                stop => stop,
            };
            self.stop(self.step_of(&row, at), stop);
        }
    }

    fn stop(&mut self, here: PastStep, why: Stop) {
        if std::mem::take(&mut self.is_working) {
            let stop = if here.step.agent.is_some() { Action::AgentStop } else { Action::TurnEnd };
            self.steps.push(here.with(stop(why)));
            self.running = None;
            self.report_title();
        }
    }

    /// A title's row has no time, so it takes that of the step before.
    fn report_title(&mut self) {
        let last = self.steps.last().filter(|_| self.agent.is_none());
        let title = last.and_then(|last| {
            Some(last.at_time(last.at).with(Action::Titled(self.title.1.take()?)))
        });
        self.steps.extend(title);
    }

    fn agent_of<'a>(&self, row: &'a Row<'_>) -> Option<&'a str>
    where
        'r: 'a,
    {
        let subagent = self.agent.or((row.is_sidechain == Some(true)).then_some("sidechain"))?;
        Some(if row.agent_id.is_empty() { subagent } else { &row.agent_id })
    }

    pub fn step_of(&self, row: &Row<'_>, at: Millis) -> PastStep {
        let session = if row.session_id.is_empty() { self.session } else { &row.session_id };
        let mut past = PastStep::new(HOST, session, &row.cwd, at);
        past.step.agent = self.agent_of(row).map(Into::into);
        past.step.turn = row.turn_prompt_id.present().or_else(|| row.prompt_id.present());
        past.branch = row.git_branch.present().filter(|branch| branch != "HEAD");
        past
    }
}
