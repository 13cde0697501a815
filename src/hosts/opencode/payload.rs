//! The messages of our opencode plugin, which `integrations/opencode/messages.ts` types.
//!
//! The plugin of an older version may still be installed, so every field is optional.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::results::{self, Ended};
use super::transcript::conversation::{Conversation, History};
use super::transcript::{self, Export};
use super::{HOST, plugin_skills, skills, tools};
use crate::action::{Action, Call, Intent, Outcome, Process, Rewound, Step};
use crate::event::{SessionId, Source, Stop, What};
use crate::hosts::shared::calls::call_id;
use crate::hosts::shared::json::parse_payload;
use crate::hosts::shared::process::Modes;
use crate::hosts::shared::skills::REPORT_SKILL;
use crate::process::{ancestors, command_line};
use crate::settings::Settings;
use crate::status::{Need, Signal};
use crate::store::Store;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Payload<'a> {
    event: Text<'a>,
    session: Text<'a>,
    agent: Text<'a>,
    directory: Text<'a>,
    /// Of the call, of the prompt, or of what the user is asked.
    id: Text<'a>,
    /// The id of the model's response that made the call.
    response: Text<'a>,
    /// The prompt, or a call's error.
    text: Text<'a>,
    skill: Text<'a>,
    arguments: Text<'a>,
    /// The skills that a prompt names with `@`.
    skills: Vec<String>,
    error_type: Text<'a>,
    tool: Text<'a>,
    args: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    duration_ms: Option<u64>,
    /// The model's last words, if it stopped of its own accord.
    said: Option<Text<'a>>,
    /// Whether the turn ended because a request to the model failed.
    failed: bool,
    /// Whether the call is a command inside a typed skill or command, whose session is not known.
    inline: bool,
    /// The session that started a subagent.
    parent: Text<'a>,
    title: Text<'a>,
    /// The session and its messages so far.
    history: Option<Export<'a>>,
    /// Whether to read those from opencode's database.
    stored: bool,
    /// The ids of the messages that `/undo` removed, oldest first.
    removed: Vec<String>,
    /// opencode 2 names only the first. Its ids sort by time.
    removed_from: Option<String>,
    restored: bool,
    skill_paths: Option<Vec<String>>,
}

pub const MODES: Modes = Modes {
    unattended: &["run", "github"],
    shared: &["serve", "web", "acp"],
    options_with_value: &["--agent", "--prompt", "--command", "--title", "--dir", "-m", "--model"],
};

pub fn parse(payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    let payload: Payload = parse_payload(payload)?;
    let directory = payload.directory();
    let (mut cwd, in_subagent) = (directory.clone(), !payload.agent.is_empty());
    if let Some(paths) = &payload.skill_paths {
        // If our folder cannot be written, recording this step reports that.
        let _ = plugin_skills::remember(paths, &directory, settings);
    }
    let history = payload.history.as_ref().map(|it| Conversation::of_export(it, settings));
    let history = history.or_else(|| {
        let id = if in_subagent { &payload.agent } else { &payload.session };
        payload.stored.then(|| transcript::history_of(id, settings))?
    });
    let actions = match &*payload.event {
        _ if payload.inline => return Ok(None),
        "start" if in_subagent => {
            vec![tools::subagent(&payload.title, &payload.parent, &payload.session)]
        }
        "start" => vec![Action::SessionStart],
        "idle" if in_subagent => vec![Action::AgentStop(payload.stop())],
        "idle" => {
            let title = tools::title(&payload.title);
            let failed = payload.failed.then_some(Action::Signal(Signal::Failed));
            title.into_iter().chain(failed).chain([Action::TurnEnd(payload.stop())]).collect()
        }
        "permission" => {
            vec![Action::Signal(Signal::Waiting(Need::Permission, payload.id.present()))]
        }
        "question" => vec![Action::Signal(Signal::Waiting(Need::Answer, payload.id.present()))],
        "replied" => vec![Action::Signal(Signal::Resumed(payload.id.present()))],
        "titled" => match tools::title(&payload.title) {
            Some(title) => vec![title],
            None => return Ok(None),
        },
        "end" if !in_subagent => vec![Action::SessionEnd],
        "prompt" => payload.prompt(history),
        "compacted" => match history.and_then(|history| payload.compaction(history)) {
            Some(actions) => actions,
            None => return Ok(None),
        },
        "rewound" => vec![payload.rewind(history, settings)],
        // The model is about to be asked, with no new prompt. The reply may add context.
        "request" => vec![Action::Signal(Signal::Resumed(None))],
        "shown" => vec![Action::Signal(Signal::Shown)],
        "report" => vec![skills::mentioned(REPORT_SKILL, "")],
        "before" | "after" | "error" | "finished" => {
            let call = payload.call()?;
            cwd.extend(tools::workdir(&call, payload.args));
            payload.call_actions(call, &cwd, settings)
        }
        _ => return Ok(None),
    };
    Ok(Some(Step {
        host: HOST,
        session: SessionId::new(&payload.session),
        agent: payload.agent.present(),
        cwd,
        start_dir: Some(directory),
        turn: payload.id.present().filter(|_| &*payload.event == "prompt" && !in_subagent),
        transcript: None,
        process: process(&actions),
        actions,
    }))
}

/// With `--standalone`, opencode 2 runs plugins in a server of its own. What counts is then the
/// program that started the server.
fn process(actions: &[Action]) -> Process {
    let process = MODES.process(actions);
    let client = process.pid.filter(|_| process.shared).and_then(|server| {
        command_line(server)?.contains(&"--stdio".into()).then_some(())?;
        let client = ancestors(server).next()?;
        Some(MODES.of(client, &command_line(client)?))
    });
    client.unwrap_or(process)
}

/// An inline command, and the directory that it is about to run in.
pub fn inline_command(payload: &[u8]) -> Option<(Call, PathBuf)> {
    let payload = serde_json::from_slice::<Payload>(payload).ok().filter(|it| it.inline)?;
    Some((payload.call().ok()?, payload.directory()))
}

/// Once a write has replaced a file, nothing shows whether it added a test. So the notes list the
/// latest calls that were about to.
pub fn recall_added_tests(step: &mut Step, notes: &mut Value) {
    const MOST_NOTED: usize = 8;
    for action in &mut step.actions {
        let is_before = matches!(action, Action::Before(_));
        let (Action::Before(call) | Action::After(call, _)) = action else { continue };
        let (Intent::Edit(edits), "write") = (&mut call.intent, &*call.tool) else { continue };
        let mut noted = notes.as_array().cloned().unwrap_or_default();
        let id = Value::from(call.id.clone());
        if !is_before {
            edits.iter_mut().for_each(|edit| edit.adds_test |= noted.contains(&id));
        } else if edits.iter().any(|edit| edit.adds_test) {
            noted.insert(0, id);
            noted.truncate(MOST_NOTED);
            *notes = noted.into();
        }
    }
}

impl Payload<'_> {
    fn directory(&self) -> PathBuf {
        self.directory.present().unwrap_or_else(|| ".".into()).into()
    }

    fn call(&self) -> Result<Call> {
        tools::call(&self.tool, call_id(&self.id, &self.response), self.args)
    }

    fn call_actions(&self, mut call: Call, cwd: &Path, settings: &Settings) -> Vec<Action> {
        if &*self.event == "before" {
            tools::compare_with_file(&mut call, self.args, cwd);
            return vec![Action::Before(call)];
        }
        let Payload { output, metadata, duration_ms, .. } = *self;
        let completed = &*self.event != "error";
        let ended = Ended { completed, output, metadata, duration_ms };
        if &*self.event == "finished" {
            return Vec::from_iter(results::of(&call, &ended, cwd));
        }
        let is_refusal = tools::REFUSALS.iter().any(|words| self.text.starts_with(words));
        if !completed && (is_refusal || &*self.error_type == "permission.rejected") {
            return vec![Action::After(call, Outcome::Refused)];
        }
        tools::complete(&mut call, metadata, cwd);
        let read = completed.then(|| skills::read_by(&call, self.args, cwd, settings)).flatten();
        // An older plugin sends no result. Recording that as unknown would keep a scan from adding it.
        let is_told = metadata.is_some() || !matches!(call.intent, Intent::Shell { .. });
        let result = is_told.then(|| results::of(&call, &ended, cwd)).flatten();
        let after = Action::After(call, Outcome::Ran { ok: completed, duration_ms });
        read.into_iter().chain([after]).chain(result).collect()
    }

    fn stop(&self) -> Stop {
        self.said.as_deref().map_or(Stop::Interrupted, Stop::after)
    }

    fn prompt(&self, history: Option<History>) -> Vec<Action> {
        let typed = self.skill.present().map(|name| Action::Skill {
            name: if name == "skill-audit" { REPORT_SKILL.into() } else { name },
            args: self.arguments.to_string(),
            source: Source::Prompt,
            id: None,
        });
        let fork = history.and_then(|history| history.fork_before(&self.id));
        let mentioned = self.skills.iter().map(|name| skills::mentioned(name, &self.text));
        fork.into_iter()
            .chain([Action::Prompt { text: self.text.to_string() }])
            .chain(typed)
            .chain(mentioned)
            .collect()
    }

    /// The latest compaction; or if the message names a call, the pruning of that call's output.
    fn compaction(&self, history: History) -> Option<Vec<Action>> {
        let pruned = call_id(&self.id, &self.response);
        let is_meant = |action: &Action| matches!(action, Action::Compacted(it) if pruned.is_none() || it.id == pruned);
        let mut steps = history.steps.into_iter().map(|past| past.step.actions);
        steps.rfind(|actions| actions.iter().any(is_meant))
    }

    fn rewind(&self, history: Option<History>, settings: &Settings) -> Action {
        // The removed messages are gone, so only our log can say which of them were prompts.
        let (mut logged, mut undone) = (BTreeSet::new(), BTreeSet::new());
        let _ = Store::new(&settings.dir).read(&SessionId::new(&self.session), |event| {
            logged.insert(event.turn.to_string());
            if let What::Rewind(rewind) = &event.what {
                undone.extend(rewind.turns.iter().map(|turn| turn.to_string()));
            }
        });
        let mut turns = self.removed.clone();
        turns.retain(|id| logged.contains(id) || Some(id) == self.removed.first());
        if let Some(first) = &self.removed_from {
            let later = logged.difference(&undone).filter(|&id| id > first);
            turns.extend([first].into_iter().chain(later).cloned());
        }
        Action::Rewound(Rewound {
            turns,
            restored: self.restored,
            left: history.map(|it| it.held),
            ..Rewound::default()
        })
    }
}
