//! Turns the rows of a transcript into steps.

use std::path::Path;

use foldhash::HashMap;
use memchr::memmem;

use super::super::running::Running;
use super::super::{HOST, prompt, shell, tools};
use super::row::{self, Data, Row};
use crate::action::{Action, Call, Compacted, Forked, Intent, Outcome, Rewound, Started};
use crate::event::{Millis, SessionId, Stop};
use crate::hosts::shared::patch;
use crate::hosts::shared::transcript::{PastStep, tokens};
use crate::settings::Settings;
use crate::status::Signal;

const READ: &[&str] = &[
    "session.start",
    "session.resume",
    "session.context_changed",
    "session.info",
    "session.error",
    "session.compaction_start",
    "session.compaction_complete",
    "user.message",
    "skill.invoked",
    "skill.invoked_ref",
    "subagent.started",
    "subagent.failed",
    "abort",
];
const READ_WITH_CALLS: &[&str] = &[
    "tool.execution_start",
    "tool.execution_complete",
    "assistant.message",
    "system.notification",
];

pub struct Reader<'r> {
    pub steps: Vec<PastStep>,
    settings: &'r Settings,
    reads_calls: bool,
    /// The main agent's session, directory, branch and turn.
    here: PastStep,
    /// The time that the hooks were given with the next prompt, which they take for its id.
    next_turn: Option<Millis>,
    /// By agent and id, the calls that have not ended, each with its start.
    calls: HashMap<(String, String), (Millis, Call)>,
    /// By shell, the command that goes on in it.
    commands: HashMap<String, String>,
    running: Running,
    /// By agent.
    kept: HashMap<String, Kept>,
}

/// The skills that a compaction would keep.
#[derive(Default)]
struct Kept {
    skills: Vec<String>,
    is_compacting: bool,
}

impl<'r> Reader<'r> {
    pub fn new(file: &Path, settings: &'r Settings) -> Self {
        let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
        let here = PastStep::new(HOST, &folder.to_string_lossy(), "", 0);
        let (steps, next_turn, calls, commands, running, kept) = Default::default();
        Reader {
            steps,
            settings,
            reads_calls: true,
            here,
            next_turn,
            calls,
            commands,
            running,
            kept,
        }
    }

    /// For the hooks, which know the calls and may start in the middle of the file. It leaves the
    /// steps for the caller's own [`Running`].
    pub fn without_calls(file: &Path, cwd: &Path, settings: &'r Settings) -> Self {
        let mut reader = Reader { reads_calls: false, ..Reader::new(file, settings) };
        reader.here.step.cwd = cwd.into();
        reader
    }

    /// Returns whether the row was understood.
    pub fn take(&mut self, row: &[u8]) -> bool {
        let Some(kind) = row::kind(row) else { return false };
        let is_read = READ.contains(&kind)
            || (self.reads_calls && READ_WITH_CALLS.contains(&kind))
            || (kind == "hook.start"
                && memmem::find(row, b"\"hookType\":\"userPromptSubmitted\"").is_some());
        !is_read || Row::parse(row).and_then(|(row, at)| self.take_row(kind, &row, at)).is_some()
    }

    fn take_row(&mut self, kind: &str, row: &Row<'_>, at: Millis) -> Option<()> {
        let (data, agent) = (&row.data, row.agent_id.present());
        let (mut past, is_main) = (self.here.at_time(at), agent.is_none());
        let stopped = |stop| if is_main { Action::TurnEnd(stop) } else { Action::AgentStop(stop) };
        let key = || (row.agent_id.to_string(), data.tool_call_id.to_string());
        past.step.actions = match kind {
            "session.start" | "session.resume" | "session.context_changed" if is_main => {
                self.move_to(data);
                Vec::new()
            }
            "hook.start" => {
                self.next_turn = data.input.as_ref()?.timestamp.filter(|_| is_main);
                Vec::new()
            }
            "user.message" if !is_main || matches!(&*data.source, "" | "user") => {
                let actions = self.prompt(data, agent.as_deref());
                if let [Action::Prompt { .. }, ..] = actions[..] {
                    self.here.step.turn = Some(self.next_turn.take().unwrap_or(at).to_string());
                    past.step.turn.clone_from(&self.here.step.turn);
                }
                actions
            }
            "assistant.message" if data.tool_requests.is_empty() => {
                vec![stopped(Stop::after(&data.content))]
            }
            "abort" | "subagent.failed" => vec![stopped(Stop::Interrupted)],
            "session.error" => vec![Action::Signal(Signal::Failed), stopped(Stop::Interrupted)],
            "system.notification" => shell::notices(&data.content).collect(),
            "tool.execution_start" => {
                // The model may send arguments that make no sense. Such a call then fails.
                let call = tools::call(&data.tool_name.present()?, data.arguments, None).ok();
                self.calls.extend(call.map(|call| (key(), (at, call))));
                Vec::new()
            }
            "tool.execution_complete" => match (data.success?, self.calls.remove(&key())) {
                (true, Some((started, call))) => {
                    past.at = started;
                    self.succeeded(call, data.result.as_deref()?)
                }
                (false, Some((_, call))) => vec![Action::After(call, Outcome::ran(false))],
                (_, None) => Vec::new(),
            },
            "skill.invoked" | "skill.invoked_ref" => self.loaded(row)?,
            "subagent.started" => vec![Action::AgentStart(Started {
                parent: data.parent_id.present(),
                description: data.agent_description.present(),
                ..Started::default()
            })],
            "session.compaction_start" | "session.compaction_complete" => {
                let kept = self.kept.entry(row.agent_id.to_string()).or_default();
                kept.is_compacting = kind == "session.compaction_start";
                let (id, kept) = (row.id.present(), kept.skills.clone());
                let compacted = Action::Compacted(Compacted { id, kept, cut: Vec::new() });
                Vec::from_iter((data.success == Some(true)).then_some(compacted))
            }
            "session.info" => Vec::from_iter(self.info(data)),
            _ => Vec::new(),
        };
        past.step.agent = agent;
        if self.reads_calls {
            self.running.take(&mut past.step, |shell| self.commands.get(shell).cloned());
        }
        self.steps.extend((!past.step.actions.is_empty()).then_some(past));
        Some(())
    }

    fn move_to(&mut self, data: &Data<'_>) {
        if !data.session_id.is_empty() {
            self.here.step.session = SessionId::new(&data.session_id);
        }
        let place = data.context.as_deref().unwrap_or(data);
        if !place.cwd.is_empty() {
            (self.here.step.cwd, self.here.branch) = ((*place.cwd).into(), place.branch.present());
        }
    }

    /// The row has the prompt twice: as it was typed, and as it was sent, with its skills.
    fn prompt(&self, data: &Data<'_>, agent: Option<&str>) -> Vec<Action> {
        let sent = data.transformed_content.split_once("</current_datetime>");
        let sent = sent.map_or(&*data.content, |(_, sent)| sent.trim_start());
        let mut actions = prompt::actions(sent, agent, self.settings);
        actions.retain(|action| !matches!(action, Action::Signal(_)));
        if let Some(Action::Prompt { text }) = actions.first_mut() {
            *text = data.content.trim().into();
        }
        actions
    }

    fn succeeded(&mut self, mut call: Call, result: &Data<'_>) -> Vec<Action> {
        if let (Intent::Edit(edits), "edit") = (&mut call.intent, &*call.tool) {
            edits.iter_mut().for_each(|edit| patch::measure(edit, &result.detailed_content));
        }
        let actions = tools::succeeded(call, &result.content);
        if let [_, Action::Finished(it)] = &actions[..]
            && it.exit == shell::STILL_RUNNING
            && !it.command.is_empty()
        {
            self.commands.extend(it.id.clone().map(|shell| (shell, it.command.clone())));
        }
        actions
    }

    /// A compaction keeps the skill that was loaded last, and all that come while it is made.
    fn loaded(&mut self, row: &Row<'_>) -> Option<Vec<Action>> {
        let name = row.data.name.present()?;
        let kept = self.kept.entry(row.agent_id.to_string()).or_default();
        if !kept.is_compacting {
            kept.skills.clear();
        }
        kept.skills.push(name.clone());
        // Without the calls, this row is all that tells which skills a fork or a rewind leaves.
        let intent = Intent::Skill { name, args: String::new() };
        let call = Call { id: None, tool: "skill".into(), intent };
        let last = self.steps.last_mut().filter(
            |last| matches!(&last.step.actions[..], [Action::After(it, _)] if it.tool == call.tool),
        );
        if let Some(last) = last.filter(|last| last.tokens.is_none()) {
            last.tokens = tokens(&row.data.content).max(Some(row.data.content_length / 4));
        }
        let is_chosen = !self.reads_calls && &*row.data.trigger == "agent-invoked";
        Some(Vec::from_iter(is_chosen.then_some(Action::After(call, Outcome::ran(true)))))
    }

    fn info(&mut self, data: &Data<'_>) -> Option<Action> {
        match &*data.info_type {
            // The rows of the turns are gone from the file, so only the hooks can tell which.
            "rewind" if !self.reads_calls && data.message.starts_with("Rewound") => {
                let restored = data.message.contains(" restored ");
                Some(Action::Rewound(Rewound { restored, direct_only: true, ..Rewound::default() }))
            }
            // `Forked from "TITLE" (ID) as "TITLE" (ID).` follows the copies of the parent's rows.
            "fork" if data.message.starts_with("Forked from") => {
                let before = data.message.rsplit_once(") as \"").map(|(before, _)| before);
                let from = before.and_then(|it| it.rsplit_once('(')).map(|(_, id)| id.into());
                let history = self.steps.drain(..).map(|past| past.step).collect();
                Some(Action::Forked(Forked { from, history }))
            }
            _ => None,
        }
    }
}
