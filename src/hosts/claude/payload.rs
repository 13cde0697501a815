//! Claude Code's hook and status-line payloads.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{HOST, START_DIR_VARIABLE, skills, tools};
use crate::action::{Action, Call, Compacted, Forked, Intent, Outcome, Process, Started, Step};
use crate::event::{SessionId, Source, Stop};
use crate::settings::Settings;
use crate::shell::options::listed;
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
}

pub fn parse(payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    let payload: Payload = serde_json::from_slice(payload).context("the payload is not valid")?;
    let call =
        || tools::call(&payload.tool_name, payload.tool_use_id.present(), payload.tool_input);
    let cwd = PathBuf::from(payload.cwd.present().unwrap_or_else(|| ".".into()));
    let start_dir = settings.path_var(START_DIR_VARIABLE);
    let outcome = |ok| match (ok, payload.duration_ms.map(|ms| ms as u64)) {
        // A call that failed without taking any time never ran.
        (false, Some(0)) => Outcome::Refused,
        (ok, duration_ms) => Outcome::Ran { ok, duration_ms },
    };
    let prompt = || Action::Prompt { text: payload.prompt.to_string() };
    let actions = match &*payload.hook_event_name {
        // No hook says what a compaction or a fork kept. `unreported` finds that out.
        "SessionStart" => match &*payload.source {
            "compact" => vec![Action::Compacted(Compacted::default())],
            "fork" => vec![Action::SessionStart, Action::Forked(Forked::default())],
            _ => vec![Action::SessionStart],
        },
        "SessionEnd" => vec![Action::SessionEnd],
        "UserPromptSubmit" if is_human(&payload.prompt) => vec![prompt()],
        // For a forked skill this comes before UserPromptSubmit, so it starts the turn too.
        "UserPromptExpansion" => {
            let (name, args) = (payload.command_name.to_string(), payload.command_args.to_string());
            vec![prompt(), Action::Skill { name, args, source: Source::Prompt, id: None }]
        }
        "PreToolUse" | "PreSkillShellCommand" => vec![Action::Before(call()?)],
        "PostToolUse" => {
            let mut call = call()?;
            let ok = tools::complete(&mut call, payload.tool_response);
            let is_skill = matches!(call.intent, Intent::Skill { .. });
            let launched = is_skill.then(|| tools::fork_of(payload.tool_response)).flatten();
            let fork = launched.map(|fork| Call {
                intent: Intent::Agent { launched: Some(fork) },
                ..call.clone()
            });
            [call].into_iter().chain(fork).map(|call| Action::After(call, outcome(ok))).collect()
        }
        "PostToolUseFailure" => vec![Action::After(call()?, outcome(false))],
        "SubagentStart" => {
            let names = skills::preloaded(
                &payload.agent_type.unwrap_or_default(),
                start_dir.as_ref().unwrap_or(&cwd),
                settings,
            );
            let loads = names.into_iter().map(|name| preload(name, &payload.agent_id));
            [Action::AgentStart(Started::default())].into_iter().chain(loads).collect()
        }
        // The host's own requests, as for a summary, end like a subagent that has no type.
        "SubagentStop" if payload.agent_type.is_some_and(|name| name.is_empty()) => {
            return Ok(None);
        }
        "SubagentStop" if !payload.agent_id.is_empty() => vec![Action::AgentStop(Stop::Done)],
        "Interrupt" if &*payload.reason != "permission_denied" => vec![Action::TurnEnd(Stop::Done)],
        "Stop" | "StopFailure" | "Interrupt" => {
            vec![Action::OpenCallsRefused, Action::TurnEnd(Stop::Done)]
        }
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
    Action::Skill { name, args: String::new(), source: Source::Read, id: Some(agent.to_owned()) }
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
