//! Codex's hook payloads.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::transcript::meta::has_items;
use super::transcript::output::{self, Output};
use super::{HOST, skills, status};
use crate::action::{Action, Call, Compacted, Intent, Outcome, Started, Step};
use crate::event::{SessionId, Source, Stop};
use crate::hosts::shared::json::{arguments, or_default, parse_payload};
use crate::hosts::shared::patch;
use crate::hosts::shared::process::Modes;
use crate::hosts::shared::skills::{REPORT_SKILL, load};
use crate::settings::Settings;
use crate::status::{Need, Signal};
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Payload<'a> {
    session_id: Text<'a>,
    cwd: Text<'a>,
    workspace_cwd: Text<'a>,
    hook_event_name: Text<'a>,
    source: Text<'a>,
    transcript_path: Text<'a>,
    agent_transcript_path: Text<'a>,
    turn_id: Text<'a>,
    agent_id: Text<'a>,
    prompt: Text<'a>,
    last_assistant_message: Text<'a>,
    tool_name: Text<'a>,
    tool_use_id: Text<'a>,
    parent_tool_use_id: Text<'a>,
    tool_input: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Input<'a> {
    command: Text<'a>,
    path: Text<'a>,
}

/// The daemon that runs the TUI's sessions is an `app-server`, as is an editor's Codex.
pub const MODES: Modes = Modes {
    unattended: &["exec", "e", "review", "mcp-server"],
    shared: &["app-server"],
    options_with_value: &[
        "-p",
        "--profile",
        "-m",
        "--model",
        "-C",
        "--cd",
        "--add-dir",
        "-i",
        "--image",
    ],
};

/// Tools that change no file and run no command, without their namespace.
const HARMLESS: &[&str] = &[
    "create_goal",
    "get_goal",
    "update_goal",
    "get_context_remaining",
    "new_context",
    "update_plan",
    "request_user_input",
    "request_user_input_async",
    "send_message_to_user_async",
    "tool_search",
    "web_search",
    "list_agent_models",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
    "curr_time",
    "sleep",
    "wait",
    "wait_agent",
    "list_agents",
    "send_message",
    "send_input",
    "followup_task",
    "interrupt_agent",
    "resume_agent",
    "close_agent",
];

pub fn parse(payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    let payload: Payload = parse_payload(payload)?;
    let cwd = PathBuf::from(payload.cwd.present().unwrap_or_else(|| ".".into()));
    let transcript = payload.agent_transcript_path.present().or(payload.transcript_path.present());
    let transcript = transcript.map(PathBuf::from);
    let actions = match &*payload.hook_event_name {
        "SessionStart" if &*payload.source == "compact" => {
            vec![Action::Compacted(Compacted::default())]
        }
        "SessionStart" => vec![Action::SessionStart],
        "SessionEnd" => vec![Action::SessionEnd],
        "UserPromptSubmit" => {
            let has_rollout = transcript.as_deref().is_some_and(Path::is_file);
            prompt(&payload.prompt, has_rollout, &cwd, settings)
        }
        "PreToolUse" => {
            let call = payload.call(None)?;
            let asks = (call.tool == "request_user_input")
                .then(|| Action::Signal(Signal::Waiting(Need::Answer, call.id.clone())));
            [Action::Before(call)].into_iter().chain(asks).collect()
        }
        "PermissionRequest" if transcript.as_deref().is_none_or(status::asks_user) => {
            let id = match payload.call(None)?.intent {
                Intent::Shell { command, .. } => status::digest(&command, settings),
                _ => None,
            };
            vec![Action::Signal(Signal::Waiting(Need::Permission, id))]
        }
        "PostToolUse" => {
            let call = payload.call(Some(&cwd))?;
            let ok = !matches!(call.intent, Intent::Edit(_)) || payload.patch_applied();
            let ended = match &call.intent {
                // Otherwise the rollout tells all this, and the exit code too.
                Intent::Shell { command, .. } if !transcript.as_deref().is_some_and(has_items) => {
                    payload.command_ended(&call.id, command, &cwd, settings)
                }
                _ => Vec::new(),
            };
            [vec![Action::After(call, Outcome::ran(ok))], ended].concat()
        }
        "SubagentStart" => {
            vec![Action::AgentStart(Started { inherits: true, ..Started::default() })]
        }
        "SubagentStop" if !payload.agent_id.is_empty() => {
            vec![Action::AgentStop(Stop::after(&payload.last_assistant_message))]
        }
        "Stop" => vec![Action::TurnEnd(Stop::after(&payload.last_assistant_message))],
        "Interrupt" => vec![Action::TurnEnd(Stop::Interrupted)],
        _ => return Ok(None),
    };
    Ok(Some(Step {
        host: HOST,
        session: SessionId::new(&payload.session_id),
        agent: payload.agent_id.present(),
        cwd,
        start_dir: payload.workspace_cwd.present().map(PathBuf::from),
        // A subagent has turn ids of its own, but a turn here means a human's prompt.
        turn: payload.turn_id.present().filter(|_| payload.agent_id.is_empty()),
        transcript,
        process: MODES.process(&actions),
        actions,
    }))
}

fn prompt(text: &str, has_rollout: bool, cwd: &Path, settings: &Settings) -> Vec<Action> {
    // The hook answers the report skill itself and the model never sees the prompt. So that skill
    // counts only when it is the whole prompt.
    let names = match text.trim().strip_prefix('$') {
        Some("skill-audit" | REPORT_SKILL) => vec![REPORT_SKILL.to_owned()],
        // The next hook finds there which skills Codex loaded.
        _ if has_rollout => Vec::new(),
        _ => skills::mentioned(text, cwd, settings)
            .into_iter()
            .filter(|n| n != REPORT_SKILL)
            .collect(),
    };
    let typed = names.into_iter().map(|name| load(name, Source::Prompt, None));
    [Action::Prompt { text: text.into() }].into_iter().chain(typed).collect()
}

impl Payload<'_> {
    fn command_ended(
        &self,
        id: &Option<String>,
        command: &str,
        cwd: &Path,
        settings: &Settings,
    ) -> Vec<Action> {
        // The payload has no exit code, but a file that is missing was not read.
        let read = skills::read_by(command, cwd, false, settings);
        let skill = |name| load(name, Source::Read, id.clone());
        let output = Output::plain(None, output::texts(self.tool_response).concat());
        let finished =
            Action::Finished(Box::new(output.finished(id.clone(), command.into(), None)));
        let viewed = Action::Viewed(id.clone(), read.files);
        read.skills.into_iter().map(skill).chain([viewed, finished]).collect()
    }

    /// The call; once it has run, `ran_in` is its directory.
    fn call(&self, ran_in: Option<&Path>) -> Result<Call> {
        let tool = &*self.tool_name;
        let input = || arguments::<Input>(tool, self.tool_input);
        // In a hook, the namespace is joined to the tool's name with no separator.
        let namespaces = ["collaboration", "multi_agent_v1", "clock", "goals", "message_user"];
        let intent = match namespaces.iter().find_map(|n| tool.strip_prefix(n)).unwrap_or(tool) {
            "Bash" => Intent::Shell { command: input()?.command.to_string(), background: false },
            "apply_patch" => Intent::Edit(match ran_in {
                Some(dir) => patch::applied_edits(&input()?.command, dir),
                None => patch::edits(&input()?.command),
            }),
            "view_image" => Intent::Read(vec![PathBuf::from(&*input()?.path)]),
            "spawn_agent" => Intent::Agent { launched: None },
            name if HARMLESS.contains(&name) => Intent::Harmless,
            _ => Intent::Unknown,
        };
        // For a patch inside a shell command, the rollout keeps only the command's id.
        let id = self.parent_tool_use_id.present().or(self.tool_use_id.present());
        Ok(Call { id, tool: tool.into(), intent })
    }

    fn patch_applied(&self) -> bool {
        let response: serde_json::Value = or_default(self.tool_response);
        let code = response.as_str().and_then(|text| text.strip_prefix("Exit code: "));
        response["success"] != false && code.is_none_or(|code| code.starts_with('0'))
    }
}
