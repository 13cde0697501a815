//! Claude Code's hook and status-line payloads.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::commands::{Ending, Notice};
use super::{HOST, START_DIR_VARIABLE, edits, skills, tools};
use crate::action::{Action, Call, Compacted, Forked, Intent, Outcome, Process, Started, Step};
use crate::commands::Exit;
use crate::event::{SessionId, Source, Stop};
use crate::hosts::shared::json::parse_payload;
use crate::hosts::shared::skills::load;
use crate::settings::Settings;
use crate::shell::options::listed;
use crate::status::{Need, Signal};
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Payload<'a> {
    session_id: Text<'a>,
    cwd: Text<'a>,
    transcript_path: Text<'a>,
    source: Text<'a>,
    hook_event_name: Text<'a>,
    prompt_id: Text<'a>,
    agent_id: Text<'a>,
    agent_type: Option<Text<'a>>,
    prompt: Text<'a>,
    reason: Text<'a>,
    command_name: Text<'a>,
    command_args: Text<'a>,
    tool_name: Text<'a>,
    tool_use_id: Text<'a>,
    tool_input: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
    duration_ms: Option<f64>,
    error: Text<'a>,
    is_interrupt: Option<bool>,
    last_assistant_message: Text<'a>,
    background_tasks: Option<Vec<Task<'a>>>,
    session_title: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Task<'a> {
    r#type: Text<'a>,
}

impl Payload<'_> {
    fn call(&self) -> Result<Call> {
        tools::call(&self.tool_name, self.tool_use_id.present(), self.tool_input)
    }

    fn before(&self) -> Result<Action> {
        let mut call = self.call()?;
        if let (Intent::Edit(files), Some(input)) = (&mut call.intent, self.tool_input) {
            files.iter_mut().for_each(|it| it.adds_test = edits::will_add_test(&it.path, input));
        }
        Ok(Action::Before(call))
    }

    fn after(&self, failed: bool) -> Result<Vec<Action>> {
        let mut call = self.call()?;
        let ok = !failed && tools::complete(&mut call, self.tool_response);
        let outcome = match (ok, self.duration_ms.map(|ms| ms as u64)) {
            // A call that failed without taking any time never ran.
            (false, Some(0)) => Outcome::Refused,
            (ok, duration_ms) => Outcome::Ran { ok, duration_ms },
        };
        let more = match &call.intent {
            Intent::Skill { .. } => tools::fork_of(self.tool_response).map(|fork| {
                let intent = Intent::Agent { launched: Some(fork) };
                Action::After(Call { intent, ..call.clone() }, outcome)
            }),
            Intent::Shell { command, .. } if call.tool == "Bash" => {
                self.ending(failed).and_then(|ending| match ending {
                    // Nothing was viewed. This carries the output file to `unreported`, which removes
                    // the action again.
                    Ending::Background { file, .. } => Some(Action::Viewed(None, vec![file])),
                    over => over
                        .finished(call.id.clone(), command.clone(), outcome.duration_ms())
                        .map(Action::Finished),
                })
            }
            _ => tools::outcome_of(&call).filter(|_| ok),
        };
        Ok([Action::After(call, outcome)].into_iter().chain(more).collect())
    }

    fn ending(&self, failed: bool) -> Option<Ending> {
        if self.is_interrupt == Some(true) {
            Some(Ending::without_output(Exit::Interrupted))
        } else if failed {
            Ending::of_error(&self.error)
        } else {
            let ending = self.tool_response.and_then(|it| Ending::of_details(it, true));
            Some(ending.unwrap_or(Ending::without_output(Exit::Unknown)))
        }
    }

    /// `unreported` decides whether a command in the background is one to wait for.
    fn stop(&self) -> Stop {
        let has_commands =
            self.background_tasks.iter().flatten().any(|task| &*task.r#type == "shell");
        match Stop::after(&self.last_assistant_message) {
            Stop::Done if has_commands && self.agent_id.is_empty() => Stop::Waiting,
            stop => stop,
        }
    }
}

pub fn parse(payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    let payload: Payload = parse_payload(payload)?;
    let cwd = PathBuf::from(payload.cwd.present().unwrap_or_else(|| ".".into()));
    let start_dir = settings.path_var(START_DIR_VARIABLE);
    let prompt = || Action::Prompt { text: payload.prompt.to_string() };
    let actions = match &*payload.hook_event_name {
        // No hook says what a compaction or a fork kept. `unreported` finds that out.
        "SessionStart" => match &*payload.source {
            "compact" => vec![Action::Compacted(Compacted::default())],
            "fork" => vec![Action::SessionStart, Action::Forked(Forked::default())],
            _ => vec![Action::SessionStart],
        },
        "SessionEnd" => vec![Action::SessionEnd],
        "UserPromptSubmit" if is_human(&payload.prompt) => [prompt()]
            .into_iter()
            .chain(payload.session_title.present().map(Action::Titled))
            .collect(),
        // A notice does not have the command's text. `unreported` adds that.
        "UserPromptSubmit" => {
            let ended =
                |it: Notice<'_>| it.ending().finished(Some(it.call?.into()), String::new(), None);
            let ends = Notice::all_in(&payload.prompt).filter_map(ended).map(Action::Finished);
            ends.chain([Action::Signal(Signal::Resumed(None))]).collect()
        }
        // For a forked skill this comes before UserPromptSubmit, so it starts the turn too.
        "UserPromptExpansion" => {
            let (name, args) = (payload.command_name.to_string(), payload.command_args.to_string());
            vec![prompt(), Action::Skill { name, args, source: Source::Prompt, id: None }]
        }
        "PreToolUse" | "PreSkillShellCommand" => vec![payload.before()?],
        "PermissionRequest" => {
            let asks = &*payload.tool_name == "AskUserQuestion";
            let need = if asks { Need::Answer } else { Need::Permission };
            vec![Action::Signal(Signal::Waiting(need, None))]
        }
        "PostToolUse" => payload.after(false)?,
        "PostToolUseFailure" => payload.after(true)?,
        "SubagentStart" => {
            let names = skills::preloaded(
                payload.agent_type.as_deref().unwrap_or_default(),
                start_dir.as_ref().unwrap_or(&cwd),
                settings,
            );
            let loads = names.into_iter().map(|name| preload(name, &payload.agent_id));
            [Action::AgentStart(Started::default())].into_iter().chain(loads).collect()
        }
        // The host's own requests, as for a summary, end like a subagent that has no type.
        "SubagentStop" if payload.agent_type.as_ref().is_some_and(|name| name.is_empty()) => {
            return Ok(None);
        }
        "SubagentStop" if !payload.agent_id.is_empty() => vec![Action::AgentStop(payload.stop())],
        "Interrupt" if &*payload.reason != "permission_denied" => {
            vec![Action::TurnEnd(Stop::Interrupted)]
        }
        "Stop" => vec![Action::OpenCallsRefused, Action::TurnEnd(payload.stop())],
        "StopFailure" if !payload.agent_id.is_empty() => vec![Action::AgentStop(Stop::Interrupted)],
        "StopFailure" => {
            let failed = Action::Signal(Signal::Failed);
            vec![failed, Action::OpenCallsRefused, Action::TurnEnd(Stop::Interrupted)]
        }
        "Interrupt" => vec![Action::OpenCallsRefused, Action::TurnEnd(Stop::Interrupted)],
        _ => return Ok(None),
    };
    Ok(Some(Step {
        host: HOST,
        session: SessionId::new(&payload.session_id),
        agent: payload.agent_id.present(),
        cwd,
        start_dir,
        turn: payload.prompt_id.present(),
        transcript: payload.transcript_path.present().map(PathBuf::from),
        process: Process {
            pid: settings.var("CLAUDE_PID").and_then(|pid| pid.parse().ok()),
            attended: settings.var("CLAUDE_CODE_SESSION_ATTENDED") != Some("0"),
            shared: false,
            // `claude --bg` sets the first. A `claude -p` inside it inherits that, but not the second.
            background: settings.var("CLAUDE_JOB_DIR").is_some()
                && settings.var("CLAUDE_CODE_ENTRYPOINT") == Some("cli"),
        },
        actions,
    }))
}

/// A skill that a subagent starts with. There is no call, so the agent's id serves as the event's.
pub fn preload(name: String, agent: &str) -> Action {
    load(name, Source::Read, Some(agent.into()))
}

/// The host also submits prompts of its own: when a background task ends, and for a message from
/// another agent.
pub fn is_human(prompt: &str) -> bool {
    const TAGS: &str = "task-notification agent-message teammate-message cross-session-message";
    let tag = prompt.trim_start().strip_prefix('<').and_then(|it| it.split(['>', ' ']).next());
    !tag.is_some_and(|tag| listed(TAGS, tag))
}

/// The session that a status-line payload is about.
pub fn status_line_session(payload: &[u8]) -> Result<SessionId> {
    let payload: Payload = serde_json::from_slice(payload).context("stdin is not valid JSON")?;
    Ok(SessionId::new(&payload.session_id.present().context("stdin has no session_id")?))
}
