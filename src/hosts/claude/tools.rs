//! What Claude Code's tools do, read from their inputs and results.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::{Call, FileEdit, Intent};
use crate::event::Change;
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
    content: Option<&'a RawValue>,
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Hunk<'a> {
    new_start: u32,
    /// Only the first character of each matters, so they stay undecoded.
    lines: Vec<&'a RawValue>,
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
    let input = || -> Result<Input> {
        serde_json::from_str(input.map_or("{}", RawValue::get))
            .with_context(|| format!("the input of {tool} is not valid"))
    };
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
    // If the result has an unexpected shape, the event is still recorded, without the details.
    let response = response.and_then(|response| serde_json::from_str(response.get()).ok());
    let response: Response = response.unwrap_or_default();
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

/// Counts the lines of a Write as if its file were new.
pub fn measure_as_new(call: &mut Call, input: Option<&RawValue>) {
    if let Intent::Edit(edits) = &mut call.intent
        && let Some(Ok(Input { content: content @ Some(_), .. })) =
            input.map(|it| serde_json::from_str(it.get()))
    {
        edits.iter_mut().for_each(|edit| count_as_new(edit, content));
    }
}

fn count_as_new(edit: &mut FileEdit, content: Option<&RawValue>) {
    let content = content.and_then(|raw| serde_json::from_str::<Text>(raw.get()).ok());
    edit.added = content.map(|content| content.lines().count() as u32);
    (edit.removed, edit.line) = (Some(0), Some(1));
}

fn measure(edit: &mut FileEdit, response: &Response<'_>) {
    if &*response.r#type == "create" {
        edit.change = Some(Change::Create);
        count_as_new(edit, response.content);
        return;
    }
    let Some(first) = response.structured_patch.first() else {
        if &*response.r#type == "update" {
            let path = std::mem::take(&mut edit.path);
            *edit = FileEdit { path, change: Some(Change::Modify), ..FileEdit::default() };
        }
        return;
    };
    let starts = |line: &RawValue, sign: u8| line.get().as_bytes().get(1) == Some(&sign);
    let count = |sign| {
        let lines = response.structured_patch.iter().flat_map(|hunk| &hunk.lines);
        Some(lines.filter(|line| starts(line, sign)).count() as u32)
    };
    let context = first.lines.iter().take_while(|line| starts(line, b' ')).count() as u32;
    edit.change = Some(Change::Modify);
    (edit.added, edit.removed) = (count(b'+'), count(b'-'));
    edit.line = Some(first.new_start.saturating_add(context).max(1));
}

/// Whether this is a command in a skill's text, which runs while the skill loads.
pub fn is_inline_command(call: &Call) -> bool {
    call.id.as_ref().is_some_and(|id| id.contains(INLINE_COMMAND_MARK))
}

/// The subagent that a skill call started, if the skill runs in one.
pub fn fork_of(response: Option<&RawValue>) -> Option<String> {
    serde_json::from_str::<Response>(response?.get()).ok()?.agent_id.present()
}
