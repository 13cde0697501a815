//! Copilot's hook payloads.
//!
//! The spelling of an event's name picks the payload's form. We use Claude Code's spelling, because
//! then the payload names its event, and is the same when Copilot runs our Claude Code plugin.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::transcript::{self, recent};
use super::{HOST, prompt, shell, tools};
use crate::action::{Action, Call, Outcome, Started, Step};
use crate::event::{Millis, SessionId, Stop};
use crate::hosts::shared::json::parse_payload;
use crate::hosts::shared::process::Modes;
use crate::hosts::shared::transcript::time;
use crate::settings::Settings;
use crate::status::{Need, Signal};
use crate::store::Store;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Payload<'a> {
    hook_event_name: Text<'a>,
    /// A notification keeps Copilot's own spelling.
    #[serde(alias = "sessionId")]
    session_id: Text<'a>,
    timestamp: Option<&'a RawValue>,
    cwd: Text<'a>,
    #[serde(alias = "agentId")]
    agent_id: Text<'a>,
    #[serde(alias = "parentAgentId")]
    parent_agent_id: Text<'a>,
    prompt: Text<'a>,
    reason: Text<'a>,
    tool_name: Text<'a>,
    tool_input: Option<&'a RawValue>,
    tool_result: ToolResult<'a>,
    notification_type: Text<'a>,
    message: Text<'a>,
    last_assistant_message: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct ToolResult<'a> {
    result_type: Text<'a>,
    text_result_for_llm: Text<'a>,
}

const MODES: Modes =
    Modes { unattended: &["-p", "--prompt"], shared: &["--acp"], options_with_value: &[] };

/// Copilot gives this variable only to its hooks. A hook may start another host, which inherits
/// it, so the payload must also have the time that only Copilot adds.
pub fn is_ours(payload: &[u8], settings: &Settings) -> bool {
    #[derive(Deserialize)]
    struct Stamped {
        #[serde(rename = "timestamp")]
        _at: IgnoredAny,
    }
    settings.var("COPILOT_PROJECT_DIR").is_some()
        && serde_json::from_slice::<Stamped>(payload).is_ok()
}

pub fn parse(payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    let payload: Payload = parse_payload(payload)?;
    let (event, agent) = (&*payload.hook_event_name, payload.agent_id.present());
    // A subagent's `SubagentStop` follows its `Stop`, and only that can send it back.
    if event.is_empty() || (event == "Stop" && agent.is_some()) {
        return Ok(None);
    }
    let cwd = PathBuf::from(payload.cwd.present().unwrap_or_else(|| ".".into()));
    let session = payload.session(settings)?;
    let (file, at) = (transcript::file(&session, settings), payload.time());
    let actions = match event {
        "SessionStart" => vec![Action::SessionStart],
        "SessionEnd" => vec![Action::SessionEnd],
        "UserPromptSubmit" => {
            let parent = payload.parent_agent_id.present().filter(|id| id != session.as_str());
            let started = agent.as_deref().map(|agent| {
                let description = recent::description(&file, agent, at.unwrap_or(0));
                Action::AgentStart(Started { parent, description, ..Started::default() })
            });
            let said = prompt::actions(&payload.prompt, agent.as_deref(), settings);
            started.into_iter().chain(said).collect()
        }
        "PreToolUse" => vec![Action::Before(payload.call(None)?)],
        "PostToolUse" if matches!(&*payload.tool_result.result_type, "" | "success") => {
            let text = &payload.tool_result.text_result_for_llm;
            tools::succeeded(payload.call(Some(&cwd))?, text)
        }
        "PostToolUse" | "PostToolUseFailure" => {
            vec![Action::After(payload.call(None)?, Outcome::ran(false))]
        }
        "Notification" => match &*payload.notification_type {
            "permission_prompt" => vec![Action::Signal(Signal::Waiting(Need::Permission, None))],
            "elicitation_dialog" => vec![Action::Signal(Signal::Waiting(Need::Answer, None))],
            "shell_completed" => shell::notices(&payload.message).collect(),
            _ => return Ok(None),
        },
        "SubagentStop" if agent.is_some() => {
            vec![Action::AgentStop(Stop::after(&payload.last_assistant_message))]
        }
        "Stop" => {
            let stop = Stop::after(&recent::last_message(&file, at.unwrap_or(0)));
            vec![Action::OpenCallsRefused, Action::TurnEnd(stop)]
        }
        _ => return Ok(None),
    };
    let mut process = MODES.process(&actions);
    // Only `copilot -p` ends for that reason.
    process.attended &= &*payload.reason != "complete";
    // No hook has an id for a prompt, so its time serves as one.
    let turn = at.filter(|_| matches!(actions.first(), Some(Action::Prompt { .. })));
    Ok(Some(Step {
        host: HOST,
        session,
        agent,
        cwd,
        start_dir: None,
        turn: turn.map(|at| at.to_string()),
        transcript: Some(file),
        process,
        actions,
    }))
}

impl Payload<'_> {
    fn time(&self) -> Option<Millis> {
        let text = self.timestamp?.get();
        text.parse().ok().or_else(|| time(text.trim_matches('"')))
    }

    /// A subagent's payload has its own id as the session's, and names only its direct parent.
    fn session(&self, settings: &Settings) -> Result<SessionId> {
        if self.parent_agent_id.is_empty() {
            return Ok(SessionId::new(&self.session_id));
        }
        let (store, parent) = (Store::new(&settings.dir), SessionId::new(&self.parent_agent_id));
        if store.knows(&parent) || transcript::file(&parent, settings).exists() {
            return Ok(parent);
        }
        let ids = [&*self.agent_id, &*self.parent_agent_id];
        let mut sessions = store.live(settings.idle).into_iter();
        let found = sessions.find(|live| ids.iter().any(|id| live.state.agents.contains_key(*id)));
        Ok(found.context("no running session has started this subagent")?.id)
    }

    /// The call; once it has succeeded, `ran_in` is its directory.
    fn call(&self, ran_in: Option<&Path>) -> Result<Call> {
        let is_patch = self.tool_input.is_some_and(|input| input.get().starts_with('"'));
        let tool = match &*self.tool_name {
            "Write" => "create",
            "Edit" if is_patch => "apply_patch",
            "Edit" => "edit",
            "Bash" => "bash",
            "Read" => "view",
            "Grep" => "grep",
            "Glob" => "glob",
            "Agent" => "task",
            "AskUserQuestion" => "ask_user",
            "WebFetch" => "web_fetch",
            "WebSearch" => "web_search",
            "TodoWrite" => "update_todo",
            own => own,
        };
        tools::call(tool, self.tool_input, ran_in)
    }
}
