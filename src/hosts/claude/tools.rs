//! What Claude Code's tools do, read from their inputs and results.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::edits::{self, Hunk};
use crate::action::{Action, Call, FileEdit, Intent};
use crate::event::Change;
use crate::hosts::shared::json::{arguments, or_default};
use crate::shell::options::listed;
use crate::text::Text;

/// The id of a skill's inline command has this in it.
pub const INLINE_COMMAND_MARK: &str = ":preamble-";

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Input<'a> {
    skill: Text<'a>,
    args: Text<'a>,
    file_path: Text<'a>,
    notebook_path: Text<'a>,
    path: Text<'a>,
    command: Text<'a>,
    run_in_background: Option<bool>,
    discard_changes: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Response<'a> {
    success: Option<bool>,
    error: Text<'a>,
    r#type: Text<'a>,
    content: Option<&'a RawValue>,
    structured_patch: Vec<Hunk<'a>>,
    status: Text<'a>,
    agent_id: Text<'a>,
    background_task_id: Text<'a>,
}

/// Tools that change no file and run no command. Some start work, such as a scheduled prompt, but
/// the calls of that work come through the hook like any others.
const HARMLESS: &str = "AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TodoRead \
    TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput KillShell \
    SendMessage SendUserMessage PushNotification SubagentHandback ListAgents TeamCreate TeamDelete \
    ReportFindings StructuredOutput ToolSearch DeferredToolPlaceholder WebFetch WebSearch LSP \
    ScheduleWakeup Sleep CronCreate CronDelete CronList EnterWorktree \
    ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool WaitForMcpServers";

pub fn call(tool: &str, id: Option<String>, input: Option<&RawValue>) -> Result<Call> {
    let input = || arguments::<Input>(tool, input);
    let intent = match tool {
        "Skill" => {
            let Input { skill, args, .. } = input()?;
            Intent::Skill { name: skill.trim_start_matches('/').into(), args: args.to_string() }
        }
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => {
            let Input { file_path, notebook_path, .. } = input()?;
            let path = file_path.present().or(notebook_path.present());
            let path = path.with_context(|| format!("the input of {tool} names no file"))?;
            Intent::Edit(vec![FileEdit { path: path.into(), ..FileEdit::default() }])
        }
        "Bash" => {
            let Input { command, run_in_background, .. } = input()?;
            Intent::Shell {
                command: command.to_string(),
                background: run_in_background == Some(true),
            }
        }
        // It streams the output of a command that goes on running.
        "Monitor" if !input()?.command.is_empty() => {
            Intent::Shell { command: input()?.command.to_string(), background: true }
        }
        "Read" | "NotebookRead" | "Grep" | "Glob" | "LS" => {
            let Input { file_path, notebook_path, path, .. } = input()?;
            let path = file_path.present().or(notebook_path.present()).or(path.present());
            Intent::Read(vec![path.unwrap_or_else(|| ".".into()).into()])
        }
        "Agent" | "Task" | "Workflow" => Intent::Agent { launched: None },
        // Asked to, it deletes the worktree together with work that was never merged.
        "ExitWorktree" if input()?.discard_changes != Some(true) => Intent::Harmless,
        _ if listed(HARMLESS, tool) => Intent::Harmless,
        _ => Intent::Unknown,
    };
    Ok(Call { id, tool: tool.into(), intent })
}

/// Adds what the tool's result tells, and returns whether it succeeded.
pub fn complete(call: &mut Call, response: Option<&RawValue>) -> bool {
    if matches!(call.intent, Intent::Read(_)) {
        return true;
    }
    // If the result has an unexpected shape, the event is still recorded, without the details.
    let response: Response = or_default(response);
    match &mut call.intent {
        Intent::Edit(edits) => edits.iter_mut().for_each(|edit| measure(edit, &response)),
        Intent::Shell { background, .. } => *background |= !response.background_task_id.is_empty(),
        Intent::Agent { launched } if &*response.status == "async_launched" => {
            *launched = response.agent_id.present();
        }
        _ => {}
    }
    response.success != Some(false) && response.error.is_empty()
}

fn measure(edit: &mut FileEdit, response: &Response<'_>) {
    match &*response.r#type {
        "create" => return edits::measure_new(edit, response.content),
        "update" => edit.change = Some(Change::Modify),
        _ => {}
    }
    edits::measure_patch(edit, &response.structured_patch);
}

/// What else a call that succeeded tells: that a file was shown, or that the user answered.
pub fn outcome_of(call: &Call) -> Option<Action> {
    match (&*call.tool, &call.intent) {
        ("Read", Intent::Read(files)) => Some(Action::Viewed(call.id.clone(), files.clone())),
        ("AskUserQuestion" | "ExitPlanMode", _) => Some(Action::Answered(call.id.clone())),
        _ => None,
    }
}

/// Whether this is a command in a skill's text, which runs while the skill loads.
pub fn is_inline_command(call: &Call) -> bool {
    call.id.as_ref().is_some_and(|id| id.contains(INLINE_COMMAND_MARK))
}

/// The subagent that a skill call started, if the skill runs in one.
pub fn fork_of(response: Option<&RawValue>) -> Option<String> {
    or_default::<Response>(response).agent_id.present()
}
